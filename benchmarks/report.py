"""Figures as Markdown, and their place in the manual."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

FIGURES = "\n## Figures\n"
MET, MISSED = "met", "**missed**"

type Cell = str | int | float


class Measure(StrEnum):
    """What the summary shows. A target counts towards one if it is named `MEASURE` or `MEASURE: part`."""

    COLD_START = "Start to first read, cold, times the faster peer's"
    WARM_START = "Start to first read with a warm spare, times the faster peer's"
    COMMAND = "`cordon run` of one step, times a plain Playwright script"
    ACTIONS = "Geometric mean of action times, times the faster peer's"
    CHARACTERS = "Characters to read a page, times the smaller peer's"
    GATE = "A page of 100 subresources through the gate, times direct"
    MEMORY = "Memory for each further run in a batch"


@dataclass(frozen=True)
class Table:
    """The first column names the row. A float is shown to three digits or so, and an int whole."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def __str__(self) -> str:
        lines = [self.header, ["---", *["---:"] * (len(self.header) - 1)], *self.rows]
        table = "\n".join(f"| {' | '.join(map(_show, line))} |" for line in lines)
        return f"{table}\n\n{self.note}".strip()


def targets(*rows: tuple[str, float, float]) -> Table:
    """Each row is what was measured, its figure, and the most that the figure may be."""
    return Table(
        ("Target", "Measured", "At most", "Verdict"),
        [(what, value, f"{most:g}", MET if value <= most else MISSED) for what, value, most in rows],
    )


def comparison(
    title: str, names: Sequence[str], rows: Mapping[str, Sequence[float]], note: str = ""
) -> Table:
    """Each row has a figure for each of `names`, Cordon's first."""
    header = (title, *names, "Ratio to the better peer" if len(names) > 2 else "Ratio")
    return Table(header, [(what, *each, ratio(each)) for what, each in rows.items()], note)


def ratio(each: Sequence[float]) -> float:
    ours, *peers = each
    return ours / min(peers)


def section(name: str, tables: Sequence[Table], conditions: str) -> str:
    return "\n\n".join([f"### {name}", *map(str, tables), conditions]) + "\n"


def figures(sections: Sequence[str]) -> str:
    """The summary, then the last section under each heading."""
    latest = "\n\n".join({each.partition("\n")[0]: each.strip() for each in sections}.values())
    summary = Table(("Measure", "Measured", "At most", "Verdict"), [_sum_up(m, latest) for m in Measure])
    return f"{summary}\n\n{latest}\n"


def with_section(manual: str, new: str) -> str:
    """`manual`, where `new` takes the place of the figures under the same heading, or follows the others."""
    method, _, old = manual.partition(FIGURES)
    return f"{method}{FIGURES}\n" + figures([*re.split(r"(?m)^(?=### )", old)[1:], new])


def _sum_up(measure: Measure, sections: str) -> tuple[str, ...]:
    """Read from the sections' text, so that a run of one benchmark keeps the others' recorded figures."""
    rows = re.findall(rf"(?m)^\| {re.escape(measure)}(?:: (.+?))? \| (\S+) \| (\S+) \| (\S+) \|$", sections)
    if not rows:
        return measure, "", "", "not run"
    return (
        measure,
        ", ".join(f"{value} ({part})" if part else value for part, value, _, _ in rows),
        ", ".join(dict.fromkeys(most for _, _, most, _ in rows)),
        MET if all(verdict == MET for *_, verdict in rows) else MISSED,
    )


def _show(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    decimals = 0 if isinstance(cell, int) or abs(cell) >= 100 else 1 if abs(cell) >= 10 else 2
    return f"{cell:,.{decimals}f}"
