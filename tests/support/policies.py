"""Requests as a browser would send them, and small policies to judge them."""

import json
from urllib.parse import urlencode

from proxy_addons.policy import Access, Matcher, PathPattern, Policy, Request, Rule, Site, SitePattern

ORIGIN = "https://portal.example.com"
FORM = "application/x-www-form-urlencoded"
JSON = "application/json"
MULTIPART = "multipart/form-data; boundary=----Boundary7"


def get(target, *headers, method="GET"):
    return Request(method, ORIGIN + target, headers)


def post(target, body=b"", content_type=FORM, *headers, method="POST"):
    typed = (("Content-Type", content_type),) if content_type else ()
    return Request(method, ORIGIN + target, typed + headers, body.encode() if isinstance(body, str) else body)


def part(name, value, filename=None, headers=""):
    file = "" if filename is None else f'; filename="{filename}"'
    head = f'Content-Disposition: form-data; name="{name}"{file}\r\n{headers}\r\n'
    return head.encode() + (value.encode() if isinstance(value, str) else value)


def multipart(*parts, boundary=b"----Boundary7"):
    return b"".join(b"--%s\r\n%s\r\n" % (boundary, one) for one in parts) + b"--%s--\r\n" % boundary


def as_query(target, pairs):
    return post(f"{target}?{urlencode(pairs)}")


def as_form(target, pairs):
    return post(target, urlencode(pairs))


def as_multipart(target, pairs):
    return post(target, multipart(*(part(name, value) for name, value in pairs)), MULTIPART)


def as_json(target, pairs):
    members = ", ".join(f"{json.dumps(name)}: {json.dumps(value)}" for name, value in pairs)
    return post(target, f"{{{members}}}", JSON)


BODY_ENCODINGS = (as_form, as_multipart, as_json)
ENCODINGS = (as_query, *BODY_ENCODINGS)


def rule(text, fields=None, **options):
    """A rule whose fields may be plain strings."""
    if isinstance(fields, dict):
        fields = {name: Matcher((want,)) if isinstance(want, str) else want for name, want in fields.items()}
    return Rule.parse(text, fields, **options)


def site(pattern=ORIGIN, access="write", addresses=(), **lists):
    """A site whose rules and paths may be plain strings."""
    parsed = {
        key: tuple(
            (PathPattern.parse if key in ("paths", "graphql", "websockets") else Rule.parse)(entry)
            if isinstance(entry, str)
            else entry
            for entry in entries
        )
        for key, entries in lists.items()
    }
    return Site(SitePattern.parse(pattern), Access(access), addresses=tuple(addresses), **parsed)


def portal(access="write", **lists):
    return Policy((site(ORIGIN, access, **lists),))
