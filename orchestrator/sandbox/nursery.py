"""The host's handle on the process that gates are forked from."""

import atexit
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from proxy_addons.messages import GateConfig

_PACKAGES = Path(__file__).parents[2]


class Nursery:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sending = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self.stop)

    def start(self) -> None:
        """Returns at once, so that mitmproxy loads while the caller does other work."""
        with self._lock:
            if self._process and self._process.poll() is None:
                return
            self._requests, theirs = socket.socketpair()
            with theirs:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "proxy_addons.nursery"],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    env={
                        "PYTHONPATH": os.pathsep.join([str(_PACKAGES), *filter(None, sys.path[1:])])
                    },  # No keys.
                    start_new_session=True,  # Ctrl-C is for the host, which then ends each gate in order.
                )

    def fork_gate(self, config: "GateConfig", sockets: Sequence[socket.socket]) -> None:
        """The gate gets its own copies of `sockets`."""
        self.start()
        with self._sending, tempfile.TemporaryFile() as file:
            pickle.dump(config, file)
            file.seek(0)
            socket.send_fds(self._requests, [b"+"], [file.fileno(), *(each.fileno() for each in sockets)])
            if sys.platform == "darwin":
                self._requests.recv(1)  # macOS can lose a descriptor that is closed before it has arrived.

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._requests.close()


NURSERY = Nursery()
