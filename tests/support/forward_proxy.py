"""A company's proxy on loopback. It wants a password, and takes every name for 127.0.0.1."""

import base64
import select
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import quote, urlsplit

PASSWORD = "pr0xy p@ss:word"


class ForwardProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.asked = []  # Request lines, less their version.
        self.port = self.server_address[1]

    def url(self, password=PASSWORD):
        return f"http://me:{quote(password, safe='')}@127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        method, target, _ = self.rfile.readline().decode().split()
        lines = list(iter(self.rfile.readline, b"\r\n"))
        self.server.asked.append(f"{method} {target}")
        leave = b"proxy-authorization: basic " + base64.b64encode(f"me:{PASSWORD}".encode()).lower() + b"\r\n"
        if leave not in map(bytes.lower, lines):
            self.wfile.write(b"HTTP/1.1 407 Who?\r\nProxy-Authenticate: Basic\r\nContent-Length: 0\r\n\r\n")
            return
        if target.endswith("/proxy-error"):
            head = b"HTTP/1.1 502 No\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n"
            self.wfile.write(head + b"".join(lines))
            return
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        with socket.create_connection(("127.0.0.1", url.port)) as site, suppress(OSError):
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                kept = b"".join(
                    line for line in lines if not line.lower().startswith((b"proxy-", b"connection"))
                )
                site.sendall(
                    f"{method} {url.path} HTTP/1.1\r\nConnection: close\r\n".encode() + kept + b"\r\n"
                )
            other, must_say_close = {site: self.connection, self.connection: site}, method != "CONNECT"
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                if source is site and must_say_close:
                    data, must_say_close = data.replace(b"\r\n", b"\r\nConnection: close\r\n", 1), False
                other[source].sendall(data)
