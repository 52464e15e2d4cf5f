"""Runs in the sidecar's container: `python -c THIS PORT BROWSER FLAG...`

Chromium offers DevTools on loopback only, so this does what `socat` does in such images.
"""

import contextlib
import socket
import subprocess
import sys
import threading


def _copy(source: socket.socket, sink: socket.socket) -> None:
    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    port = int(sys.argv[1])
    log = subprocess.Popen(
        [*sys.argv[2:], f"--remote-debugging-port={port + 1}"], stderr=subprocess.PIPE
    ).stderr
    assert log
    next(line for line in log if b"DevTools listening" in line)
    threading.Thread(target=log.read).start()
    with socket.create_server(("", port)) as server:
        while True:
            ends = server.accept()[0], socket.create_connection(("127.0.0.1", port + 1))
            for pair in (ends, ends[::-1]):
                threading.Thread(target=_copy, args=pair).start()
