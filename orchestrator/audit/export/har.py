"""Exchanges as an HTTP Archive, version 1.2. The record has no headers, cookies or bodies to put in it."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import parse_qsl, urlencode

import orjson

from orchestrator.audit.exchanges import Exchange
from orchestrator.audit.export.common import particulars, without_gaps
from orchestrator.audit.log import product_version
from proxy_addons.policy.urls import DEFAULT_PORTS

_UNKNOWN = -1
_NOT_RECORDED = {"httpVersion": "", "cookies": [], "headers": [], "headersSize": _UNKNOWN}


def as_har(exchanges: Iterable[Exchange]) -> Iterator[bytes]:
    creator = orjson.dumps({"name": "Cordon", "version": product_version()})
    yield b'{"log":{"version":"1.2","creator":' + creator + b',"entries":['
    # A refused `file:` address, or one too broken to parse, was never an HTTP request.
    for number, exchange in enumerate(each for each in exchanges if each.parts.scheme in DEFAULT_PORTS):
        yield (b",\n" if number else b"\n") + orjson.dumps(_entry(exchange))
    yield b"\n]}}\n"


def _entry(exchange: Exchange) -> dict[str, Any]:
    took, size, url = exchange.milliseconds or 0, exchange.response_size, exchange.parts
    request = {
        **_NOT_RECORDED,
        "method": exchange.method,
        "url": url.href,
        "queryString": _pairs(parse_qsl(url.query, keep_blank_values=True)),
        "bodySize": exchange.request_size,
    }
    if exchange.fields and exchange.request_size:
        text = urlencode([(name, value) for name, value in exchange.fields])
        comment = "The redacted fields of the query and the body, whatever their encoding was."
        request["postData"] = {
            "mimeType": "application/x-www-form-urlencoded",
            "text": text,
            "comment": comment,
        }
    response = {
        **_NOT_RECORDED,
        "status": exchange.status or 0,  # As browsers write a request that got no answer.
        "statusText": "",
        "content": {"size": size or 0, "mimeType": exchange.content_type or ""},
        "redirectURL": "",
        "bodySize": _UNKNOWN if size is None else size,
    }
    return {
        "startedDateTime": exchange.time,
        "time": took,
        "request": request,
        "response": response,
        "cache": {},
        "timings": {"send": 0, "wait": took, "receive": 0},
        "comment": f"{exchange.outcome}: {exchange.error or exchange.reason}",
        **without_gaps({"serverIPAddress": exchange.address, "_cordon": particulars(exchange)}),
    }


def _pairs(pairs: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs]
