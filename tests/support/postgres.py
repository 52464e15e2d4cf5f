"""A real Postgres that listens on a private socket, and can be restarted, killed or frozen."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest
from tenacity import retry, stop_after_delay, wait_fixed


class Postgres:
    def __init__(self, programs, folder):
        self._programs = programs
        self._folder = folder
        user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.
        if user:
            shutil.chown(folder, user)
        self._quietly = {
            "user": user,
            "cwd": folder,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        options = ["--no-sync", "--no-locale", "--encoding=UTF8", "--auth=trust", "--username=postgres"]
        subprocess.run([programs / "initdb", "-D", "data", *options], check=True, **self._quietly)

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-F", "-h", "", "-k", self._folder]
        self._server = subprocess.Popen(command, **self._quietly)
        retry(stop=stop_after_delay(60), wait=wait_fixed(0.05))(self._connect)().close()

    def stop(self):
        """Without waiting for any client."""
        self._server.send_signal(signal.SIGINT)
        self._server.wait()

    def send_signal(self, number):
        """To each of its processes."""
        server = psutil.Process(self._server.pid)
        family = [server, *server.children()]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return family

    def kill(self):
        family = self.send_signal(signal.SIGKILL)
        self._server.wait()
        psutil.wait_procs(family, timeout=10)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgres://postgres@/{name}?host={self._folder}"

    def _connect(self):
        return psycopg.connect(host=self._folder, user="postgres", autocommit=True)


def _initdb():
    return shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)


@contextmanager
def running_postgres():
    assert _initdb(), "Postgres is not installed"
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        server = Postgres(Path(_initdb()).resolve().parent, folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    if not _initdb():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Postgres is not installed")
    with running_postgres() as server:
        yield server
