"""The addon that every request passes: decide, put it on the record, and only then let it go."""

import asyncio

from mitmproxy import http

from proxy_addons import flows, refusals
from proxy_addons.credentials import Admission, Credentials
from proxy_addons.dialer import VettedLoop
from proxy_addons.engine import Engine, progress
from proxy_addons.link import Link
from proxy_addons.messages import Abandoned, Answered, Ruling, Transferred
from proxy_addons.policy import Cause, Decision, Policy, Request, Rule, Verdict, parse_url


class Checkpoint:
    def __init__(self, credentials: Credentials, host: Link, engine: Engine, loop: VettedLoop) -> None:
        self.policy = Policy(())
        self.watched: tuple[Rule, ...] = ()
        self._credentials = credentials
        self._host = host
        self._engine = engine
        self._loop = loop
        self._unanswered: set[str] = set()
        self._unmeasured: set[str] = set()
        self.signing_in = False
        self.signing_in_by_hand = False
        self.after_confirm = False

    async def request(self, flow: http.HTTPFlow) -> None:
        # Deny first: mitmproxy forwards a request whose hook raised.
        flow.response = refusals.undecided()
        flow.metadata["decided"] = True
        request = flows.to_request(flow)
        admission = self._admit(flow, request)
        decision, lookup_error = admission.decision, None
        if decision.verdict is not Verdict.BLOCKED:
            try:
                decision = await self._loop.vet(self.policy, flow.request.host, flow.request.port) or decision
            except OSError as error:
                lookup_error = f"its name can't be resolved ({error.strerror})"

        ruling = None
        if decision.verdict is Verdict.HELD:
            if (ruling := await self._hold(flow, request, decision)) is Ruling.REFUSE:
                flow.response = refusals.write_refused(request)
                return
        else:
            await self._host.call(flows.decided(flow, request, decision, admission.used_ticket))
            if not decision.allowed:
                flow.response = refusals.blocked(request, decision)
                return

        if lookup_error or progress(flow).page_gave_up.is_set():
            reason = lookup_error or "the page gave up"
            flow.response = refusals.unreachable(reason)
            self._host.tell(Answered(flow.id, request.url, error=reason, was_sent=False))
            return
        self._add_secrets(flow, admission)
        self._unanswered.add(flow.id)
        if ruling is Ruling.SEND:
            self._engine.await_answer(flow, True)
        flow.response = None

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        assert flow.response
        if flow.id in self._unanswered:
            flow.response.stream = flow.response.stream or True  # Or server-sent events would stall.
            is_html = "html" in flow.response.headers.get("content-type", "")
            has_content = (
                flow.response.status_code not in {204, 205} and "location" not in flow.response.headers
            )
            is_page = is_html and has_content and flows.to_request(flow).is_navigation
            self._report(flow, status=flow.response.status_code, is_page=is_page)

    def response(self, flow: http.HTTPFlow) -> None:
        if flow.id in self._unmeasured:
            self._unmeasured.remove(flow.id)
            self._host.tell(Transferred(flow.id, progress(flow).received))

    async def error(self, flow: http.HTTPFlow) -> None:
        assert flow.error
        self.response(flow)
        reason = flows.plain_error(flow.error.msg)
        if flow.id in self._unanswered:
            self._report(flow, error=reason)
        elif "decided" not in flow.metadata:  # mitmproxy refused it as invalid or too large.
            refusal = Decision(Verdict.BLOCKED, Cause.MALFORMED, reason)
            await self._host.call(flows.decided(flow, flows.to_request(flow), refusal))

    def _admit(self, flow: http.HTTPFlow, request: Request) -> Admission:
        if refusal := flows.disagreement(flow):
            return Admission(refusal)
        after_confirm = self.after_confirm and (self.signing_in_by_hand or not self.signing_in)
        decision = self.policy.decide(request, signing_in=self.signing_in, after_confirm=after_confirm)
        if self.signing_in_by_hand and decision.cause is Cause.READ_ONLY:
            decision = Decision(Verdict.HELD, Cause.SIGN_IN, "it may be part of a person's sign-in")
        admission = self._credentials.admit(request, decision)
        if admission.decision.verdict is Verdict.HELD and flows.has_too_much_text(request):
            return Admission(flows.TOO_MUCH_TEXT)
        return admission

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

    def _add_secrets(self, flow: http.HTTPFlow, admission: Admission) -> None:
        if admission.body is not None:
            flow.request.content = admission.body
        if header := self._credentials.authorization(parse_url(flows.url_of(flow)).origin):
            flow.request.headers["authorization"] = header

    def _report(
        self, flow: http.HTTPFlow, status: int | None = None, error: str | None = None, is_page: bool = False
    ) -> None:
        self._unanswered.remove(flow.id)
        if progress(flow).awaits_answer:
            self._engine.await_answer(flow, False)
        address = flow.server_conn.peername[0] if flow.server_conn.peername else None
        route = progress(flow)
        proxy = str(route.proxy) if route.proxy else None
        if proxy and error and "Connect call failed" in str(flow.error):
            error = f"the upstream proxy {proxy} accepts no connections"
        content_type = size = None
        if flow.response and not error:
            content_type, size = flow.response.headers.get("content-type"), flows.declared_size(flow)
            if size is None:
                self._unmeasured.add(flow.id)
        answer = (
            status,
            error,
            route.was_sent,
            None if proxy else address,
            is_page,
            proxy,
            content_type,
            size,
        )
        self._host.tell(Answered(flow.id, flows.url_of(flow), *answer))
