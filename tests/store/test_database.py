import socket
import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from orchestrator.errors import SetupError
from orchestrator.settings import load_settings
from orchestrator.store import Store
from orchestrator.store.database import open_database
from orchestrator.store.tables import metadata


def test_the_migrations_build_the_tables_that_the_code_uses(database):
    engine = open_database(database)
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    engine.dispose()


def test_a_newer_schema_is_refused(database):
    engine = open_database(database)
    with engine.begin() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    engine.dispose()
    with pytest.raises(SetupError, match=r"schema 9999.*Upgrade Cordon"):
        Store.open(database)


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_sqlite_is_private_and_durable(database):
    engine = open_database(database)
    with engine.connect() as connection:
        assert connection.scalar(sa.text("PRAGMA journal_mode")) == "wal"
        assert connection.scalar(sa.text("PRAGMA synchronous")) == 2
        assert {path.stat().st_mode & 0o777 for path in database.home.iterdir()} == {0o600}
    engine.dispose()


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_current_schema_needs_no_alembic(store, database):
    code = f"""
import sys
from orchestrator.settings import load_settings
from orchestrator.store import Store
Store.open(load_settings(home={str(database.home)!r}, database_url=None))
print("alembic" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_damaged_file_is_left_alone(tmp_path):
    (tmp_path / "cordon.db").write_text("notes " * 100)
    with pytest.raises(SetupError, match="not a database"):
        Store.open(load_settings(home=tmp_path, database_url=None))
    assert (tmp_path / "cordon.db").read_text() == "notes " * 100


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://me:hunter@127.0.0.1:{port}/cordon", "Can't open the database 127.0.0.1/cordon"),
        ("postgresql://me:a@hunter@127.0.0.1:{port}/cordon", "%40"),
        ("mysql://me:hunter@127.0.0.1:{port}/cordon", "must look like"),
        ("hunter", "must look like"),
        ("sqlite://", "must look like"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(tmp_path, url, message):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = url.format(port=not_listening.getsockname()[1])
        with pytest.raises(SetupError, match=message) as caught:
            Store.open(load_settings(home=tmp_path, database_url=url))
    assert "hunter" not in str(caught.value)
