"""Imports mitmproxy once and forks a gate for each run, at a tenth of the cost of a new process.

Its standard input is a socket. The host sends a gate's sockets there, and it exits when the host does.
"""

import gc
import os
import pickle
import signal
import socket
import sys
import traceback
from typing import NoReturn

from proxy_addons.engine.loading import leave_out_unused


def main() -> None:
    gc.disable()  # Loading makes no garbage worth the search.
    leave_out_unused()
    from proxy_addons import gate

    gate.prepare()
    gc.freeze()  # So that collections in a gate don't copy the pages that all gates share.
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=sys.stdin.fileno()) as host:
        while descriptors := socket.recv_fds(host, 1, 1 + len(gate.Sockets._fields))[1]:
            if sys.platform == "darwin":
                host.send(b"+")  # The host may now close its copies.
            if os.fork() == 0:
                host.close()
                _become_gate(*descriptors)
            for descriptor in descriptors:
                os.close(descriptor)


def _become_gate(config_descriptor: int, *descriptors: int) -> NoReturn:
    from proxy_addons import gate

    try:
        # Pickle is safe in this direction only: the host is trusted, and the gate answers in JSON.
        with open(config_descriptor, "rb") as file:
            config = pickle.load(file)
        gate.run(config, gate.Sockets(*(socket.socket(fileno=descriptor) for descriptor in descriptors)))
    except Exception:
        traceback.print_exc()
    os._exit(1)


if __name__ == "__main__":
    main()
