"""A batch on the terminal: a bar, a line for each row that needs a look, and a summary."""

import contextlib
import json
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from orchestrator.approval.case import WOULD_ASK
from orchestrator.approval.terminal import TerminalApprover, is_attended
from orchestrator.cli.progress import Progress as RunProgress
from orchestrator.cli.tables import STATUS_COLOURS, Cell, print_table
from orchestrator.errors import Status
from orchestrator.fleet.items import Item
from orchestrator.fleet.notifications import Digest
from orchestrator.fleet.results import Results
from orchestrator.fleet.tally import Tally
from orchestrator.fleet.work import Result
from orchestrator.text import printable, shorten

_LONGEST_REASON = 400
_REMEDIES = {
    Status.UNCERTAIN: "Check the site for uncertain rows, then: cordon runs resolve RUN --sent|--not-sent",
    Status.NEEDS_HUMAN: "See what waits for a person: cordon approvals",
    Status.FAILED: "Run the batch again with --resume. No row whose write has left is repeated.",
    Status.CANCELLED: "Run the batch again with --resume. No row whose write has left is repeated.",
}


def _foreseen_question(result: Result) -> str:
    """A dry run succeeds also where a real one would stop for a person."""
    reasons = (write["reason"] or "" for write in result["writes"])
    return next((reason for reason in reasons if reason.startswith(WOULD_ASK)), "")


class _BarAwareApprover(TerminalApprover):
    def __init__(self, console: Console, bar: Progress) -> None:
        super().__init__(console)
        self._bar = bar

    @contextlib.contextmanager
    def _asking(self) -> Iterator[None]:
        self._bar.stop()
        try:
            with super()._asking():
                yield
        finally:
            self._bar.start()


class BatchView:
    def __init__(self, items: Sequence[Item], *, as_json: bool) -> None:
        self.items = items
        self.results = Results()
        self.tally = Tally()
        self.digest = Digest()
        self._as_json = as_json
        self._printed = 0
        self._started_at = time.monotonic()
        self._has_many_jobs = any(item.job is not items[0].job for item in items)
        self._console = console = Console(stderr=True, highlight=False)
        columns = (
            BarColumn(30),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.description}"),
        )
        self._bar = Progress(
            *columns,
            console=console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            disable=not console.is_terminal,
        )
        self._task = self._bar.add_task("", total=len(items))
        self._waiting: list[Text] = []
        self._not_run: set[str] = set()
        self.approver = _BarAwareApprover(console, self._bar) if is_attended() else None
        self.show_build = RunProgress(console).show_build

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_bar()
        self.results.close()

    @property
    def is_complete(self) -> bool:
        return self.tally.counts.total() == len(self.items)

    def begin(self, batch: str, at_once: str) -> None:
        done = self.tally.counts.total()
        earlier = f" Settled earlier: {self.tally}." if done else ""
        self.say(f"{batch}: {len(self.items) - done:,} to run, {at_once}.{earlier}")
        self._bar.reset(self._task, completed=done)
        self._bar.start()

    def add(self, ended: Iterable[tuple[int, Result]]) -> None:
        for place, result in ended:
            item = self.items[place]
            self.results[place] = result
            self.tally.add(label := self._label(item), result)
            self.digest.add(item.job, label, result)
            self._note(label, result)
        self._bar.update(self._task, completed=self.tally.counts.total(), description=str(self.tally))
        if not (self.approver and self.approver.is_asking):  # Nothing may scroll an open question away.
            self._flush()

    def say(self, text: str) -> None:
        self._waiting.append(Text(text))
        self.add(())

    def print_summary(self, report: Path | None, *, dry_run: bool) -> None:
        self._stop_bar()
        if self._as_json:
            return
        worst = self.tally.statuses[0]
        took = f"{' (dry run)' if dry_run else ''} in {time.monotonic() - self._started_at:,.1f} s"
        rows: list[tuple[str, Cell]] = [
            ("Rows", (f"{self.tally}{took}", f"bold {STATUS_COLOURS.get(worst, '')}"))
        ]
        rows += [("Cost", f"${self.tally.cost:.3f}")] if self.tally.cost else []
        rows += [("Report", str(report))] if report else []
        remedies = dict.fromkeys(_REMEDIES[status] for status in self.tally.statuses if status in _REMEDIES)
        rows += [("" if number else "Next", remedy) for number, remedy in enumerate(remedies)]
        click.echo(err=True)
        print_table(((heading, "dim"), value) for heading, value in rows)

    def _stop_bar(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def _label(self, item: Item) -> str:
        job = item.job.path.name if self._has_many_jobs and item.cells else None
        return " ".join(filter(None, [item.where, job, item.key and f"({shorten(item.key, 60)})"]))

    def _note(self, label: str, result: Result) -> None:
        status, reason = (
            result["status"],
            shorten(result["reason"] or _foreseen_question(result), _LONGEST_REASON),
        )
        is_routine = status == Status.SUCCEEDED and not reason
        if status == Status.SKIPPED or (is_routine and self._console.is_terminal):
            return
        if not result["run_id"]:  # A stopped batch gives the same reason for thousands of rows.
            if reason in self._not_run:
                return
            self._not_run.add(reason)
        text = printable(f"{label}: {reason}" if reason else label)
        self._waiting.append(Text.assemble((f"{status:>11}  ", STATUS_COLOURS.get(status, "")), text))

    def _flush(self) -> None:
        while self._waiting:
            self._console.print(self._waiting.pop(0), soft_wrap=True)
        if self._as_json and self._printed in self.results:
            was_shown = self._bar.live.is_started
            self._stop_bar()
            while self._printed in self.results:  # In the order of the rows.
                item = self.items[self._printed]
                click.echo(
                    json.dumps(self.results[self._printed] | {"job": item.job.identity, "row": item.where})
                )
                self._printed += 1
            if was_shown:
                self._bar.start()
        self._bar.refresh()
