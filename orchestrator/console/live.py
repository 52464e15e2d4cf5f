"""The runs of this process: their open questions, their picture, and who holds their page."""

import asyncio
import contextlib
import functools
import secrets
from collections import deque
from collections.abc import Coroutine
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from orchestrator.approval.approval import Answer, Approval
from orchestrator.audit.files import open_private
from orchestrator.browser.screen import Screen, still
from orchestrator.session.person.helm import Helm
from orchestrator.session.session import Session

_REMEMBERED = 1000


@dataclass(eq=False)
class Question:
    """An approval to give, or else a line to type."""

    run: "LiveRun"
    until: datetime
    approval: Approval | None = None
    text: str = ""
    screenshot: bytes | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    reply: asyncio.Future[tuple[str, str]] = field(default_factory=asyncio.Future)  # Who, and what.


class LiveRun:
    """The run's approver. If there is a terminal too, both are asked, and the first answer counts."""

    def __init__(self, session: Session) -> None:
        self.name = "nobody"  # Whoever answered last.
        self.session = session
        self.helm = session.helm = Helm(session)
        self.questions: list[Question] = []
        self.started_at = datetime.now(UTC)
        self._terminal = session.options.approver
        self._kept: bytes | None = None

    @functools.cached_property
    def screen(self) -> Screen:
        return Screen(self.session.driver.stage.tabs)

    async def approve(self, approval: Approval, wait: float) -> Answer:
        question = Question(self, _in(wait), approval)
        elsewhere = self._terminal.approve(approval, wait) if self._terminal else None
        return Answer(await self._put(question, wait, elsewhere) or Answer.NONE)

    async def ask(self, question: str, wait: float) -> str | None:
        elsewhere = self._terminal.ask(question, wait) if self._terminal else None
        asked = Question(self, _in(wait), text=self.helm.invitation or question)
        try:
            return await self._put(asked, wait, elsewhere)
        finally:
            self.name = self.helm.wanted_by or self.name  # Taking the page is an answer too.

    def keep_picture(self, picture: bytes | None) -> None:
        """The last one of each action, for stepping through the run later. Never one of a person's doing."""
        session, action = self.session, self.session.usage.actions
        # Frames lag, so those of the action after a person's turn may still show what was typed.
        is_private = self.helm.wanted_by or self.helm.held_at_action in (action, action - 1)
        if not picture or picture is self._kept or is_private or session.ending.cause:
            return
        if "screenshots" not in session.options.settings.omit:
            self._kept, path = picture, session.run_dir / "screenshots" / f"{action:04}-watched.jpg"
            with contextlib.suppress(OSError):
                path.parent.mkdir(mode=0o700, exist_ok=True)
                with open(path, "wb", opener=open_private) as file:
                    file.write(picture)

    async def _put(
        self, question: Question, wait: float, elsewhere: Coroutine[Any, Any, str | None] | None
    ) -> str | None:
        at_terminal = asyncio.create_task(self._hear_terminal(question, elsewhere))
        try:
            question.screenshot = await still(self.session.driver.stage.tabs.active)
            self.keep_picture(question.screenshot)
            self.questions.append(question)
            await asyncio.wait([question.reply], timeout=wait)
        finally:
            question.reply.cancel()
            self.questions = [other for other in self.questions if other is not question]
            at_terminal.cancel()
            await asyncio.wait([at_terminal])
        self.name, reply = ("nobody", None) if question.reply.cancelled() else question.reply.result()
        return reply

    async def _hear_terminal(
        self, question: Question, asking: Coroutine[Any, Any, str | None] | None
    ) -> None:
        if asking and self._terminal:
            reply = await asking
            if reply is not None and reply is not Answer.NONE and not question.reply.done():
                question.reply.set_result((self._terminal.name, reply))


class LiveRuns:
    def __init__(self) -> None:
        self.first_holders: dict[str, str] = {}  # By work: who gets its page before the agent does.
        self.answered: deque[tuple[str, str]] = deque(maxlen=_REMEMBERED)  # A question's id, and by whom.
        self.is_watched = asyncio.Event()  # Someone has opened a run's live view.
        self._lately: deque[str] = deque(maxlen=_REMEMBERED)
        self._runs: dict[LiveRun, asyncio.Task[None]] = {}

    def attend(self, session: Session) -> LiveRun:
        """For `RunOptions.attend`."""
        run = LiveRun(session)
        run.helm.first_holder = self.first_holders.pop(session.options.work or "", None)
        self._lately.append(session.run_id)
        self._runs[run] = asyncio.create_task(self._see_out(run))
        return run

    def all(self) -> list[LiveRun]:
        return list(self._runs)

    def find(self, name: str) -> LiveRun | None:
        """By its id, or that of the work which it is an attempt at."""
        return next(
            (run for run in self.all() if name in (run.session.run_id, run.session.options.work)), None
        )

    def has_attended(self, run_id: str | None) -> bool:
        return run_id in self._lately

    def questions(self) -> list[Question]:
        return [question for run in self.all() for question in run.questions if not question.reply.done()]

    async def _see_out(self, run: LiveRun) -> None:
        await run.session.ending.wait()
        del self._runs[run]
        if "screen" in vars(run):
            run.screen.close()


def _in(seconds: float) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=seconds)
