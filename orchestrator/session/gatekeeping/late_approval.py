"""A run's side of late approvals: it uses one that fits its write, and leaves one for a write unanswered."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from orchestrator.approval.case import Case
from orchestrator.job import Job, Plan
from orchestrator.outcome import WriteState
from orchestrator.session.record import Record
from orchestrator.settings import Settings
from orchestrator.vault import Vault

if TYPE_CHECKING:
    from orchestrator.store import Store
    from orchestrator.store.approvals import Field


class LateApprovals:
    """The store is imported off the loop, where it is used, as that takes 0.3 s."""

    def __init__(self, job: Job, plan: Plan, record: Record, settings: Settings) -> None:
        self._job = job
        self._plan = plan
        self._record = record
        self._vault = Vault(settings)
        self._notes: dict[Case, list[str]] = {}

    async def granted(self, case: Case) -> str | None:
        """Who approved exactly this write for this work item. The approval is then used up."""
        return await self._record.in_store(lambda store: self._use(store, case))

    async def offer(self, cases: Sequence[Case]) -> bool:
        """Only if no write has left: the rerun starts from the beginning, and would send that one again."""
        unanswered = next((case for case in cases if case.write.state is WriteState.HELD), None)
        if not unanswered or any(case.write.state.has_left for case in cases):
            return False
        await self._record.in_store(lambda store: self._ask(store, unanswered))
        return True

    def _use(self, store: "Store", case: Case) -> str | None:
        from orchestrator.session.gatekeeping.late_match import differences, target_of
        from orchestrator.store.approvals import Approvals

        book = Approvals(store)
        if not (approval := book.usable_by(self._record.run_id)):
            return None
        found = list(differences(approval.fields, self._fields(case)))
        if approval.target != target_of(case):
            found.insert(0, "its address, its files or its dialog are not the same")
        if found:
            self._notes[case] = [
                f"It differs from the write approved for run {approval.id}: {'; '.join(found)}."
            ]
        elif book.use(approval, self._record.run_id):
            return f"{approval.decided_by}, late, for run {approval.id}"
        return None

    def _ask(self, store: "Store", case: Case) -> None:
        from orchestrator.session.gatekeeping.late_match import target_of
        from orchestrator.store.approvals import Approvals, LateApproval
        from orchestrator.store.job_files import keep_job_file

        held, notes = case.held, self._notes.get(case, [])
        if case.dialog:
            notes.append(f"It follows the page's question: {case.dialog}")
        if held.unparsed:
            notes.append(f"Its body of {held.body_size} bytes can't be shown: {held.unparsed}.")
        if held.not_covered_because:
            notes.append(f"Not covered by a standing approval: {held.not_covered_because}.")
        approval = LateApproval(
            id=self._record.run_id,
            job_file=keep_job_file(store, self._job.path, self._job.source),
            method=held.method,
            url=case.write.url.partition("?")[0],
            target=target_of(case),
            fields=self._fields(case),
            notes=list(map(self._record.redactor.text, notes)),
            valid=self._plan.approval.valid,
            asked_at=datetime.now(UTC),
        )
        Approvals(store).ask(approval)

    def _fields(self, case: Case) -> "list[Field]":
        from orchestrator.session.gatekeeping.late_match import fields_of

        return fields_of(case, self._record.redactor, self._vault.digest)
