"""How the gate says no. Always with a response: Chromium resends a POST whose connection closes."""

import html

from mitmproxy import http

from proxy_addons.policy import Cause, Decision, Request

_PAGE = """<!doctype html><meta charset="utf-8"><title>{title}</title>
<body style="font: 16px/1.5 sans-serif; max-width: 40em; margin: 4em auto"><h1>{title}</h1><p>{reason}</p>"""
_HEADERS = {"Cache-Control": "no-store", "Content-Type": "text/html; charset=utf-8"}
_WRITE_CAUSES = frozenset({Cause.READ_ONLY, Cause.SIGN_IN, Cause.CONFIRM_RULE, Cause.AFTER_CONFIRM})


def blocked(request: Request, decision: Decision) -> http.Response:
    is_write = decision.cause in _WRITE_CAUSES or (
        request.method != "GET" and decision.cause in {Cause.BLOCK_RULE, Cause.MALFORMED}
    )
    return write_refused(request) if is_write else _page(403, "Blocked by policy", decision.reason)


def write_refused(request: Request) -> http.Response:
    """204 leaves a form as it was typed. Scripts get 409, since some take 403 for a lost session."""
    if request.is_navigation:
        return http.Response.make(204, headers={"Cache-Control": "no-store"})
    return _page(409, "Not sent", "This request was not approved.")


def unreachable(reason: str) -> http.Response:
    return _page(502, "The site can't be reached", reason)


def _page(status: int, title: str, reason: str) -> http.Response:
    page = _PAGE.format(title=title, reason=html.escape(reason)).encode(errors="replace")
    return http.Response.make(status, page, _HEADERS)
