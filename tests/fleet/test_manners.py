from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.errors import Status
from orchestrator.fleet.manners import Demand, Go, Login, decide
from orchestrator.fleet.upkeep import SILENT_ROUNDS, Silence
from orchestrator.store.batches import BatchState, Stop
from orchestrator.store.roster import Member
from orchestrator.store.seats import Kind, Mark, Situation

NOW = datetime(2027, 1, 4, tzinfo=UTC)
DEMAND = Demand(seats={"site": 3, "login": 2}, logins=(Login(name="supplier", seat="login", version="v2"),))
ACCEPTED = {("v2", Kind.ACCEPTED): Mark("run-1", NOW)}


def verdict(marks=ACCEPTED, **taken):
    return decide(DEMAND, Situation(now=NOW, marks=marks, taken=Counter(taken)))


def test_each_site_and_credential_has_its_own_limit():
    assert verdict(site=2, login=1, elsewhere=9) == Go(0)
    assert verdict(site=3) is None
    assert verdict(login=2) is None


def test_a_password_is_first_tried_by_one_run():
    assert verdict({}) == Go(0)
    assert verdict({}, login=1) is None


def test_a_rejection_stops_that_version_of_the_credential():
    stop = verdict(ACCEPTED | {("v2", Kind.REJECTED): Mark("run-7", NOW)})
    assert stop.status is Status.FAILED
    assert "'supplier' in run run-7" in stop.reason
    assert verdict({("v1", Kind.REJECTED): Mark("run-7", NOW)}) == Go(0)


@pytest.mark.parametrize(("seconds", "room"), [(1, 0), (30, 1), (100, 3)])
def test_a_rate_limit_pauses_and_then_slows(seconds, room):
    marks = ACCEPTED | {("site", Kind.THROTTLED): Mark("run-1", NOW - timedelta(seconds=seconds))}
    assert sum(verdict(marks, site=taken) == Go(0) for taken in range(5)) == room


@given(st.floats(0.01, 5), st.floats(0.01, 2), st.lists(st.floats(0, 1), min_size=1, max_size=40))
def test_rows_side_by_side_never_pass_the_cap(cap, limit, shares):
    spent, dearest, running, started = 0.0, 0.0, [], 0
    for share in shares:
        while True:
            batch = BatchState(max_cost=cap, spent=spent, dearest=dearest)
            situation = Situation(now=NOW, batch=batch, reserved=sum(allowance for allowance, _ in running))
            if answer := decide(Demand(seats={}, cost=limit), situation):
                break
            cost = running.pop(0)[1]
            spent, dearest = spent + cost, max(dearest, cost)
        if isinstance(answer, Stop):
            break
        running.append((answer.allowance, answer.allowance * share))
        started += 1
    assert started >= min(len(shares), max(1, int(cap / limit) - 1))
    assert spent + sum(cost for _, cost in running) <= cap + 1e-9


def test_a_worker_is_gone_after_rounds_of_silence_whatever_its_clock_says():
    silence, stuck = Silence(), Member("stuck", NOW + timedelta(days=1), is_gone=False)
    rounds = [
        silence.gone([stuck, Member("behind", NOW - timedelta(days=1, seconds=-beat), is_gone=False)])
        for beat in range(SILENT_ROUNDS + 1)
    ]
    assert rounds == [[]] * SILENT_ROUNDS + [[stuck]]
