from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.errors import Status
from orchestrator.outcome import Write, WriteState
from orchestrator.store import Resolution, Run
from orchestrator.store.reruns import refusal_after, why_not_resolvable, work_item


def run(status, states=(), **more):
    writes = [Write(str(n), "POST", "/orders", [], WriteState(state)) for n, state in enumerate(states)]
    where = {"started_at": datetime.now(UTC), "run_dir": "", "host": "", "pid": 1}
    return Run(id="r1", job="j", status=status and Status(status), writes=writes, **where, **more)


@pytest.mark.parametrize(
    ("status", "states", "more", "keyed", "unkeyed"),
    [
        ("succeeded", ["answered"], {}, "skipped", None),
        ("succeeded", [], {}, "skipped", None),
        ("succeeded", ["dry_run"], {"dry_run": True}, None, None),
        ("failed", ["answered"], {}, "failed", None),
        ("needs_human", ["answered", "abandoned"], {}, "failed", None),
        ("failed", ["denied", "unsent", "approved"], {}, None, None),
        ("uncertain", ["uncertain"], {}, "uncertain", "uncertain"),
        ("cancelled", ["sending"], {}, "uncertain", "uncertain"),
        ("uncertain", [], {"refused_for": "r0"}, None, None),
        (None, ["approved"], {}, None, None),
        (None, ["sending"], {}, "uncertain", "uncertain"),
        (None, ["answered"], {}, "uncertain", "uncertain"),
        (None, ["sending"], {"alive": True}, "uncertain", None),
        (None, ["uncertain"], {"alive": True}, "uncertain", "uncertain"),
        (None, ["sending"], {"resolution": Resolution.SENT}, "skipped", None),
        ("uncertain", ["uncertain"], {"resolution": Resolution.NOT_SENT}, None, None),
    ],
)
def test_what_follows_a_run(status, states, more, keyed, unkeyed):
    for key, expected in ("REQ-1", keyed), (None, unkeyed):
        refusal = refusal_after([run(status, states, key=key, **more)])
        assert (refusal and refusal.status) == expected
        assert not refusal or "r1" in refusal.reason


statuses = st.sampled_from([None, *Status])
ledgers = st.lists(st.sampled_from(WriteState), max_size=3)


@given(st.lists(st.builds(run, statuses, ledgers, key=st.just("k"), alive=st.booleans()), max_size=4))
def test_a_key_whose_write_has_left_never_runs_again(history):
    assert refusal_after(history) or not any(earlier.has_sent for earlier in history)


@given(st.builds(run, statuses, ledgers, key=st.sampled_from([None, "k"])))
def test_every_refusal_but_a_skip_can_be_resolved(earlier):
    refusal = refusal_after([earlier])
    assert (why_not_resolvable(earlier) is None) == bool(refusal and refusal.status is not Status.SKIPPED)


def test_a_work_item_is_the_key_or_else_the_inputs():
    assert work_item("j", "k", {"a": 1}) == work_item("j", "k", {"a": 2}) != work_item("other", "k", {"a": 1})
    assert work_item("j", None, {"a": 1, "b": 2}) == work_item("j", None, {"b": 2, "a": 1})
    assert work_item("j", None, {"a": 1}) != work_item("j", None, {"a": 2})
