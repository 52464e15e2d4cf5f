from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.errors import SetupError, Status
from orchestrator.fleet.ticks import latest_tick, why_too_late
from orchestrator.job import Job
from orchestrator.job.notify import Notify
from orchestrator.job.schedule import Schedule

DAILY = Schedule("30 2 * * *", "Europe/Berlin", catch_up=3600)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def job(lines):
    return Job.parse(f"task: Look.\nsites: {{portal.test: read}}\n{lines}")


def test_the_keys_of_a_job():
    found = job(
        'schedule: {cron: "30 2 * * *", timezone: europe/berlin, catch_up: 1h}\n'
        "notify: {to: On-Call, when: failed}"
    )
    assert found.schedule == DAILY
    assert found.notify == Notify(("on_call",), frozenset({Status.FAILED}))
    assert job('schedule: "@daily"').schedule.cron == "0 0 * * *"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("schedule: 0 30 6 * * *", "does not have five fields"),
        ("schedule: 30 25 * * *", "has a bad hour"),
        ("schedule: 0 0 30 2 *", "has a bad day-of-month"),
        ("schedule: {cron: 0 0 * * *, timezone: Berlin}", "not a time zone"),
        ("schedule: {timezone: UTC}", "`cron` is missing"),
        ("notify: {to: ops, when: [faild]}", "Did you mean 'failed'"),
        ("notify: {to: 'slack://hunter2/ops'}", "'slack' must be a plain name"),
    ],
)
def test_mistakes_in_them(line, message):
    with pytest.raises(SetupError, match=f"job.yaml:3: .*{message}") as caught:
        job(line)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("after", "times"),
    [
        ("2027-03-27 12:00", ["2027-03-28 01:00", "2027-03-29 00:30"]),  # There is no 02:30, so it is 03:00.
        (
            "2027-10-30 12:00",
            ["2027-10-31 00:30", "2027-11-01 01:30"],
        ),  # There are two, and the first counts.
        ("2027-10-31 01:10", ["2027-11-01 01:30", "2027-11-02 01:30"]),
    ],
)
def test_a_daily_job_runs_once_when_the_clocks_change(after, times):
    assert list(islice(DAILY.times_after(utc(after)), 2)) == list(map(utc, times))


@pytest.mark.parametrize("after", ["2027-03-27 22:00", "2027-10-30 22:00"])
def test_an_hourly_job_keeps_its_pace_when_the_clocks_change(after):
    times = islice(Schedule("15 * * * *", "Europe/Berlin").times_after(utc(after)), 8)
    assert {later - earlier for earlier, later in pairwise(times)} == {timedelta(hours=1)}


@given(
    st.sampled_from(["30 2 * * *", "*/20 * * * *", "0,45 1-3 * * *"]),
    st.sampled_from(["Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "UTC"]),
    st.sampled_from(["2027-03-27", "2027-04-03", "2027-10-02", "2027-10-30"]),
    st.lists(st.integers(1, 400), max_size=20),
)
def test_however_often_it_is_looked_at_no_time_comes_twice(cron, zone, day, gaps):
    schedule, now, fired = Schedule(cron, zone), utc(day), [utc(day)]
    for gap in gaps:
        now += timedelta(minutes=gap)
        if tick := latest_tick(schedule, fired[-1], now):
            assert fired[-1] < tick.due <= now < next(schedule.times_after(tick.due))
            assert bool(tick.missed) == (next(schedule.times_after(fired[-1])) != tick.due)
            fired.append(tick.due)


def test_missed_times_are_named():
    tick = latest_tick(DAILY, utc("2027-01-01 12:00"), utc("2027-01-05 02:00"))
    assert tick.due == utc("2027-01-05 01:30")
    assert tick.missed == "3 runs were missed, from Sat 2027-01-02 02:30 CET to Mon 2027-01-04 02:30 CET"


def test_a_late_run_starts_only_within_catch_up_and_before_the_next():
    due = utc("2027-01-05 01:30")
    assert why_too_late(DAILY, due, due + timedelta(minutes=59)) is None
    assert "catch_up" in why_too_late(DAILY, due, due + timedelta(minutes=61))
    assert "the next one was due" in why_too_late(Schedule("*/5 * * * *"), due, due + timedelta(minutes=5))
