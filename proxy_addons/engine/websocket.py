"""A WebSocket's frames that mitmproxy shows to no hook, and its compression, which it does not bound."""

from dataclasses import replace

from mitmproxy.proxy import events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import websocket
from wsproto.events import CloseConnection, Event, Ping, Pong

from proxy_addons.engine.progress import progress

EXTENSIONS = "sec-websocket-extensions"  # None is offered to a site.
_LONGEST_PING = 125


class WebSocket(websocket.WebsocketLayer):
    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        assert self.flow.response
        self.flow.response.headers.pop(EXTENSIONS, None)
        yield from self.start(event)  # It takes this method's place.
        send = self.client_ws.send2
        self.client_ws.send2 = lambda event: send(self._masked(event))  # type: ignore[method-assign]

    def _masked(self, event: Event) -> Event:
        mask = progress(self.flow).mask
        if isinstance(event, Ping | Pong):
            return replace(event, payload=mask(bytes(event.payload))[:_LONGEST_PING])
        if isinstance(event, CloseConnection) and event.reason:
            return replace(event, reason=mask(event.reason.encode()).decode(errors="replace"))
        return event
