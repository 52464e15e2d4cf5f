import resource
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from orchestrator.audit import AuditLog, Redactor, read_audit_log
from orchestrator.audit.fields import MAX_FIELD, MAX_TEXT
from orchestrator.errors import RunEnded, SetupError, Status

SECRET = "correct-horse-battery"


@pytest.fixture
def log(tmp_path):
    redactor = Redactor()
    redactor.add_secret(SECRET)
    log = AuditLog(tmp_path, "run-1", redactor)
    yield log
    log.close()


def events(log):
    return list(read_audit_log(log.path.parent))


def test_an_event_is_in_a_private_file_when_record_returns(log):
    log.record("visit", url="https://a.test/?token=1", fields=[("password", "x")], note=SECRET, key="REQ-1")
    log.record("usage", input_tokens=7, seq=99, event="forged", password="x")
    first, second = events(log)
    assert datetime.fromisoformat(first.pop("time")).tzinfo == UTC
    assert len(first.pop("hash")) == len(second.pop("hash")) == 64
    assert first == {
        "run_id": "run-1",
        "seq": 1,
        "event": "visit",
        "format": 1,
        "url": "https://a.test/?token=[masked]",
        "fields": [["password", "[masked]"]],
        "note": "[masked]",
        "key": "REQ-1",
    }
    assert list(second)[:4] == ["time", "run_id", "seq", "event"]
    assert list(second.values())[2:] == [2, "usage", 7, "[masked]"]
    assert log.path.stat().st_mode & 0o777 == 0o600


@dataclass
class Login:
    user: str
    hidden: str = field(repr=False)


class Unprintable:
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("a\ud800\n", "a\\ud800\n"),
        ({"\udc00": 1, 2: {3}}, {"\\udc00": 1, "2": [3]}),
        (b"\xff" + SECRET.encode(), "\\xff[masked]"),
        (ValueError(SECRET), "[masked]"),
        ([Path("/a"), Decimal("1.10"), Status.FAILED], ["/a", "1.10", "failed"]),
        ([2**70, float("nan"), True], [str(2**70), None, True]),
        (Login("me", "x"), {"user": "me"}),
        (Unprintable(), "<Unprintable>"),
    ],
)
def test_odd_values(log, value, expected):
    log.record("odd", value=value)
    assert events(log)[0]["value"] == expected


def test_a_cut_never_leaves_half_a_secret(log):
    log.record("note", text="x" * (MAX_TEXT - 12) + SECRET + "y" * 1_000_000)
    text = events(log)[0]["text"]
    assert "correct" not in text
    assert "[cut from" in text
    assert len(text) < MAX_TEXT + 50


def test_large_and_circular_values_are_bounded(log):
    circular = []
    circular += [circular] * 5
    log.record("odd", circular=circular, wide=["x" * 1000] * 10_000, url="/kept")
    assert log.path.stat().st_size < 2 * MAX_FIELD
    assert events(log)[0]["wide"][-1] == "[cut]"
    assert events(log)[0]["url"] == "/kept"


def test_threads_get_lines_in_sequence(log):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: log.record("tick", n=n), range(200)))
    assert [event["seq"] for event in events(log)] == list(range(1, 201))


def test_a_short_write_ends_the_run_for_good(log):
    log.record("first")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (log.path.stat().st_size + 10, limits[1]))
    try:
        with pytest.raises(RunEnded, match="File too large"):
            log.record("second")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    for later in log.sync, lambda: log.record("third"):
        with pytest.raises(RunEnded, match="File too large"):
            later()
    assert [event["event"] for event in events(log)] == ["first"]


def test_a_closed_log_refuses(log):
    log.close()
    with pytest.raises(RunEnded, match="closed"):
        log.record("late")


def test_another_runs_log_is_never_overwritten(log, tmp_path):
    log.record("first")
    with pytest.raises(RunEnded, match="File exists"):
        AuditLog(tmp_path, "run-2", Redactor())
    assert len(events(log)) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "Can't read"), ('{"format": 2}\n', "Upgrade"), ("[oops\n", ":1 is damaged")],
)
def test_the_reader_explains_a_bad_file(tmp_path, content, message):
    if content:
        (tmp_path / "audit.jsonl").write_text(content)
    with pytest.raises(SetupError, match=message):
        list(read_audit_log(tmp_path))
