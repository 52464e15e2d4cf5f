"""All that waits for a person: what runs here are asking, and writes that went unanswered anywhere."""

import threading
from datetime import datetime
from http import HTTPStatus
from typing import Literal

from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from orchestrator.approval.approval import Answer, Approval, LabelledField
from orchestrator.console.access import Refused
from orchestrator.console.live import LiveRuns, Question
from orchestrator.console.runs import Runs
from orchestrator.store import Store
from orchestrator.store.approvals import Approvals, LateApproval
from orchestrator.store.records import ApprovalState

_LAST_PAGE = "last-page.png"
_ANSWERS = {"approve": Answer.YES, "deny": Answer.NO, "read": Answer.READ}


class Waiting(BaseModel):
    id: str
    kind: Literal["held", "late", "question"] = Field(
        description="`held`: a run waits for it now. `late`: approving it runs the job again. "
        "`question`: a run waits for a line of text."
    )
    run_id: str
    job: str
    key: str | None
    approval: Approval | None = None
    question: str | None = None
    is_hand_over: bool = Field(default=False, description="Claude gets the reply. Taking over answers too.")
    may_differ: list[str] = Field(
        default=[], description="The fields that a rerun may send with other values."
    )
    approved_by: str | None = Field(default=None, description="Until the rerun uses it.")
    until: datetime | None = None
    picture: str | None = Field(default=None, description="The path of a screenshot from when it was asked.")


class Decision(BaseModel, extra="forbid"):
    decision: Literal["approve", "deny", "read", "reply", "withdraw"] = Field(
        description="`read` sends a held request and lets its like pass for the rest of the run. "
        "`reply` answers a question. `withdraw` takes back a late approval that is not used yet."
    )
    reply: str = Field(default="", max_length=10_000)


class Inbox:
    def __init__(self, store: Store, live: LiveRuns, runs: Runs) -> None:
        self._runs = runs
        self._store = store
        self._late = Approvals(store)
        self._live = live
        self._one_late_answer = threading.Lock()

    def waiting(self, limit: int, run_id: str | None = None) -> list[Waiting]:
        """Blocks. Those that a run waits for come first."""
        now = [_waiting_now(question) for question in self._live.questions()]
        late = [one for one in self._late.all_open() if run_id in (None, one.id)][:limit]
        return [one for one in now if run_id in (None, one.run_id)] + list(map(self._waiting_late, late))

    def count(self) -> int:
        """Blocks."""
        return len(self._live.questions()) + self._late.count_waiting()

    def question(self, question_id: str) -> Question | None:
        return next((one for one in self._live.questions() if one.id == question_id), None)

    async def answer(self, waiting_id: str, given: Decision, person: str) -> None:
        """The first answer counts. Any other is refused."""
        if question := self.question(waiting_id):
            question.reply.set_result((person, _reply_to(question, given)))
            self._live.answered.append((waiting_id, person))
        elif first := dict(self._live.answered).get(waiting_id):
            raise Refused(HTTPStatus.CONFLICT, f"{first} has already answered this.")
        else:
            await run_in_threadpool(self._answer_late, waiting_id, given.decision, person)

    def _answer_late(self, run_id: str, decision: str, person: str) -> None:
        with self._one_late_answer:
            if not (late := self._late.left_by(run_id)):
                raise Refused(HTTPStatus.NOT_FOUND, "This is no longer waiting for an answer.")
            if decision not in {"approve", "deny", "withdraw"}:
                raise Refused(HTTPStatus.UNPROCESSABLE_ENTITY, "Answer this with approve or deny.")
            is_open = late.state is ApprovalState.WAITING or (
                late.state is ApprovalState.APPROVED and (decision == "withdraw" or not late.is_usable)
            )
            if not is_open:
                who = (
                    f"{late.decided_by} has already answered"
                    if late.decided_by
                    else "A later run has replaced"
                )
                raise Refused(HTTPStatus.CONFLICT, f"{who} this.")
            if decision == "approve":
                self._late.approve(late, (), by=person)
            else:
                self._late.deny(late, by=person)

    def _waiting_late(self, late: LateApproval) -> Waiting:
        run, fixed = self._store.find_run(late.id), [one for one in late.fields if not one.may_differ]
        has_picture = (folder := self._runs.folder(run.id)) and (folder / _LAST_PAGE).exists()
        approval = Approval(
            method=late.method,
            url=late.url,
            fields=[(one.name, one.value) for one in late.fields],
            entered=[LabelledField(one.label, one.value, one.value) for one in fixed if one.label],
            other_fields=[(one.name, one.value) for one in fixed if not one.label],
            warnings=late.notes,
        )
        return Waiting(
            id=late.id,
            kind="late",
            run_id=run.id,
            job=run.job,
            key=run.key,
            approval=approval,
            may_differ=list(dict.fromkeys(one.name for one in late.fields if one.may_differ)),
            approved_by=late.decided_by if late.is_usable else None,
            until=late.expires_at if late.is_usable else None,
            picture=f"/api/runs/{run.id}/pictures/{_LAST_PAGE}" if has_picture else None,
        )


def _waiting_now(question: Question) -> Waiting:
    session = question.run.session
    return Waiting(
        id=question.id,
        kind="held" if question.approval else "question",
        run_id=session.run_id,
        job=session.plan.name,
        key=session.plan.key,
        approval=question.approval,
        question=question.text or None,
        is_hand_over=question.text == question.run.helm.invitation,
        until=question.until,
        picture=f"/api/approvals/{question.id}/screenshot" if question.screenshot else None,
    )


def _reply_to(question: Question, given: Decision) -> str:
    approval = question.approval
    possible = ["approve", "deny", *["read"] * approval.may_be_a_read] if approval else ["reply"]
    if given.decision not in possible:
        raise Refused(HTTPStatus.UNPROCESSABLE_ENTITY, f"Answer this with {' or '.join(possible)}.")
    return _ANSWERS[given.decision] if approval else given.reply.strip()
