"""Appends a run's result to the job's `output`: under a lock, whole or not at all, and no row twice."""

import fcntl
import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from orchestrator.errors import SetupError
from orchestrator.job import Plan
from orchestrator.job.contract import WHOLE, Contract
from orchestrator.session.work.additions import Row, csv_addition, jsonl_addition

type Addition = Callable[[Path, str, Sequence[Row]], str]  # What a file with this text still lacks.


def check_output(plan: Plan) -> None:
    """Raises `SetupError` now, before any write, for a file that could not take the result."""
    for path, addition in _files(plan):
        with _locked(path) as (_, text):
            addition(path, text, [_example_row(plan)])


def append_output(plan: Plan, result: Any) -> None:
    """Raises `SetupError` if a file has become unfit since it was checked."""
    rows = _rows(plan, result)
    for path, addition in _files(plan) if rows else ():
        with _locked(path) as (file, text):
            size = file.tell()
            try:
                data = memoryview(addition(path, text, rows).encode(errors="replace"))
                while data:
                    data = data[file.write(data) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise


def _files(plan: Plan) -> list[tuple[Path, Addition]]:
    if plan.output is None:
        return []
    # A field that one result lacks still has its column, which the next result may need.
    for_csv = partial(csv_addition, list(_example_row(plan)))
    both: list[tuple[Path | None, Addition]] = [
        (plan.output.csv, for_csv),
        (plan.output.jsonl, jsonl_addition),
    ]
    return [(path, addition) for path, addition in both if path]


def _rows(plan: Plan, result: Any) -> list[Row]:
    """One row, or one for each item if the result is a list of records or has just one."""
    fields = result if isinstance(result, dict) else {} if result is None else {WHOLE: result}
    common = {**dict(plan.output.added if plan.output else ()), **plan.inputs, **fields}
    lists = [name for name, value in fields.items() if _is_records(plan.contract, name, value)]
    if len(lists) != 1:
        return [common]
    items = common.pop(lists[0])
    return [common | (item if isinstance(item, dict) else {WHOLE: item}) for item in items]


def _is_records(contract: Contract, name: str, value: object) -> bool:
    item = contract.item_of(name)
    return isinstance(value, list) and (name == WHOLE or (item is not None and not item.is_whole))


def _example_row(plan: Plan) -> Row:
    return _rows(plan, _example(plan.contract) if plan.contract.schema else None)[0]


def _example(contract: Contract, depth: int = 0) -> Any:
    """A result with every field that the contract names."""
    items = {name: contract.item_of(name) if depth == 0 else None for name in contract.fields}

    def blank(name: str) -> str:
        return date.min.isoformat() if contract.type_of(name) == "date" else ""

    return contract.assemble(
        {name: [_example(item, 1)] if item else blank(name) for name, item in items.items()}
    )


@contextmanager
def _locked(path: Path) -> Iterator[tuple[io.FileIO, str]]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            yield file, file.readall().decode("utf-8-sig")
    except OSError as error:
        raise SetupError(f"Can't append to {path}: {error.strerror}. Change `output`.") from None
    except UnicodeDecodeError:
        raise SetupError(
            f"{path} is not UTF-8 text. Save it as UTF-8, or name another file in `output`."
        ) from None
