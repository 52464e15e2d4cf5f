import time

import pytest

from orchestrator.errors import SetupError, Status
from orchestrator.fleet.notifications import Digest, check_destinations, tell
from orchestrator.fleet.work import result_without_a_run
from orchestrator.job import Job
from tests.support.web import Reply

JOB = Job.parse("name: reorder\ntask: Look.\nsites: {portal.test: read}\nnotify: {to: ops}")


@pytest.fixture
def inbox(site, monkeypatch):
    monkeypatch.setenv("CORDON_NOTIFY_OPS", f"json://127.0.0.1:{site.port}/hunter2")
    site.route("POST /hunter2")(lambda _: "ok")
    return site


def ended(status, reason=None):
    return result_without_a_run(status, reason, {"iban": "DE02120300"}) | {"result": {"salary": 98765}}


def test_a_batch_gives_one_message_with_no_inputs_or_results(inbox):
    digest = Digest()
    for row in range(30):
        digest.add(
            JOB, f"row {row}", ended(Status.FAILED if row < 12 else Status.SUCCEEDED, "<!channel> @here")
        )
    digest.send()
    [message] = [request.json for request in inbox.writes]
    assert message["title"] == "Cordon: reorder: 12 failed, 18 succeeded"
    assert message["message"].splitlines()[-2:] == ["row 9: failed. ‹!channel› ＠here", "And 2 more failed."]
    assert not any(text in str(message) for text in ("DE02120300", "98765"))


def test_only_the_chosen_endings_are_told(inbox):
    tell(JOB, ended(Status.SUCCEEDED))
    assert not inbox.writes
    tell(JOB, ended(Status.UNCERTAIN))
    assert len(inbox.writes) == 1


def test_a_message_that_does_not_arrive_is_tried_again_and_logged(inbox, caplog, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    inbox.route("POST /hunter2")(lambda _: Reply(503))
    tell(JOB, ended(Status.FAILED))
    assert len(inbox.writes) == 3
    assert "could not be delivered" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    ("url", "message"), [("", "job.yaml:4: there is no destination"), ("x://hunter2", "not an Apprise")]
)
def test_a_destination_that_the_operator_has_not_named(monkeypatch, url, message):
    monkeypatch.setenv("CORDON_NOTIFY_OPS", url)
    with pytest.raises(SetupError, match=message) as caught:
        check_destinations(JOB)
    assert "CORDON_NOTIFY_OPS" in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_a_single_run_is_told_too(inbox, machine):
    steps = [{"goto": "/"}, {"read": {"css": "h1"}, "as": "count"}]
    inbox.page("/", "<h1>many</h1>")
    job = {
        "sites": {inbox.origin: "read"},
        "steps": steps,
        "result": {"count": "integer"},
        "notify": {"to": "ops"},
    }
    machine.write_job("job.yaml", job)
    [run] = machine.run("run", "job.yaml", "--json").rows
    [message] = [request.json["message"] for request in inbox.writes]
    assert message.startswith(f"job.yaml: failed (run {run['run_id']}).")
