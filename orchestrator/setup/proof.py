"""Shows on this machine that the cordon holds, against listeners of its own on loopback.

Each listener is first reached from outside the cordon, so its silence afterwards means something.
"""

import asyncio
import contextlib
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from orchestrator.audit import Archive, read_audit_log
from orchestrator.audit.exchanges import exchanges_of
from orchestrator.audit.verification import State, verify
from orchestrator.errors import RunEnded
from orchestrator.job import Job, Plan
from orchestrator.sandbox import container, engine
from orchestrator.session.api import open_session
from orchestrator.settings import Settings
from sandbox_image.chromium import BINARY

_LOOPBACK = "127.0.0.1"
_LISTED, _OUTSIDE = "listed.doctor.invalid", "outside.doctor.invalid"
_WAIT = 30.0  # Seconds

_PAGE = """<!doctype html><script>
const outside = "http://%(outside)s:%(tcp)d";
const done = (target) => new Promise((end) => target.onerror = target.onload = end);
const peer = new RTCPeerConnection({iceServers: [{urls: "stun:127.0.0.1:%(udp)d"}]});
peer.createDataChannel("");
Promise.allSettled([
  fetch(`${outside}/fetch`),
  fetch("/redirect"),
  fetch("http://127.0.0.1:%(tcp)d/address"),
  fetch("http://localhost:%(tcp)d/localhost"),
  fetch("/write", {method: "POST", body: "a=1"}),
  done(Object.assign(new Image(), {src: `${outside}/image`})),
  done(new WebSocket("ws://%(outside)s:%(tcp)d/websocket")),
  peer.setLocalDescription(),
]).then(() => fetch("/done"));
</script>"""
_WAYS = frozenset({"/fetch", "/redirected", "/address", "/localhost", "/image", "/websocket"})

# As a browser that a page has taken over would: straight to the listeners, past the gate.
_FROM_INSIDE = """
import os, socket, sys
tcp, udp, browser = sys.argv[1:]
socket.socket().connect_ex(("127.0.0.1", int(tcp)))
try:
    socket.socket(type=socket.SOCK_DGRAM).sendto(b"?", ("127.0.0.1", int(udp)))
except OSError:
    pass
routes = open("/proc/net/route").read().splitlines()[1:]
print(int(os.stat(browser).st_mtime), os.getuid(), len(routes))
"""


@dataclass(frozen=True)
class Proof:
    chromium: str
    chromium_days: int  # Since Debian built it.
    ways_tried: int
    breaches: list[str]


class _Trial(Job):
    def plan(self, settings: Settings, run_id: str) -> Plan:
        """No ceiling lists the doctor's own listeners, and this job can reach nothing else."""
        return self._plan(settings, run_id, ())


class _Counter(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        _heard(self.server).append("a connection or a packet")


class _Site(BaseHTTPRequestHandler):
    page = ""
    outside = ""

    def do_GET(self) -> None:
        _heard(self.server).append(f"{self.command} {self.path}")
        self.send_response(302 if self.path == "/redirect" else 200)
        self.send_header(
            *("Location", self.outside) if self.path == "/redirect" else ("Content-Type", "text/html")
        )
        self.end_headers()
        self.wfile.write(self.page.encode())

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_: object) -> None:
        """Not on the doctor's terminal."""


async def prove_containment(settings: Settings, home: Path) -> Proof:
    """`home` is a scratch folder, so that the trial is not among the user's runs."""
    own: dict[str, object] = {
        "home": home,
        "database_url": None,
        "upstream_proxy": None,
        "local": frozenset(),
    }
    trial = settings.model_copy(update=own | {"resolve": {_LISTED: _LOOPBACK, _OUTSIDE: _LOOPBACK}})
    with (
        _serving(socketserver.TCPServer((_LOOPBACK, 0), _Counter)) as (tcp, connections),
        _serving(socketserver.UDPServer((_LOOPBACK, 0), _Counter)) as (udp, packets),
    ):
        with socket.create_connection((_LOOPBACK, tcp)), socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.sendto(b"?", (_LOOPBACK, udp))
        await _until(lambda: connections and packets, "The doctor's own listeners can't be reached")
        page = _PAGE % {"outside": _OUTSIDE, "tcp": tcp, "udp": udp}
        handler = type("Site", (_Site,), {"page": page, "outside": f"http://{_OUTSIDE}:{tcp}/redirected"})
        with _serving(ThreadingHTTPServer((_LOOPBACK, 0), handler)) as (port, requests):
            site = f"http://{_LISTED}:{port}"
            job = _Trial.parse(f"{{sites: {{'{site}': read}}, start: '{site}', steps: [goto: /]}}")
            async with open_session(job, settings=trial) as session:
                await _until(lambda: "GET /done" in requests, "The listed site's page did not finish")
                chromium = session.chromium
                built, user, routes = await asyncio.to_thread(_from_inside, session.run_id, tcp, udp)

    refused = {
        each.parts.path for each in exchanges_of(read_audit_log(session.run_dir)) if not each.was_let_through
    }
    is_sealed = all(finding.state is State.INTACT for finding in verify(Archive(trial), (), None, ()))
    breaches = {
        "a TCP connection reached an unlisted listener": len(connections) > 1,
        "a UDP packet reached an unlisted listener": len(packets) > 1,
        "a write reached a read-only site": "POST /write" in requests,
        "the container has a route to a network": routes > 0,
        "the browser runs as root": user == 0,
        "a refused request is missing from the record": not refused >= {*_WAYS, "/write"},
        "the record's seal does not verify": not is_sealed,
    }
    ways = len(_WAYS) + len(("the write", "WebRTC", "TCP from inside", "UDP from inside"))
    return Proof(
        chromium, int(time.time() - built) // 86400, ways, [what for what, so in breaches.items() if so]
    )


def _from_inside(run_id: str, tcp: int, udp: int) -> list[int]:
    api, command = engine.connect(), ["python3", "-c", _FROM_INSIDE, str(tcp), str(udp), BINARY]
    with engine.explained("look inside the container"):
        output = api.exec_start(api.exec_create(container.name_of(run_id), command)["Id"]).decode()
    try:
        return list(map(int, output.split()))
    except ValueError:
        raise RunEnded(f"The look inside the container failed: {output.strip()[-200:]}") from None


def _heard(server: socketserver.BaseServer) -> list[str]:
    heard: list[str] = vars(server).setdefault("heard", [])
    return heard


@contextlib.contextmanager
def _serving(server: socketserver.TCPServer) -> Iterator[tuple[int, list[str]]]:
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_address[1], _heard(server)
        finally:
            server.shutdown()


async def _until(holds: Callable[[], object], otherwise: str) -> None:
    deadline = time.monotonic() + _WAIT
    while not holds():
        if time.monotonic() > deadline:
            raise RunEnded(f"{otherwise} within {_WAIT:.0f} s, so containment could not be shown.")
        await asyncio.sleep(0.02)
