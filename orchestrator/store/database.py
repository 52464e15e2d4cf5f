"""Opens the database, brings its schema up to date, and lends connections to it."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from orchestrator.errors import CordonError, RunEnded, SetupError
from orchestrator.settings import Settings
from orchestrator.store.tables import SCHEMA_VERSION
from orchestrator.text import printable

PATIENCE = 20.0  # Seconds that a call waits for a lock, for an answer or for a restart.
MOST_PARAMETERS = 500  # In one statement

_alembic_lock = threading.Lock()  # Alembic keeps the migration under way in a global.


def open_database(settings: Settings) -> sa.Engine:
    url = _url(settings)
    try:
        engine = create_engine(url)
        _bring_up_to_date(engine)
    except (sa.exc.SQLAlchemyError, OSError) as error:
        remedy = (
            "Check CORDON_DATABASE_URL, and that the database is up."
            if settings.database_url
            else "Check its permissions and the disk's free space. If it is damaged, restore a backup."
        )
        raise SetupError(f"Can't open the database {describe(url)}: {cause_of(error)}. {remedy}") from None
    return engine


def create_engine(url: sa.URL, *, is_durable: bool = True) -> sa.Engine:
    """Unless it `is_durable`, a power cut may take back SQLite's last commits."""
    create = partial(
        sa.create_engine, url, json_serializer=partial(json.dumps, default=str), hide_parameters=True
    )
    if url.drivername != "sqlite":
        from orchestrator.store import postgres

        postgres.set_up(engine := create(pool_pre_ping=True, isolation_level="READ COMMITTED"), PATIENCE)
        return engine

    engine = create(connect_args={"timeout": PATIENCE, "isolation_level": "IMMEDIATE"})
    # On macOS, a plain fsync leaves the data in the drive's cache.
    syncing = "synchronous=FULL; PRAGMA fullfsync=ON" if is_durable else "synchronous=NORMAL"
    sa.event.listen(
        engine, "connect", lambda db, _: db.executescript(f"PRAGMA foreign_keys=ON; PRAGMA {syncing}")
    )
    # The switch to WAL does not wait for a busy database, so first opens take turns.
    with FileLock(f"{url.database}.lock", timeout=PATIENCE, mode=0o600):
        with suppress(FileExistsError):
            Path(str(url.database)).touch(mode=0o600, exist_ok=False)
        with engine.connect() as db:
            db.exec_driver_sql("PRAGMA journal_mode=WAL")
    return engine


@contextmanager
def connection(engine: sa.Engine, failure: type[CordonError]) -> Iterator[sa.Connection]:
    """Each statement sees what is committed by then, and waits for no writer.

    A run, whose `failure` is `RunEnded`, waits out a restart of the database. A person is told at once.
    """
    try:
        if failure is RunEnded and engine.name == "postgresql":
            from orchestrator.store.postgres import connect_patiently

            db = connect_patiently(engine, PATIENCE)
        else:
            db = engine.connect()
        with db:
            yield db
    except (sa.exc.SQLAlchemyError, OSError) as error:
        raise failure(
            f"The database {describe(engine.url)} failed: {cause_of(error)}. "
            "Check that it can be reached and written to, and the disk's free space."
        ) from error


@contextmanager
def writing(db: sa.Connection) -> Iterator[sa.Connection]:
    with db.begin():
        if db.dialect.name == "sqlite":
            # A transaction that starts as a reader fails at once, without waiting, if another writes first.
            db.exec_driver_sql("BEGIN IMMEDIATE")
        yield db


def was_cut_off(error: BaseException) -> bool:
    """If so, the transaction may have been committed all the same."""
    cause = error.__cause__ if isinstance(error, CordonError) else error
    return isinstance(cause, sa.exc.DBAPIError) and cause.connection_invalidated


def is_outage(error: BaseException) -> bool:
    """Whether the database is down, locked or full, so that the same call may work later."""
    cause = error.__cause__ if isinstance(error, CordonError) else error
    return isinstance(cause, sa.exc.OperationalError | sa.exc.TimeoutError) or was_cut_off(error)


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


def _bring_up_to_date(engine: sa.Engine) -> None:
    with engine.connect() as db:
        version = _version(db)
    if version > SCHEMA_VERSION:
        raise SetupError(
            f"The database {describe(engine.url)} has schema {printable(version)}, and this "
            f"Cordon knows {SCHEMA_VERSION}. Upgrade Cordon, or give it a database of its own."
        )
    if version < SCHEMA_VERSION:
        with _alembic_lock:
            from alembic import command, config

            with engine.connect() as db, writing(db):
                take_turns(db, b"cordon")
                alembic = config.Config(attributes={"connection": db})
                alembic.set_main_option("script_location", "orchestrator.store:migrations")
                command.upgrade(alembic, SCHEMA_VERSION)


def _version(db: sa.Connection) -> str:
    if not sa.inspect(db).has_table("alembic_version"):
        return ""
    return db.scalar(sa.text("SELECT version_num FROM alembic_version")) or ""
