"""A worker's heartbeat, and what it does for workers that have stopped. DBOS does neither by itself."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta

from orchestrator.errors import RunEnded, Status
from orchestrator.fleet.queue import Queues
from orchestrator.store import Store
from orchestrator.store.batches import BATCH_PREFIX, Batches, Stop
from orchestrator.store.database import cause_of
from orchestrator.store.roster import Member, Roster
from orchestrator.store.seats import Seats

SILENT_ROUNDS = 6
KEEP_ENDED_WORK = timedelta(days=7)

_log = logging.getLogger("cordon")


class Silence:
    """Counts the rounds in which a worker's sign of life stayed the same.

    No clocks are compared, and time in which the database was down does not count.
    """

    def __init__(self) -> None:
        self._rounds: dict[Member, int] = {}

    def gone(self, members: Iterable[Member]) -> list[Member]:
        self._rounds = {member: self._rounds.get(member, -1) + 1 for member in members}
        return [one for one, rounds in self._rounds.items() if one.is_gone or rounds >= SILENT_ROUNDS]


class Upkeep:
    """On a thread of its own, so that a busy loop is not taken for a dead worker."""

    def __init__(self, worker: str, store: Store, queues: Queues, timeout: float) -> None:
        self._worker = worker
        self._store = store
        self._queues = queues
        self._roster = Roster(store)
        self._silence = Silence()
        self._interval = timeout / SILENT_ROUNDS
        self._stopped = threading.Event()
        self._is_failing = False
        self._next_clearing = datetime.now(UTC)
        self.chores: list[Callable[[], None]] = []
        """Done in each round, while the queues are open."""

    def join(self) -> None:
        """Before the worker takes any work: were it to die, the others must know whose that was."""
        self._roster.join(self._worker)

    def start(self) -> None:
        self.chores += [self._take_over, self._queues.requeue_dropped, self._clear]
        threading.Thread(target=self._keep_up, name="cordon-upkeep", daemon=True).start()

    def leave(self) -> None:
        self._stopped.set()
        with contextlib.suppress(RunEnded):  # The others will notice its silence.
            self._roster.leave(self._worker)

    def _keep_up(self) -> None:
        while not self._stopped.is_set():
            self._round()
            self._stopped.wait(self._interval)

    def _round(self) -> None:
        chores = self.chores
        try:
            self._roster.beat(self._worker)
            for chore in chores:
                chore()
        except Exception as error:
            if not self._is_failing and self.chores is chores:
                _log.warning("The database is out of reach, and work waits for it: %s", cause_of(error))
            self._is_failing = True
        else:
            if self._is_failing:
                _log.warning("The database is back.")
            self._is_failing = False

    def _take_over(self) -> None:
        for member in self._silence.gone(self._roster.members()):
            is_batch = member.id.startswith(BATCH_PREFIX)
            if is_batch:  # Nobody would report its rows. Running the command again finishes them.
                stop = Stop(Status.CANCELLED, "Not run: the batch's own process was lost. Run it again.")
                Batches(self._store).stop(member.id, stop)
            if (taken := self._queues.take_over_from(member.id)) and not is_batch:
                _log.warning("%s is gone. Its unfinished work (%d) is queued again.", member.id, taken)
            if is_batch:
                self._queues.withdraw_waiting(member.id)
                self._queues.remove(member.id)
                Seats(self._store, self._worker).forget(member.id)
            self._roster.strike(member.id)

    def _clear(self) -> None:
        if (now := datetime.now(UTC)) >= self._next_clearing:
            self._queues.forget_ended(now - KEEP_ENDED_WORK)
            self._next_clearing = now + timedelta(hours=1)
