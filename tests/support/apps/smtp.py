"""A mail server on loopback that keeps what it is given and delivers nothing."""

import email
import email.policy
import threading
from email.message import EmailMessage
from socketserver import StreamRequestHandler, ThreadingTCPServer


class MailSink(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Delivery)
        self.port: int = self.server_address[1]
        self.messages: list[EmailMessage] = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def parse_message(content: bytes) -> EmailMessage:
    return email.message_from_bytes(content, policy=email.policy.default)


class _Delivery(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 mail.test\r\n")
        for line in self.rfile:
            command = line[:4].upper()
            if command == b"DATA":
                self.wfile.write(b"354 Go on\r\n")
                self.server.messages.append(parse_message(b"".join(self._message_lines())))
            self.wfile.write(b"221 Bye\r\n" if command == b"QUIT" else b"250 OK\r\n")

    def _message_lines(self):
        for line in self.rfile:
            if line == b".\r\n":
                return
            yield line.removeprefix(b".")
