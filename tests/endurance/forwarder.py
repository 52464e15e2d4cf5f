"""A socket in front of Docker's, so that one run's way to the engine can be cut or stalled."""

import select
import socket
import threading
from contextlib import suppress

from orchestrator.sandbox import engine


class Forwarder:
    def __init__(self, path):
        self.address = f"unix://{path}"
        self.on_attach = lambda: None
        self._engine = engine.connect()._custom_adapter.socket_path
        self._listener = socket.create_server(str(path), family=socket.AF_UNIX)
        self._clients = set()
        self._is_cut = False
        self._is_flowing = threading.Event()
        self._is_flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._is_cut = True
        for client in list(self._clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def stall(self):
        self._is_flowing.clear()

    def mend(self):
        self._is_cut = False
        self._is_flowing.set()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._forward, args=self._listener.accept()[:1], daemon=True).start()

    def _forward(self, client):
        self._clients.add(client)
        with suppress(OSError), client, socket.socket(socket.AF_UNIX) as docker:
            docker.connect(self._engine)
            while not self._is_cut:
                source = select.select([client, docker], [], [])[0][0]
                data = source.recv(65536)
                if data.startswith(b"POST ") and b"/attach?" in data:
                    self.on_attach()
                self._is_flowing.wait()
                if not data or self._is_cut:
                    break
                (docker if source is client else client).sendall(data)
        self._clients.discard(client)
