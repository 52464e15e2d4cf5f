"""Opens the database and brings its schema up to date."""

import json
import sqlite3
import threading
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from orchestrator.errors import SetupError
from orchestrator.settings import Settings
from orchestrator.store.tables import SCHEMA_VERSION
from orchestrator.text import printable

_BUSY_SECONDS = 30
_CONNECT_SECONDS = 10

_create_engine = partial(
    sa.create_engine, json_serializer=partial(json.dumps, default=str), hide_parameters=True
)
_alembic_lock = threading.Lock()  # Alembic keeps the migration under way in a global.


def open_database(settings: Settings) -> sa.Engine:
    url = _url(settings)
    try:
        return _open_sqlite(url) if url.drivername == "sqlite" else _open_postgres(url)
    except (sa.exc.SQLAlchemyError, OSError) as error:
        remedy = (
            "Check CORDON_DATABASE_URL, and that the database is up."
            if settings.database_url
            else "Check its permissions and the disk's free space. If it is damaged, restore a backup."
        )
        raise SetupError(f"Can't open the database {describe(url)}: {cause_of(error)}. {remedy}") from None


def upsert(db: sa.Connection, table: sa.Table, **row: object) -> None:
    """Adds the row, or sets these columns of the one that has its primary key."""
    insert = import_module(f"sqlalchemy.dialects.{db.dialect.name}").insert
    db.execute(insert(table).values(row).on_conflict_do_update(index_elements=table.primary_key, set_=row))


def take_turns(db: sa.Connection, name: bytes) -> None:
    """Holds up every other transaction that gives this name. In SQLite they all take turns anyway."""
    if db.dialect.name == "postgresql":
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(int.from_bytes(name))))


def describe(url: sa.URL) -> str:
    """Where the database is, without its password."""
    return str(url.database) if url.drivername == "sqlite" else f"{url.host or 'localhost'}/{url.database}"


def cause_of(error: Exception) -> str:
    return printable(str(getattr(error, "orig", error)).strip().partition("\n")[0].rstrip("."))


def _url(settings: Settings) -> sa.URL:
    if not settings.database_url:
        return sa.URL.create("sqlite", database=str(settings.ensure_home() / "cordon.db"))
    with suppress(sa.exc.ArgumentError, ValueError):
        url = sa.make_url(settings.database_url.strip())
        # A second @ is part of the password, which an error would otherwise show as the host.
        if url.get_backend_name() in {"postgres", "postgresql"} and "@" not in (url.host or ""):
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite" and url.database not in {None, "", ":memory:"}:
            return url.set(drivername="sqlite")
    raise SetupError(
        "CORDON_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE (with %40 for an @ "
        "in the password) or sqlite:////path/to/cordon.db. Unset it to keep the database in CORDON_HOME."
    )


def _open_sqlite(url: sa.URL) -> sa.Engine:
    engine = _create_engine(url, connect_args={"timeout": _BUSY_SECONDS})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # `begin`, below, starts the transactions.
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # A transaction that starts as a reader fails at once, without waiting, if another writes first.
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    # The switch to WAL does not wait for a busy database either, so first opens take turns.
    with FileLock(f"{url.database}.lock", timeout=_BUSY_SECONDS, mode=0o600):
        with suppress(FileExistsError):
            Path(str(url.database)).touch(mode=0o600, exist_ok=False)
        with engine.begin() as connection:
            _upgrade(connection)
    return engine


def postgres_engine(url: sa.URL) -> sa.Engine:
    return _create_engine(url, pool_pre_ping=True, connect_args={"connect_timeout": _CONNECT_SECONDS})


def _open_postgres(url: sa.URL) -> sa.Engine:
    engine = postgres_engine(url)
    with engine.begin() as connection:
        take_turns(connection, b"cordon")
        _upgrade(connection)
    return engine


def _upgrade(connection: sa.Connection) -> None:
    version = ""
    if sa.inspect(connection).has_table("alembic_version"):
        version = connection.scalar(sa.text("SELECT version_num FROM alembic_version")) or ""
    if version > SCHEMA_VERSION:
        raise SetupError(
            f"The database {describe(connection.engine.url)} has schema {printable(version)}, and this "
            f"Cordon knows {SCHEMA_VERSION}. Upgrade Cordon, or give it a database of its own."
        )
    if version < SCHEMA_VERSION:
        with _alembic_lock:
            from alembic import command, config

            alembic = config.Config(attributes={"connection": connection})
            alembic.set_main_option("script_location", "orchestrator.store:migrations")
            command.upgrade(alembic, SCHEMA_VERSION)
