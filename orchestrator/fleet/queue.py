"""The queues, which are DBOS's. No other module knows DBOS.

It hands out each piece of work at least once, so it is the ledger that decides what may run again.
A process can have one `Queues` open at a time.
"""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Collection, Coroutine, Iterable
from dataclasses import asdict
from datetime import datetime
from itertools import batched
from typing import Any, NamedTuple

import sqlalchemy as sa
import tenacity
from dbos import DBOS, DBOSClient, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowStatus
from dbos import error as dbos_errors

from orchestrator.errors import SetupError
from orchestrator.fleet.work import WORK_FORMAT, Result, Work
from orchestrator.store.database import cause_of, create_engine, describe, is_outage

_APPLICATION = "cordon"
_WORKFLOW = "work"
_POLL = 0.25  # Seconds
_OUTCOME_WRITTEN = 0.03  # Seconds after which DBOS has, as a rule, counted finished work as finished.
_LISTENER_SLEEP = 0.05  # Seconds. Closing waits for this sleep, in a thread of DBOS's that has nothing to do.
_MOST_TAKEOVERS = 5  # Work that has outlived this many workers may be what kills them.
_AT_ONCE = 500
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_FOR_EVER = 10**9  # Seconds
# What DBOS says of work that was withdrawn just as a worker took it.
_WITHDRAWN = (dbos_errors.DBOSAwaitedWorkflowCancelledError, dbos_errors.DBOSNonExistentWorkflowError)


class Queued(NamedTuple):
    work: Work
    lane: str
    place: int = 1  # The lowest of a lane goes first, and then the oldest.


class _IntoOurLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        if not isinstance(error, _WITHDRAWN):
            detail = cause_of(error) if isinstance(error, Exception) else ""
            logging.getLogger("cordon").error(
                "The queue: %s %s", record.getMessage().partition("\n")[0], detail
            )


async def once_reachable[T](call: Callable[[], T]) -> T:
    """A call to the store or the queue, off the loop, made again for as long as the database is away."""
    is_away = tenacity.retry_if_exception(
        lambda error: is_outage(error) or isinstance(error, dbos_errors.DBOSQueryTimeoutError)
    )
    return await tenacity.AsyncRetrying(retry=is_away, wait=tenacity.wait_fixed(1))(asyncio.to_thread, call)


class Queues:
    """All but `open` and `close` block, and are for threads."""

    def __init__(self, store_url: sa.URL) -> None:
        # In SQLite a file of its own, so that the ledger's commits never wait for the queue's.
        is_file = store_url.drivername == "sqlite"
        self._url = store_url.set(database=f"{store_url.database}.queue") if is_file else store_url
        self._in_hand: set[str] = set()
        self._seemed_dropped: set[str] = set()

    async def open(
        self,
        worker: str,
        do: Callable[[Work], Coroutine[Any, Any, Result]],
        queue: str,
        *,
        only: bool,
        per_worker: int,
        per_lane: int,
    ) -> None:
        """From here on `do` is called on this loop, with work from `queue` and, unless `only`, any other.

        A full lane holds up no other, so that a slow site leaves the workers free for the rest.
        """

        self._worker = worker

        async def workflow(fields: dict[str, Any]) -> Result:
            work = Work(**fields)
            self._in_hand.add(work.id)
            try:
                return await do(work)
            finally:
                self._in_hand.discard(work.id)
                asyncio.get_running_loop().call_later(_OUTCOME_WRITTEN, self._wake, work.scope)

        try:
            self._engine = create_engine(self._url, is_durable=False)
            serializer = DBOSPortableJSONSerializer()  # The default is pickle.
            config: DBOSConfig = {
                "name": _APPLICATION,
                "system_database_engine": self._engine,
                "application_version": WORK_FORMAT,
                "executor_id": worker,
                "serializer": serializer,
                "use_listen_notify": False,
                "notification_listener_polling_interval_sec": _LISTENER_SLEEP,
                "log_level": "ERROR",
            }
            DBOS(config=config)
            DBOS.logger.handlers = [_IntoOurLog()]
            DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=_MOST_TAKEOVERS)(workflow)
            if only:
                DBOS.listen_queues([queue])
            # DBOS looks for new queues as it launches and then once a second, so the queue comes first.
            await asyncio.to_thread(DBOS.migrate, self._engine.url.render_as_string(hide_password=False))
            self._client = DBOSClient(
                system_database_engine=self._engine, serializer=serializer, application_name=_APPLICATION
            )
            await self._client.register_queue_async(
                queue,
                worker_concurrency=per_worker,
                partition_concurrency=per_lane,
                polling_interval_sec=_POLL,
            )
            DBOS.launch()
        except (sa.exc.SQLAlchemyError, dbos_errors.DBOSException, OSError) as error:
            DBOS.destroy(destroy_registry=True)
            raise SetupError(
                f"Can't open the queue of {describe(self._url)}: {cause_of(error)}. "
                "Check that this user may create files beside it or, in Postgres, the schema `dbos`."
            ) from None

    async def close(self, *, drain: bool) -> None:
        """Takes no more work. With `drain`, waits for what it has taken."""
        wait = _FOR_EVER if drain else 0
        await asyncio.to_thread(DBOS.destroy, destroy_registry=True, workflow_completion_timeout_sec=wait)
        self._engine.dispose()

    def add(self, entries: Iterable[Queued]) -> None:
        """Work whose id is known already is left out."""
        for some in batched(entries, _AT_ONCE):
            with self._engine.begin() as db:
                for work, lane, place in some:
                    options: EnqueueOptions = {
                        "workflow_name": _WORKFLOW,
                        "workflow_id": work.id,
                        "app_version": WORK_FORMAT,
                        "queue_name": work.scope,
                        "queue_partition_key": lane,
                        "priority": place,
                    }
                    self._client.enqueue_in_transaction(db, options, asdict(work))
            for queue in {entry.work.scope for entry in some}:
                self._wake(queue)

    def _wake(self, queue: str) -> None:
        with contextlib.suppress(Exception):  # It has closed meanwhile.
            DBOS.wake_queue(queue)

    def results(self, queue: str) -> dict[str, Result | None]:
        """Some of the work that has ended. It has no result if it was withdrawn, or outlived its workers."""
        ended = DBOS.list_workflows(queue_name=queue, status=_ENDED, limit=_AT_ONCE, load_input=False)
        return {one.workflow_id: one.output for one in ended}

    def forget(self, works: Collection[str]) -> None:
        if works:
            DBOS.delete_workflows(list(works))

    def withdraw_waiting(self, queue: str) -> None:
        while waiting := self._ids(queue_name=queue, status="ENQUEUED"):
            DBOS.cancel_workflows(waiting)

    def remove(self, queue: str) -> None:
        DBOS.delete_queue(queue)

    def take_over_from(self, worker: str) -> int:
        """Queues again what that worker had taken, and returns how much that was."""
        return len(DBOS.recover_workflows([worker]))

    def requeue_dropped(self) -> None:
        """DBOS leaves work as taken for good if it could not record how that ended, as on a full disk.

        Such work is queued again by the second call that finds it.
        """
        dropped = set(self._ids(status="PENDING", executor_id=self._worker)) - self._in_hand
        if still := dropped & self._seemed_dropped:
            DBOS.resume_workflows(list(still))
        self._seemed_dropped = dropped - still

    def holds_another_format(self) -> bool:
        """Whether work waits that only another version of Cordon will take."""
        waiting = self._list(status="ENQUEUED", sort_desc=True)
        return any(one.app_version != WORK_FORMAT for one in waiting)

    def forget_ended(self, before: datetime) -> None:
        while old := self._ids(status=_ENDED, completed_before=before.isoformat()):
            self.forget(old)

    def _ids(self, **conditions: Any) -> list[str]:
        return [one.workflow_id for one in self._list(**conditions)]

    def _list(self, **conditions: Any) -> list[WorkflowStatus]:
        return DBOS.list_workflows(**conditions, limit=_AT_ONCE, load_input=False, load_output=False)
