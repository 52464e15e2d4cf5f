"""Whether a run may start now, given what the other runs are doing and have met with. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from orchestrator.errors import Status
from orchestrator.store.batches import Stop
from orchestrator.store.seats import Kind, Situation

THROTTLE_PAUSE = timedelta(seconds=10)  # After a rate limit nothing starts for this long,
THROTTLE_CAUTION = timedelta(seconds=60)  # and then one run at a time.


@dataclass(frozen=True, kw_only=True)
class Login:
    name: str
    seat: str
    version: str  # The subject of its marks. A changed credential starts with none.


@dataclass(frozen=True, kw_only=True)
class Demand:
    seats: Mapping[str, int | None]  # Each subject that the run uses, and how many runs may share it.
    sites: tuple[str, ...] = ()
    logins: tuple[Login, ...] = ()
    cost: float = 0.0  # The job's limit, if it may use the model.


@dataclass(frozen=True)
class Go:
    allowance: float  # US dollars


def decide(demand: Demand, situation: Situation) -> Go | Stop | None:
    """None: not yet."""
    if situation.batch.stop:
        return situation.batch.stop
    for login in demand.logins:
        if rejection := situation.marks.get((login.version, Kind.REJECTED)):
            return Stop(
                Status.FAILED,
                f"Not run, so that the account does not lock: the site rejected the credential "
                f"'{login.name}' in run {rejection.run_id}. Correct it with `cordon vault set {login.name}`.",
            )
    for subject in demand.seats:
        if (room := _room(subject, demand, situation)) is not None and situation.taken[subject] >= room:
            return None
    return _within_the_cap(demand.cost, situation)


def _room(subject: str, demand: Demand, situation: Situation) -> int | None:
    if throttled := situation.marks.get((subject, Kind.THROTTLED)):
        since = situation.now - throttled.at
        if since < THROTTLE_PAUSE + THROTTLE_CAUTION:
            return 0 if since < THROTTLE_PAUSE else 1
    # A wrong password is tried by one run, not by all at once.
    untried = (one.seat for one in demand.logins if (one.version, Kind.ACCEPTED) not in situation.marks)
    return 1 if subject in untried else demand.seats[subject]


def _within_the_cap(limit: float, situation: Situation) -> Go | Stop | None:
    """Each running row has its allowance set aside, so that together they can't pass the cap."""
    batch = situation.batch
    if batch.max_cost is None or not limit:
        return Go(limit)
    left = batch.max_cost - batch.spent - situation.reserved
    if left >= limit:
        return Go(limit)
    if situation.reserved:
        return None
    if left > batch.dearest:  # Else it would likely be cut off half way.
        return Go(left)
    return Stop(
        Status.FAILED,
        f"Not run: the batch has spent ${batch.spent:.2f}, and another row could pass its cap of "
        f"${batch.max_cost:.2f}. Run it again with --resume to go on.",
    )
