"""From mitmproxy's flows to the policy's requests and the host's messages. No I/O."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mitmproxy import http

from proxy_addons.engine.progress import progress
from proxy_addons.messages import MAX_REQUEST_BODY, Answered, Decided, Held
from proxy_addons.policy import Cause, Decision, Policy, PolicyError, Request, Rule, Verdict, parse_url
from proxy_addons.policy.suggestions import suggested_read
from proxy_addons.policy.urls import DEFAULT_PORTS, authority

# An approver must see all that would be sent, so a write with more text than this is refused.
MAX_FIELD_TEXT = 8 * 10**6  # bytes
_BODY_START = 20_000
# What is refused for one of these may only have been a read.
_UNKNOWN_KIND = frozenset({Cause.READ_ONLY, Cause.UNLISTED, Cause.ASSETS_ONLY})
_BODILESS = frozenset({101, 204, 304})
_NOT_IN_A_HOST = re.compile(r"[/\\?#@\s]")

_DISAGREES = Decision(Verdict.BLOCKED, Cause.MALFORMED, "its destination, Host header and TLS name disagree")
_IRREGULAR = Decision(Verdict.BLOCKED, Cause.MALFORMED, "no browser sends such a path or header")
TOO_MUCH_TEXT = Decision(
    Verdict.BLOCKED, Cause.MALFORMED, f"its fields, files aside, are over {MAX_FIELD_TEXT // 10**6} MB"
)
_ERRORS = (
    (r"Request body exceeds", f"its body is over the limit of {MAX_REQUEST_BODY // 10**6} MB"),
    (r"Certificate verify failed: (.*)", r"its certificate is bad (\1); a private CA goes in CORDON_CA_FILE"),
    (
        r"refused HTTP CONNECT request: 407",
        "the upstream proxy wants other credentials in CORDON_UPSTREAM_PROXY",
    ),
    (r"refused HTTP CONNECT request: ([0-9]+)", r"the upstream proxy would not connect to it (\1)"),
    (r"Connect call failed", "nothing accepts connections at its address"),
    (r"stream reset by client \((\w+)\)", r"the request was broken off (\1)"),  # Said of a site too.
    # What is quoted is the site's own bytes, which may hold a password.
    (r"^(.*?):? ?b?['\"]", r"\1"),
)


def url_of(flow: http.HTTPFlow) -> str:
    """Where the request would really go, whatever its Host header claims."""
    sent = flow.request
    if sent.scheme not in DEFAULT_PORTS:  # mitmproxy has refused it.
        return f"{sent.scheme}://{sent.authority}{sent.path}"
    return f"{sent.scheme}://{authority(sent.scheme, sent.host, sent.port)}{sent.path}"


def to_request(flow: http.HTTPFlow) -> Request:
    sent = flow.request
    headers = tuple((name.decode("latin-1"), value.decode("latin-1")) for name, value in sent.headers.fields)
    # `sent.method` is folded to upper case, but the site gets it as it is.
    return Request(sent.data.method.decode("latin-1"), url_of(flow), headers, sent.raw_content or b"")


def disagreement(flow: http.HTTPFlow) -> Decision | None:
    """A refusal if the request names more than one host, as domain fronting does."""
    sent = flow.request
    names = {authority(sent.scheme, sent.host, sent.port), *sent.headers.get_all("host")}
    if sent.authority:
        names.add(sent.authority)
    if flow.client_conn.sni:
        names.add(authority(sent.scheme, flow.client_conn.sni, sent.port))
    if not sent.path.startswith("/") or sent.trailers or any(map(_NOT_IN_A_HOST.search, names)):
        return _DISAGREES
    try:
        origins = (
            names if len(names) == 1 else {parse_url(f"{sent.scheme}://{name}").origin for name in names}
        )
    except PolicyError:
        return _DISAGREES
    return None if len(origins) == 1 else _DISAGREES


def irregularity(flow: http.HTTPFlow) -> Decision | None:
    """A refusal if a site might read more into it than the policy does: some end a header at a lone CR."""
    sent = flow.request
    values = b"".join([value for _, value in sent.headers.fields])
    is_split = b"\r" in values or len(sent.data.path.split()) != 1
    return _IRREGULAR if is_split or sent.headers.get("upgrade", "websocket").lower() != "websocket" else None


def has_too_much_text(request: Request) -> bool:
    texts = (field.name + field.value for field in request.fields)
    return sum(len(text.encode(errors="replace")) for text in texts) > MAX_FIELD_TEXT


def decided(flow: http.HTTPFlow, request: Request, decision: Decision, used_ticket: bool = False) -> Decided:
    may_be_a_read = decision.cause in _UNKNOWN_KIND and not request.is_plain_read
    return Decided(
        **_judged(flow, request, decision),
        suggested_read=suggested_read(request) if may_be_a_read else "",
        used_ticket=used_ticket,
    )


def held(
    flow: http.HTTPFlow, request: Request, decision: Decision, policy: Policy, watched: Sequence[Rule]
) -> Held:
    return Held(
        **_judged(flow, request, decision),
        suggested_read=suggested_read(request),
        fields=[(field.name, field.value, field.size) for field in request.override_headers + request.fields],
        unparsed=request.unparsed,
        fingerprint=request.fingerprint,
        covered_by=[(str(rule), rule.times) for rule in policy.standing_approvals(request)],
        not_covered_because=policy.explain_unapproved(request),
        fits=[str(rule) for rule in watched if rule.permits(request)],
        body_start=request.body[:_BODY_START].decode(errors="replace") if request.unparsed else "",
        unseen=_unseen(request),
    )


def unreadable(first_line: bytes) -> Decided:
    method, target, *_ = *first_line[:_BODY_START].decode("latin-1").split(), "", ""
    url = f"https://{target.removesuffix(':443')}/" if method == "CONNECT" else target
    return Decided.refusal(method, url, Cause.MALFORMED, "not a valid host name, or not a valid request")


def answered(flow: http.HTTPFlow, request: Request) -> Answered:
    """Once the head of the site's answer has come, or an error in its place."""
    route, response, site = progress(flow), flow.response, flow.server_conn.peername
    sent = Answered(
        flow.id,
        request.url,
        was_sent=route.was_sent,
        address=site[0] if site and not route.proxy else None,
        proxy=str(route.proxy) if route.proxy else None,
    )
    if flow.error and route.proxy and "Connect call failed" in flow.error.msg:
        return replace(sent, error=f"the upstream proxy {route.proxy} accepts no connections")
    if flow.error:
        return replace(sent, error=plain_error(flow.error.msg))
    assert response
    content_type = response.headers.get("content-type")
    is_page = (
        request.is_navigation
        and "html" in (content_type or "")
        and response.status_code not in {204, 205}
        and "location" not in response.headers
    )
    size = _declared_size(flow)
    return replace(sent, status=response.status_code, is_page=is_page, content_type=content_type, size=size)


def has_body(flow: http.HTTPFlow) -> bool:
    """Whether the response may have one."""
    assert flow.response
    return flow.request.method != "HEAD" and flow.response.status_code not in _BODILESS


def _judged(flow: http.HTTPFlow, request: Request, decision: Decision) -> dict[str, Any]:
    return {
        "request_id": flow.id,
        "method": request.method,
        "url": request.url,
        "verdict": decision.verdict,
        "cause": decision.cause,
        "reason": decision.reason,
        "rule": decision.rule,
        "is_navigation": request.is_navigation,
        "referrer": flow.request.headers.get("referer"),
        "destination": flow.request.headers.get("sec-fetch-dest"),
        "body_size": len(request.body),
    }


def _unseen(request: Request) -> str:
    media_types = [value.partition(";")[0].lower() for value in request.header_values("content-type")]
    files = [field.sha256 for field in request.fields if field.sha256]
    digest = hashlib.sha256(ascii([media_types, files, request.override_headers]).encode())
    if request.unparsed:
        digest.update(request.body)
    return digest.hexdigest()


def _declared_size(flow: http.HTTPFlow) -> int | None:
    assert flow.response
    if not has_body(flow):
        return 0
    length = flow.response.headers.get("content-length", "")
    return int(length) if re.fullmatch("[0-9]{1,15}", length) else None


def plain_error(message: str) -> str:
    for pattern, wording in _ERRORS:
        if match := re.search(pattern, message):
            return match.expand(wording)
    return message
