"""Removes old runs, and never what keeps a write from leaving twice."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from itertools import batched
from pathlib import Path

import sqlalchemy as sa

from orchestrator.errors import SetupError, Status
from orchestrator.store.database import MOST_PARAMETERS
from orchestrator.store.records import OPEN_STATES
from orchestrator.store.store import Store
from orchestrator.store.tables import approvals, batches, runs, writes


@dataclass(frozen=True)
class Pruned:
    folders: int
    forgotten: int
    kept_keys: int
    unsettled: int


def prune(store: Store, folders: Path, before: datetime, remove: Callable[[Path], None]) -> Pruned:
    """Only folders within `folders` are removed: another machine's are its own to prune."""
    is_asking = runs.c.id.in_(sa.select(approvals.c.id).where(approvals.c.state.in_(OPEN_STATES)))
    columns = (runs.c.id, runs.c.status, runs.c.resolution, runs.c.may_block, is_asking.label("is_asking"))
    with store.reading(SetupError) as db:
        known = db.execute(sa.select(*columns, (runs.c.started_at < before).label("is_old"))).all()
    settled = [run for run in known if run.is_old and _is_settled(run, store)]
    forgotten = [run.id for run in settled if not run.may_block]
    for some in batched(forgotten, MOST_PARAMETERS):
        with store.transaction(SetupError) as db:
            free = sa.select(runs.c.id).where(runs.c.id.in_(some), ~runs.c.may_block)
            db.execute(writes.delete().where(writes.c.run_id.in_(free)))
            db.execute(approvals.delete().where(approvals.c.id.in_(free)))
            db.execute(runs.delete().where(runs.c.id.in_(free)))
    with store.transaction(SetupError) as db:
        db.execute(batches.delete().where(batches.c.since < before, batches.c.stop_status.is_not(None)))
    removed = _remove_folders(folders, {run.id for run in known}, {run.id for run in settled}, before, remove)
    unsettled = sum(run.is_old for run in known) - len(settled)
    return Pruned(removed, len(forgotten), len(settled) - len(forgotten), unsettled)


def _is_settled(run: sa.Row[*tuple[object, ...]], store: Store) -> bool:
    """Whether no person will need the run's record to decide what became of its write."""
    if run.is_asking or (run.status is None and store.liveness.is_held(run.id)):
        return False
    return bool(not run.may_block or run.resolution or run.status == Status.SUCCEEDED)


def _remove_folders(
    folders: Path, known: set[str], settled: set[str], before: datetime, remove: Callable[[Path], None]
) -> int:
    removed = 0
    try:
        for folder in folders.glob("????????-??????-*/"):
            # Another machine's prune may have forgotten the run.
            is_stray = folder.name not in known and folder.stat().st_mtime < before.timestamp()
            if is_stray or folder.name in settled:
                remove(folder)
                removed += 1
    except OSError as error:
        raise SetupError(f"Can't remove a run's folder: {error}. Check its permissions.") from None
    return removed
