"""A batch's jobs and rows as the runs to be made. All are checked before any starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.fleet.rows import Row, read_rows
from orchestrator.fleet.rows.table import fold
from orchestrator.job import Job, Plan
from orchestrator.job.inputs import Input
from orchestrator.job.node import JobError, quote, read_each, suggest
from orchestrator.job.values import Value
from orchestrator.settings import Settings
from orchestrator.store.reruns import work_item
from proxy_addons.policy import Access

_SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"}
STAND_IN_RUN_ID = "00000000-000000-00000000"


@dataclass(frozen=True, slots=True)
class Item:
    job: Job
    where: str  # Its row, such as "orders.csv:12", or else its job's file.
    cells: Mapping[str, str]  # The row as typed
    inputs: dict[str, Value]
    key: str | None
    work_item: str


class _Column(Input):
    def problem(self, complaint: str) -> JobError:
        return JobError(f"{self.where}: {quote(self.name)} {complaint}")


def prepare(
    jobs: Sequence[Job], rows_file: Path | None, given: Mapping[str, str], settings: Settings
) -> list[Item]:
    """Each job once for each row. Raises `SetupError`, with the first twenty problems."""
    declared = dict.fromkeys(name for job in jobs for name in job.inputs)
    for name in given:
        if name not in declared:
            hint = suggest(name, declared, "Declare it under `inputs`, or leave it out.")
            raise JobError(f"--input: no job has an input {quote(name)}. {hint}")
    jobs = [job.with_inputs({name: given[name] for name in given if name in job.inputs}) for job in jobs]
    read_each(jobs, _check_key)
    rows = _read(rows_file, [name for name in declared if name not in given], given) if rows_file else [None]
    first_with_key: dict[str, Item] = {}

    def item(pair: tuple[Row | None, Job]) -> Item:
        made = _item(*pair, settings)
        if made.key is not None and (first := first_with_key.setdefault(made.work_item, made)) is not made:
            raise JobError(
                f"{made.where}: the key {quote(made.key)} is also that of {first.where}. "
                "Remove one of them, or make the job's `key` of inputs that tell them apart."
            )
        return made

    return list(read_each(((row, job) for row in rows for job in jobs), item))


def _check_key(job: Job) -> None:
    if not job.key and any(site.bare.access is Access.WRITE for site in job.sites):
        example = f'"{{{{ {next(iter(job.inputs), "run.date")} }}}}"'
        raise JobError(
            f"{job.path.name}: a batch that can write needs a `name` and a `key`, such as key: {example}. "
            "The key is how a rerun knows which rows are done."
        )


def _read(path: Path, names: list[str], given: Mapping[str, str]) -> Sequence[Row | None]:
    if not names:
        raise JobError(
            f"No input is left for {path.name} to give. Declare its columns under the job's `inputs`."
        )
    rows = read_rows(path, names)
    headings = {fold(heading) for row in rows for heading in row.cells}
    if twice := next((name for name in given if fold(name) in headings), None):
        raise JobError(f"{quote(twice)} is both a column of {path.name} and an --input. Keep one.")
    return rows


def _item(row: Row | None, job: Job, settings: Settings) -> Item:
    plan = _plan(row, job, settings) if row else job.plan(settings, STAND_IN_RUN_ID)
    cells = {heading: cell.text for heading, cell in row.cells.items()} if row else {}
    where = row.where if row else job.path.name
    return Item(job, where, cells, plan.inputs, plan.key, work_item(plan.name, plan.key, plan.inputs))


def _plan(row: Row, job: Job, settings: Settings) -> Plan:
    columns = [
        _Column(name, row.where, one.type) for name, one in job.inputs.items() if name not in job.given
    ]
    values = dict(read_each(columns, lambda column: (column.name, _value(row, column))))
    try:
        return job.with_inputs(values).plan(settings, STAND_IN_RUN_ID)
    except JobError as error:
        raise JobError(*(f"{row.where}: {problem}" for problem in error.problems)) from None


def _value(row: Row, column: _Column) -> Value:
    cell = row.cells[column.name]
    if cell.text in _SPREADSHEET_ERRORS:
        raise column.problem(f"holds the spreadsheet's error {cell.text}. Correct its formula.")
    if not cell.text:
        raise column.problem("is empty. Fill it in, or remove the row: a batch takes no default.")
    if cell.number is not None and column.type in {"integer", "number"}:
        return column.convert(cell.number)
    if cell.flaw:
        raise column.problem(f"({quote(cell.text)}) {cell.flaw}")
    return column.convert(cell.text)
