"""The rows of the writes, within a caller's transaction. None ever forgets that its write has left."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields
from datetime import UTC, datetime
from itertools import batched

import sqlalchemy as sa

from orchestrator.outcome import Write, WriteState
from orchestrator.store.database import MOST_PARAMETERS
from orchestrator.store.reruns import may_follow
from orchestrator.store.tables import runs, writes

_WRITE_FIELDS = [field.name for field in fields(Write) if field.name in writes.c]


def writes_of(db: sa.Connection, run_ids: Iterable[str]) -> dict[str, list[Write]]:
    ledger = defaultdict(list)
    for some in batched(run_ids, MOST_PARAMETERS):
        for row in db.execute(writes.select().where(writes.c.run_id.in_(some)).order_by("created_at")):
            values = {name: getattr(row, name) for name in _WRITE_FIELDS}
            values |= {"state": WriteState(row.state), "fields": list(map(tuple, row.fields))}
            ledger[row.run_id].append(Write(**values))
    return ledger


def note_write(db: sa.Connection, run_id: str, write: Write, fingerprint: str | None) -> None:
    state = write.state  # Read once: the session's thread may move it on.
    if state is WriteState.SENDING:
        return
    # Writing to the run's row first also makes reports on one run take turns.
    this_run = runs.update().filter_by(id=run_id)
    db.execute(this_run.values(may_block=True if state.has_left else runs.c.may_block))
    put_write(db, run_id, write, state, fingerprint)
    if state is WriteState.UNSENT:
        states = db.scalars(sa.select(writes.c.state).filter_by(run_id=run_id)).all()
        if not any(WriteState(other).has_left for other in states):
            db.execute(this_run, {"claim": None})


def put_write(
    db: sa.Connection, run_id: str, write: Write, state: WriteState, fingerprint: str | None
) -> bool:
    """Adds or updates the write's row. False if the ledger holds a state that `state` can't follow."""
    this_write = {"run_id": run_id, "request_id": write.request_id}
    recorded = db.scalar(sa.select(writes.c.state).filter_by(**this_write))
    if not may_follow(WriteState(recorded) if recorded else None, state):
        return False
    now = datetime.now(UTC)
    row = {name: getattr(write, name) for name in _WRITE_FIELDS} | {"state": state, "updated_at": now}
    if fingerprint:
        row["fingerprint"] = fingerprint
    if recorded:
        db.execute(writes.update().filter_by(**this_write), row)
    else:
        db.execute(writes.insert(), row | this_write | {"created_at": now})
    return True
