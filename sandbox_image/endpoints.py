"""The container's ends of the wire's streams: a socket, Chromium's pipes, or a file."""

import mmap
import os
import socket

from sandbox_image.framing import DOWNLOAD_FOLDER, MAX_FRAME

UPLOAD_FOLDER = "/tmp/uploads"


class Endpoint:
    """`read` gives `b""` at the end; `read` and `write` raise `BlockingIOError` to be tried later."""

    read_fd: int | None = None
    write_fd: int | None = None

    def read(self) -> bytes:
        raise NotImplementedError

    def write(self, data: bytearray) -> int:
        raise NotImplementedError

    def end_writing(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


class Connection(Endpoint):
    def __init__(self, sock: socket.socket) -> None:
        sock.setblocking(False)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = sock
        self.read_fd = self.write_fd = sock.fileno()

    def read(self) -> bytes:
        return self._socket.recv(MAX_FRAME)

    def write(self, data: bytearray) -> int:
        return self._socket.send(data)

    def end_writing(self) -> None:
        self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self._socket.close()


class DevTools(Endpoint):
    """Chromium's pipes. The container is of no use once either side lets go of them."""

    read_fd: int
    write_fd: int

    def __init__(self, read_fd: int, write_fd: int) -> None:
        self.read_fd, self.write_fd = read_fd, write_fd
        os.set_blocking(read_fd, False)
        os.set_blocking(write_fd, False)

    def read(self) -> bytes:
        if data := os.read(self.read_fd, MAX_FRAME):
            return data
        raise SystemExit

    def write(self, data: bytearray) -> int:
        return os.write(self.write_fd, data)

    def end_writing(self) -> None:
        raise SystemExit

    def close(self) -> None:
        raise SystemExit


class Download(Endpoint):
    """Follows a file while Chromium writes it, and frees what was sent: the disk here is memory."""

    def __init__(self, guid: str) -> None:
        self._paths = (f"{DOWNLOAD_FOLDER}/{guid}.crdownload", f"{DOWNLOAD_FOLDER}/{guid}")
        self._fd: int | None = None
        self._sent = 0
        self._freed = 0
        self._complete = False

    @property
    def backlog(self) -> int:
        return 0 if self._fd is None else os.fstat(self._fd).st_size - self._sent

    def read(self) -> bytes:
        fd = self._open()
        if self.backlog < 0:
            raise OSError("Chromium restarted the download")
        data = os.pread(fd, MAX_FRAME, self._sent)
        if not data and not self._complete:
            raise BlockingIOError
        self._sent += len(data)
        if size := (self._sent - self._freed) // mmap.PAGESIZE * mmap.PAGESIZE:
            with mmap.mmap(fd, size, offset=self._freed) as pages:
                pages.madvise(mmap.MADV_REMOVE)
            self._freed += size
        return data

    def end_writing(self) -> None:
        self._complete = True

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)

    def _open(self) -> int:
        for path in self._paths:
            if self._fd is None:
                try:
                    # Chromium first holds the name with an empty file, which it then replaces.
                    if self._complete or os.stat(path).st_size:
                        self._fd = os.open(path, os.O_RDWR)
                except FileNotFoundError:
                    continue
        if self._fd is None:
            raise FileNotFoundError if self._complete else BlockingIOError
        return self._fd


class Upload(Endpoint):
    """Stores a file under its own name, and answers with its path."""

    def __init__(self, name: str, number: int) -> None:
        os.makedirs(f"{UPLOAD_FOLDER}/{number}")
        self._answer = os.fsencode(f"{UPLOAD_FOLDER}/{number}/{name}")
        self._fd = os.open(self._answer, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        self._complete = False

    def read(self) -> bytes:
        if not self._complete:
            raise BlockingIOError
        answer, self._answer = self._answer, b""
        return answer

    def write(self, data: bytearray) -> int:
        return os.write(self._fd, data)

    def end_writing(self) -> None:
        self._complete = True

    def close(self) -> None:
        os.close(self._fd)
