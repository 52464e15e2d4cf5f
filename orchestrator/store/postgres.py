"""Connections to Postgres that wait for a restart, and for nothing without end."""

from typing import Any

import psycopg
import sqlalchemy as sa
import tenacity
from psycopg.abc import PQGen


def set_up(engine: sa.Engine, patience: float) -> None:
    class Connection(psycopg.Connection[Any]):
        """libpq has no limit on an answer, and the kernel of a frozen server still answers keep-alives."""

        def wait[T](self, gen: PQGen[T], interval: float = 0.1, timeout: float | None = None) -> T:
            try:
                return super().wait(gen, interval, timeout or patience)
            except psycopg.errors._WaitTimeout:
                self.close()
                raise psycopg.OperationalError(f"no answer within {patience:g} s") from None

    @sa.event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, args: list[Any], options: dict[str, Any]) -> Connection:
        connection = Connection.connect(*args, **{"connect_timeout": int(patience / 2), **options})
        # A worker that freezes in a transaction must lose its locks before the others lose patience.
        connection.execute(
            "SELECT set_config('idle_in_transaction_session_timeout', %s, false),"
            " set_config('synchronous_commit', 'on', false)",
            [f"{patience * 750:.0f}ms"],
        )
        connection.commit()
        return connection


def connect_patiently(engine: sa.Engine, patience: float) -> sa.Connection:
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(sa.exc.OperationalError),
        stop=tenacity.stop_after_delay(patience),
        wait=tenacity.wait_fixed(0.25),
        reraise=True,
    )
    return retrying(engine.connect)
