"""A container's standard input and output, as a plain socket that can be handed to the gate.

Once attached, the connection carries only those streams. It gives no access to Docker's API.
"""

import contextlib
import select
import socket
import threading
from typing import Any

import docker

_CHUNK = 256 * 1024  # Larger than a TLS record, so that no decrypted bytes wait unseen by `select`.


def attach(api: docker.APIClient, container: str) -> socket.socket:
    stream: Any = api.attach_socket(container, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
    # The SDK returns a file over a plain socket, a TLS socket or an SSH channel.
    if isinstance(stream, socket.SocketIO):
        with contextlib.closing(stream._response):  # type: ignore[attr-defined]
            return socket.socket(fileno=socket.dup(stream.fileno()))
    ours, theirs = socket.socketpair()
    threading.Thread(target=_pump, args=(stream, ours), name="cordon-wire", daemon=True).start()
    return theirs


def _pump(engine: Any, gate: socket.socket) -> None:
    """One thread for both directions, since a TLS socket can't be shared between two."""
    with contextlib.suppress(OSError), contextlib.closing(engine), gate:
        while True:
            for source in select.select([engine, gate], [], [])[0]:
                if not (data := source.recv(_CHUNK)):
                    return
                (gate if source is engine else engine).sendall(data)
