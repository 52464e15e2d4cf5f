"""What the gate did with the requests of one sign-in."""

import asyncio

from orchestrator.session.gatekeeping.notices import brief
from proxy_addons.messages import Answered, Decided, FromGate, Held
from proxy_addons.policy import Cause, Verdict, parse_url


class SignInRequests:
    """Call `begin_step` with each ticket. What is asked afterwards is about that step."""

    def __init__(self) -> None:
        self.page_status: int | None = None  # Of the latest navigation.
        self._navigation: str | None = None
        self.begin_step()

    def begin_step(self) -> None:
        self._ticketed: asyncio.Future[str] = asyncio.Future()
        self._answer: asyncio.Future[Answered] = asyncio.Future()
        self._unsent: dict[str, Decided | Held] = {}

    def hear(self, message: FromGate) -> None:
        if isinstance(message, Decided) and message.is_navigation:
            self._navigation = message.request_id
        match message:
            case Decided(used_ticket=True) if not self.has_left:
                self._ticketed.set_result(message.request_id)
            case Held() | Decided(verdict=Verdict.BLOCKED) if (
                message.is_navigation or message.method != "GET"
            ):
                self._unsent[message.request_id] = message
            case Answered():
                self._unsent.pop(message.request_id, None)  # A standing approval let it go.
                if message.request_id == self._navigation:
                    self.page_status = message.status
                if self.has_left and message.request_id == self._ticketed.result():
                    self._answer.set_result(message)

    @property
    def has_left(self) -> bool:
        return self._ticketed.done()

    async def left_within(self, seconds: float) -> None:
        await asyncio.wait([self._ticketed], timeout=seconds)

    async def answer(self, seconds: float) -> Answered | None:
        """The site's answer to the request that left on the ticket."""
        await asyncio.wait([self._answer], timeout=seconds)
        return self._answer.result() if self._answer.done() else None

    @property
    def refused(self) -> Decided | Held | None:
        """The refused request that most likely belongs to the sign-in."""
        return max(self._unsent.values(), key=_weight, default=None)

    def explain_refusal(self) -> str:
        if not (request := self.refused):
            return ""
        refusal = f"{brief(request.method, request.url.partition('?')[0])} was refused"
        if request.cause not in {Cause.WRITE, Cause.READ_ONLY}:
            return f"{refusal}: {request.reason}."
        rule = f"{request.method} {parse_url(request.url).path}"
        return f"{refusal}. If it is part of signing in, add `sign_in: [{rule}]` to its site."


def _weight(request: Decided | Held) -> tuple[bool, ...]:
    return request.cause == Cause.SIGN_IN, request.is_navigation, request.cause != Cause.UNLISTED
