"""Between mitmproxy's flows and the policy's requests. No I/O."""

import hashlib
import re
from collections.abc import Sequence

from mitmproxy import http

from proxy_addons.messages import MAX_REQUEST_BODY, Decided, Held
from proxy_addons.policy import Cause, Decision, Policy, PolicyError, Request, Rule, Verdict, parse_url
from proxy_addons.policy.suggestions import suggested_read
from proxy_addons.policy.urls import authority

# An approver must see all that would be sent, so a write with more text than this is refused.
MAX_FIELD_TEXT = 8 * 10**6  # bytes
_BODY_START = 20_000
_UNKNOWN_KIND = frozenset(
    {Cause.READ_ONLY, Cause.UNLISTED, Cause.ASSETS_ONLY}
)  # It may only have been a read.
_BODILESS = frozenset({101, 204, 304})

_DISAGREES = Decision(Verdict.BLOCKED, Cause.MALFORMED, "its destination, Host header and TLS name disagree")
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
    # What is quoted is the site's own bytes, which may hold a password.
    (r"^(.*?):? ?b?['\"]", r"\1"),
)


def url_of(flow: http.HTTPFlow) -> str:
    """Where the request would really go, whatever its Host header claims."""
    sent = flow.request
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
    if (
        not sent.path.startswith("/")
        or sent.trailers
        or any(re.search(r"[/\\?#@\s]", name) for name in names)
    ):
        return _DISAGREES
    try:
        origins = (
            names if len(names) == 1 else {parse_url(f"{sent.scheme}://{name}").origin for name in names}
        )
    except PolicyError:
        return _DISAGREES
    return None if len(origins) == 1 else _DISAGREES


def has_too_much_text(request: Request) -> bool:
    texts = (field.name + field.value for field in request.fields)
    return sum(len(text.encode(errors="replace")) for text in texts) > MAX_FIELD_TEXT


def decided(flow: http.HTTPFlow, request: Request, decision: Decision, used_ticket: bool = False) -> Decided:
    return Decided(
        request_id=flow.id,
        method=request.method,
        url=request.url,
        verdict=decision.verdict,
        cause=decision.cause,
        reason=decision.reason,
        is_navigation=request.is_navigation,
        referrer=flow.request.headers.get("referer"),
        used_ticket=used_ticket,
        rule=decision.rule,
        destination=flow.request.headers.get("sec-fetch-dest"),
        body_size=len(request.body),
        suggested_read=suggested_read(request)
        if decision.cause in _UNKNOWN_KIND and not request.is_plain_read
        else "",
    )


def held(
    flow: http.HTTPFlow, request: Request, decision: Decision, policy: Policy, watched: Sequence[Rule]
) -> Held:
    return Held(
        request_id=flow.id,
        method=request.method,
        url=request.url,
        cause=decision.cause,
        reason=decision.reason,
        is_navigation=request.is_navigation,
        referrer=flow.request.headers.get("referer"),
        fields=[(field.name, field.value, field.size) for field in request.override_headers + request.fields],
        unparsed=request.unparsed,
        body_size=len(request.body),
        fingerprint=request.fingerprint,
        covered_by=[(str(rule), rule.times) for rule in policy.standing_approvals(request)],
        not_covered_because=policy.explain_unapproved(request),
        fits=[str(rule) for rule in watched if rule.permits(request)],
        suggested_read=suggested_read(request),
        rule=decision.rule,
        destination=flow.request.headers.get("sec-fetch-dest"),
        body_start=request.body[:_BODY_START].decode(errors="replace") if request.unparsed else "",
        unseen=_unseen(request),
    )


def _unseen(request: Request) -> str:
    media_types = [value.partition(";")[0].lower() for value in request.header_values("content-type")]
    files = [field.sha256 for field in request.fields if field.sha256]
    digest = hashlib.sha256(ascii([media_types, files, request.override_headers]).encode())
    if request.unparsed:
        digest.update(request.body)
    return digest.hexdigest()


def declared_size(flow: http.HTTPFlow) -> int | None:
    """Of the response's body."""
    assert flow.response
    if flow.request.method == "HEAD" or flow.response.status_code in _BODILESS:
        return 0
    length = flow.response.headers.get("content-length", "")
    return int(length) if re.fullmatch("[0-9]{1,15}", length) else None


def plain_error(message: str) -> str:
    for pattern, wording in _ERRORS:
        if match := re.search(pattern, message):
            return match.expand(wording)
    return message
