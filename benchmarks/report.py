"""Figures as Markdown, and their place in the manual."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

FIGURES = "\n## Figures\n"

type Cell = str | int | float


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
        [(what, value, f"{most:g}", "met" if value <= most else "**missed**") for what, value, most in rows],
    )


def section(name: str, tables: Sequence[Table], conditions: str) -> str:
    return "\n\n".join([f"### {name}", *map(str, tables), conditions]) + "\n"


def with_section(manual: str, new: str) -> str:
    """`manual`, where `new` takes the place of the figures under the same heading, or follows the others."""
    method, _, figures = manual.partition(FIGURES)
    sections = [*re.split(r"(?m)^(?=### )", figures)[1:], new]
    by_heading = {each.partition("\n")[0]: each.strip() for each in sections}
    return f"{method}{FIGURES}\n" + "\n\n".join(by_heading.values()) + "\n"


def _show(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    decimals = 0 if isinstance(cell, int) or abs(cell) >= 100 else 1 if abs(cell) >= 10 else 2
    return f"{cell:,.{decimals}f}"
