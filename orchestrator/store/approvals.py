"""Writes that went unanswered, and the one-use rules that a person later makes of them."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from orchestrator.errors import SetupError
from orchestrator.store.database import take_turns
from orchestrator.store.records import OPEN_STATES, ApprovalState
from orchestrator.store.store import Store, item_of, supersede_approval
from orchestrator.store.tables import approvals
from orchestrator.text import printable


@dataclass(frozen=True)
class Field:
    name: str  # Redacted, like `value`, which is also shortened.
    value: str
    name_digest: str  # Of what would be sent, in full.
    value_digest: str
    label: str = ""  # If the agent entered it: what the page calls it.
    may_differ: bool = False


@dataclass(frozen=True, kw_only=True)
class LateApproval:
    id: str
    job_file: str
    method: str
    url: str  # Redacted
    target: str  # A digest of all that is no field, such as the method and the URL.
    fields: list[Field]
    notes: list[str]
    valid: float  # Seconds
    asked_at: datetime
    state: ApprovalState = ApprovalState.WAITING
    decided_by: str | None = None
    expires_at: datetime | None = None
    used_by: str | None = None

    @property
    def is_usable(self) -> bool:
        return self.state is ApprovalState.APPROVED and bool(
            self.expires_at and self.expires_at > datetime.now(UTC)
        )


class Approvals:
    """A work item has at most one open approval."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def ask(self, approval: LateApproval) -> None:
        with self._store.transaction() as db:
            take_turns(db, b"approve")
            supersede_approval(db, approval.id)
            db.execute(approvals.insert().values(item=item_of(approval.id), **asdict(approval)))

    def all_open(self) -> list[LateApproval]:
        """Oldest first."""
        return self._select(approvals.c.state.in_(OPEN_STATES))

    def usable(self) -> list[LateApproval]:
        return self._select(_is_usable())

    def usable_by(self, run_id: str) -> LateApproval | None:
        return next(iter(self._select(_is_usable() & (approvals.c.item == item_of(run_id)))), None)

    def count_waiting(self) -> int:
        count = sa.select(sa.func.count()).where(approvals.c.state == ApprovalState.WAITING)
        with self._store.reading(SetupError) as db:
            return db.scalar(count) or 0

    def left_by(self, run_id: str) -> LateApproval | None:
        return next(iter(self._select(approvals.c.id == run_id)), None)

    def find(self, name: str) -> LateApproval:
        """`name` is that of the run which asked."""
        run = self._store.find_run(name)
        if not (found := self.left_by(run.id)):
            raise SetupError(
                f"Run {run.id} left nothing to approve. `cordon approvals` lists what is waiting."
            )
        return found

    def approve(self, approval: LateApproval, may_differ: Collection[str], *, by: str) -> LateApproval:
        names = {field.name for field in approval.fields}
        if unknown := next((name for name in may_differ if name not in names), None):
            raise SetupError(
                f"The write has no field '{printable(unknown)}'. Check the name after --may-differ."
            )
        fields = [
            replace(field, may_differ=field.may_differ or field.name in may_differ)
            for field in approval.fields
        ]
        expires_at = datetime.now(UTC) + timedelta(seconds=approval.valid)
        self._decide(
            approval, ApprovalState.APPROVED, by, expires_at=expires_at, fields=list(map(asdict, fields))
        )
        return self.find(approval.id)

    def deny(self, approval: LateApproval, *, by: str) -> None:
        """Also takes back an approval that has not been used."""
        self._decide(approval, ApprovalState.DENIED, by)

    def use(self, approval: LateApproval, run_id: str) -> bool:
        """True for one run at most."""
        change = approvals.update().where(approvals.c.id == approval.id, _is_usable())
        with self._store.transaction() as db:
            return bool(db.execute(change, {"state": ApprovalState.USED, "used_by": run_id}).rowcount)

    def _decide(self, approval: LateApproval, state: ApprovalState, by: str, **changes: Any) -> None:
        # Only from the state that this person saw, so that two who answer at once give one decision.
        as_seen = approvals.c.state.in_(OPEN_STATES) & (approvals.c.state == approval.state)
        change = approvals.update().where(approvals.c.id == approval.id, as_seen)
        with self._store.transaction(SetupError) as db:
            is_decided = db.execute(change, {"state": state, "decided_by": by, **changes}).rowcount
        if not is_decided:
            raise SetupError(
                f"The write of run {approval.id} is not waiting: it was {self.find(approval.id).state}. "
                "`cordon approvals` lists those that are."
            )

    def _select(self, condition: sa.ColumnElement[bool]) -> list[LateApproval]:
        columns = [column for column in approvals.c if column.name != "item"]
        with self._store.reading() as db:
            rows = db.execute(sa.select(*columns).where(condition).order_by("asked_at")).mappings().all()
        return [
            LateApproval(
                **{
                    **row,
                    "state": ApprovalState(row["state"]),
                    "fields": [Field(**one) for one in row["fields"]],
                }
            )
            for row in rows
        ]


def _is_usable() -> sa.ColumnElement[bool]:
    return (approvals.c.state == ApprovalState.APPROVED) & (approvals.c.expires_at > datetime.now(UTC))
