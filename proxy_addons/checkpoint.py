"""The addon that every request passes: decide, put it on the record, and only then let it go."""

import asyncio

from mitmproxy import http

from proxy_addons import flows, refusals, tls
from proxy_addons.credentials import Admission, Credentials
from proxy_addons.dialer import VettedLoop
from proxy_addons.engine.progress import progress
from proxy_addons.engine.proxy import Engine
from proxy_addons.link import Link
from proxy_addons.messages import Abandoned, Answered, Ruling, Transferred
from proxy_addons.policy import Cause, Decision, Policy, Request, Rule, Verdict

_UNVERIFIABLE = Decision(Verdict.BLOCKED, Cause.MALFORMED, "no certificate can be checked for such a name")


class Checkpoint:
    def __init__(self, credentials: Credentials, host: Link, engine: Engine, loop: VettedLoop) -> None:
        self.policy = Policy(())
        self.watched: tuple[Rule, ...] = ()
        self._credentials = credentials
        self._host = host
        self._engine = engine
        self._loop = loop
        self._unanswered: dict[str, Request] = {}
        self._unmeasured: set[str] = set()
        self.signing_in = False
        self.signing_in_by_hand = False
        self.after_confirm = False

    async def request(self, flow: http.HTTPFlow) -> None:
        """It is forwarded if this returns and has set no response. If this raises, the gate exits."""
        flow.metadata["decided"] = True
        request = flows.to_request(flow)
        admission = self._admit(flow, request)
        decision, lookup_error = await self._vet(flow, admission.decision)

        ruling = None
        if decision.verdict is Verdict.HELD:
            ruling = await self._hold(flow, request, decision)
        else:
            await self._host.call(flows.decided(flow, request, decision, admission.used_ticket))

        if decision.verdict is Verdict.BLOCKED:
            flow.response = refusals.blocked(request, decision)
        elif ruling is Ruling.REFUSE:
            flow.response = refusals.write_refused(request)
        elif lookup_error or progress(flow).page_gave_up.is_set():
            reason = lookup_error or "the page gave up"
            flow.response = refusals.unreachable(reason)
            self._host.tell(Answered(flow.id, request.url, error=reason, was_sent=False))
        else:
            self._let_go(flow, request, admission, is_write=ruling is Ruling.SEND)

    def unreadable_request(self, first_line: bytes) -> None:
        self._host.tell(flows.unreadable(first_line))

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        assert flow.response
        if flow.id in self._unanswered:
            flow.response.stream = True  # Or server-sent events would stall.
            self._report(flow)

    def response(self, flow: http.HTTPFlow) -> None:
        if flow.id in self._unmeasured:
            self._unmeasured.remove(flow.id)
            self._host.tell(Transferred(flow.id, progress(flow).received))

    def error(self, flow: http.HTTPFlow) -> None:
        assert flow.error
        self.response(flow)
        if flow.id in self._unanswered:
            self._report(flow)
        elif "decided" not in flow.metadata:  # mitmproxy refused it as invalid or too large.
            refusal = Decision(Verdict.BLOCKED, Cause.MALFORMED, flows.plain_error(flow.error.msg))
            self._host.tell(flows.decided(flow, flows.to_request(flow), refusal))

    def _admit(self, flow: http.HTTPFlow, request: Request) -> Admission:
        if refusal := flows.disagreement(flow) or flows.irregularity(flow):
            return Admission(refusal)
        if flow.request.scheme == "https" and not tls.can_verify(flow.client_conn.sni or flow.request.host):
            return Admission(_UNVERIFIABLE)
        after_confirm = self.after_confirm and (self.signing_in_by_hand or not self.signing_in)
        decision = self.policy.decide(request, signing_in=self.signing_in, after_confirm=after_confirm)
        if self.signing_in_by_hand and decision.cause is Cause.READ_ONLY:
            decision = Decision(Verdict.HELD, Cause.SIGN_IN, "it may be part of a person's sign-in")
        admission = self._credentials.admit(request, decision)
        if admission.decision.verdict is Verdict.HELD and flows.has_too_much_text(request):
            return Admission(flows.TOO_MUCH_TEXT)
        return admission

    async def _vet(self, flow: http.HTTPFlow, decision: Decision) -> tuple[Decision, str | None]:
        """The decision once the site's addresses are known, and why they are not."""
        if decision.verdict is Verdict.BLOCKED:
            return decision, None
        try:
            return await self._loop.vet(self.policy, flow.request.host, flow.request.port) or decision, None
        except OSError as error:
            return decision, f"its name can't be resolved ({error.strerror})"

    async def _hold(self, flow: http.HTTPFlow, request: Request, decision: Decision) -> Ruling:
        reply = self._host.call(flows.held(flow, request, decision, self.policy, self.watched))
        giving_up = asyncio.create_task(progress(flow).page_gave_up.wait())
        await asyncio.wait([reply, giving_up], return_when=asyncio.FIRST_COMPLETED)
        giving_up.cancel()
        if not reply.done():
            self._host.tell(Abandoned(flow.id))
        ruling = Ruling(await reply)
        if ruling is Ruling.READ:
            self.policy = self.policy.with_read(request)
        elif ruling is Ruling.SEND:
            self.after_confirm = False  # What the dialog asked about has been approved.
        return ruling

    def _let_go(self, flow: http.HTTPFlow, request: Request, admission: Admission, *, is_write: bool) -> None:
        if admission.body is not None:
            flow.request.content = admission.body
        if header := self._credentials.authorization(request.url):
            flow.request.headers["authorization"] = header
        self._unanswered[flow.id] = request
        if is_write:
            self._engine.await_answer(flow, True)

    def _report(self, flow: http.HTTPFlow) -> None:
        if progress(flow).awaits_answer:
            self._engine.await_answer(flow, False)
        answer = flows.answered(flow, self._unanswered.pop(flow.id))
        if answer.status and answer.size is None:
            self._unmeasured.add(flow.id)
        self._host.tell(answer)
