"""What mitmproxy's hooks don't tell about a request, and what the addons ask of its exchange."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

from mitmproxy import http

from proxy_addons.company_proxy import CompanyProxy


@dataclass
class Progress:
    page_gave_up: asyncio.Event = field(default_factory=asyncio.Event)
    was_sent: bool = False
    awaits_answer: bool = False  # While set, the request outlives the page's interest in it.
    received: int = 0  # Bytes of the response's body, or of a WebSocket's unfinished message.
    proxy: CompanyProxy | None = None
    is_tunnelled: bool = False
    mask: Callable[[bytes], bytes] = bytes  # For a WebSocket's pings, and the reason it closes with.


def progress(flow: http.HTTPFlow) -> Progress:
    if "cordon" not in flow.metadata:
        flow.metadata["cordon"] = Progress()
    return cast(Progress, flow.metadata["cordon"])
