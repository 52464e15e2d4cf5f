"""Each test of the store runs on SQLite, and on a real Postgres that listens on a private socket."""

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

from orchestrator.settings import load_settings
from orchestrator.store import Store


@pytest.fixture(scope="session")
def postgres():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Postgres is not installed")
    programs = Path(initdb).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        if user:
            shutil.chown(folder, user)
        quietly = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        options = ["--no-sync", "--no-locale", "--encoding=UTF8", "--auth=trust", "--username=postgres"]
        subprocess.run([programs / "initdb", "-D", "data", *options], check=True, **quietly)
        server = subprocess.Popen(
            [programs / "postgres", "-D", "data", "-F", "-h", "", "-k", folder], **quietly
        )
        try:
            connect = retry(stop=stop_after_delay(60), wait=wait_fixed(0.05))(psycopg.connect)
            with connect(host=folder, user="postgres", autocommit=True) as connection:
                yield connection
        finally:
            server.send_signal(signal.SIGINT)
            server.wait()


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """Settings that name an empty database."""
    if request.param == "sqlite":
        return load_settings(home=tmp_path, database_url=None)
    server, name = request.getfixturevalue("postgres"), f"test_{uuid.uuid4().hex}"
    server.execute(f"CREATE DATABASE {name}")
    return load_settings(home=tmp_path, database_url=f"postgres://postgres@/{name}?host={server.info.host}")


@pytest.fixture
def store(database):
    store = Store.open(database)
    yield store
    store.close()
