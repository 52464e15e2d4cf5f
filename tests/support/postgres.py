"""A real Postgres that listens on a private socket, and can be restarted."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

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

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgres://postgres@/{name}?host={self._folder}"

    def _connect(self):
        return psycopg.connect(host=self._folder, user="postgres", autocommit=True)


@pytest.fixture(scope="session")
def postgres():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Postgres is not installed")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        server = Postgres(Path(initdb).resolve().parent, folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()
