"""A person takes the page from the agent, uses it, and hands it back."""

import asyncio
from collections import deque
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from orchestrator.browser.by_hand import ByHand, Input, Press
from orchestrator.clock import all_paused
from orchestrator.errors import CordonError, RunEnded, Status
from orchestrator.session.gatekeeping.persons_writes import PersonsWrites
from orchestrator.session.person.veil import Veil
from proxy_addons.messages import SigningIn

if TYPE_CHECKING:
    from orchestrator.session.session import Session

MIN_IDLE_LIMIT = 600.0  # Seconds without input, after which a page that nobody hands back ends the run.
_NOTICES_KEPT = 3


class NotYours(CordonError):
    """The page is not this person's to take, use or give."""


class Helm:
    def __init__(self, session: "Session") -> None:
        self.wanted_by: str | None = None  # From the request until the page is handed back.
        self.first_holder: str | None = None  # Is given the page as soon as it has opened.
        self.invitation: str | None = None  # What the agent wants a person to do.
        self.held_at_action: int | None = None  # The agent's last one before a person took the page.
        self.was_watched = False
        self._session = session
        plan = session.plan
        sites = (str(site.pattern) for site in plan.policy.sites)
        self._veil = Veil([plan.task or "", plan.start or "", *plan.values.values(), *sites])
        self._hands: ByHand | None = None
        self._writes: PersonsWrites
        self._holding: asyncio.Task[None] | None = None
        self._is_open = asyncio.Event()
        self._is_ready = asyncio.Event()
        self._is_wanted = asyncio.Event()
        self._is_done = asyncio.Event()
        self._one_input = asyncio.Lock()
        self._idle: asyncio.Timeout
        self._idle_limit = max(MIN_IDLE_LIMIT, plan.approval.wait)
        self._notices: deque[str] = deque(maxlen=_NOTICES_KEPT)

    @property
    def holder(self) -> str | None:
        return self.wanted_by if self._hands else None

    @property
    def wants_last_picture(self) -> bool:
        """A watched run keeps one, unless it would show what a person has just done."""
        return self.was_watched and self.held_at_action != self._session.usage.actions

    def notices(self) -> list[str]:
        """What the holder can't see in the picture: dialogs and refusals. The agent is told none of it."""
        if self._hands:
            self._hands.follow_popups()
            self._notices.extend(self._session.driver.stage.news.take())
        return list(self._notices)

    async def opened(self) -> None:
        """The start page is there."""
        self._is_open.set()
        if self.first_holder:
            self.take_over(self.first_holder, to_sign_in=True)
            await self._is_ready.wait()

    def take_over(self, person: str, *, to_sign_in: bool = False) -> None:
        """The page is theirs once the agent's action under way has ended."""
        if self._session.ending.cause or not self._is_open.is_set():
            raise NotYours("The run has no page to take over at the moment.")
        if self.wanted_by not in (None, person):
            raise NotYours(f"{self.wanted_by} has the page.")
        if not self.wanted_by:
            self.wanted_by = person
            self._is_wanted.set()
            self._is_done.clear()
            self._holding = asyncio.create_task(self._hold(person, to_sign_in or bool(self.invitation)))

    async def hand_back(self, person: str) -> None:
        if self.wanted_by != person:
            raise NotYours(f"{self.wanted_by or 'The agent'} has the page, so you can't hand it back.")
        self._is_done.set()
        await self.handed_back()

    async def handed_back(self) -> None:
        if self._holding:
            await asyncio.wait([self._holding])

    async def invite(self, request: str, asking: Coroutine[Any, Any, str | None]) -> str | None:
        """What `asking` gives, or "" once a person has taken the page and handed it back."""
        self.invitation = request
        replying, wanting = asyncio.create_task(asking), asyncio.create_task(self._is_wanted.wait())
        try:
            await asyncio.wait([replying, wanting], return_when=asyncio.FIRST_COMPLETED)
            if replying.done() and not self.wanted_by:
                return replying.result()
            replying.cancel()
            await self.handed_back()
        finally:
            replying.cancel()
            wanting.cancel()
            self.invitation = None
        self._session.driver.stage.turn.take_disturbance()  # The agent asked for it.
        return ""

    async def give(self, person: str, given: Input) -> list[dict[str, Any]]:
        """Input from anyone but the holder is dropped, never kept for later."""
        if self.holder != person:
            return []
        async with self._one_input:
            if not self._hands or self._is_done.is_set() or self._session.ending.cause:
                return []
            self._idle.reschedule(asyncio.get_running_loop().time() + self._idle_limit)
            await self._session.oversight.forget_dialog()
            return await self._hands.give(given)

    async def _hold(self, person: str, to_sign_in: bool) -> None:
        session, turn = self._session, self._session.driver.stage.turn
        try:
            await session.ending.cutting_short(self._see_through(person, to_sign_in))
        except Exception as error:
            cause = error if isinstance(error, CordonError) else RunEnded(f"Taking over failed: {error!r}")
            turn.end(session.ending.end(cause))
        else:
            turn.give_back()
        finally:
            self.wanted_by = self._hands = None
            self._is_wanted.clear()

    async def _see_through(self, person: str, to_sign_in: bool) -> None:
        taking = asyncio.create_task(self._session.driver.stage.turn.take(person))
        giving_up = asyncio.create_task(self._is_done.wait())
        try:
            await asyncio.wait([taking, giving_up], return_when=asyncio.FIRST_COMPLETED)
            if not self._is_done.is_set():
                with all_paused(self._session.clocks):
                    await self._while_held(person, to_sign_in)
        finally:
            taking.cancel()
            giving_up.cancel()

    async def _while_held(self, person: str, to_sign_in: bool) -> None:
        session, hands = self._session, await self._begin(person, to_sign_in)
        try:
            async with asyncio.timeout(self._idle_limit) as self._idle:
                self._hands = hands
                self._is_ready.set()
                await self._is_done.wait()
        except TimeoutError:
            reason = f"{person} took over, and did nothing for {self._idle_limit / 60:.0f} minutes."
            raise RunEnded(reason, Status.NEEDS_HUMAN) from None
        finally:
            self._writes.withdraw_questions()
        async with self._one_input:
            await self._writes.settled()
            await hands.finish()
            await session.oversight.tell_gate(SigningIn(False))
            await session.oversight.forget_dialog()
            self._writes.withdraw_questions()
            await self._writes.settled()
        if self._writes.has_signed_in:
            session.logins.note_sign_in_by_hand(session.driver.stage.tabs.active.address)
        session.traffic.by_hand = self._veil.typing = None
        session.driver.stage.tabs.chatter.keeps_console = True
        session.driver.stage.news.take()
        self._notices.clear()
        session.record.add("handed_back", person=person)

    async def _begin(self, person: str, to_sign_in: bool) -> ByHand:
        session, stage = self._session, self._session.driver.stage
        self.held_at_action = session.usage.actions
        session.record.add("taken_over", person=person, to_sign_in=to_sign_in)
        hands = ByHand(stage, self._note_press, self._note_typed)
        wait = session.plan.approval.wait
        assert session.approver
        self._writes = PersonsWrites(
            person, session.traffic, session.record, session.approver, wait, hands.was_pages_idea
        )
        session.traffic.by_hand = self._writes
        session.record.redactor.veil = self._veil.cover
        self._veil.typing = lambda: hands.typing
        stage.tabs.chatter.keeps_console = False
        await session.oversight.tell_gate(SigningIn(to_sign_in, by_hand=to_sign_in))
        return hands

    def _note_press(self, press: Press) -> None:
        self._writes.note_press(press)

    def _note_typed(self, text: str, is_password: bool) -> None:
        self._veil.add(text)
        if is_password and text:
            self._session.record.redactor.add_secret(text)
