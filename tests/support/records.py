"""Runs on the record, made with the real writer and no browser."""

import itertools
import os
from unittest import mock

from click.testing import CliRunner

from orchestrator.audit import Archive, Redactor
from orchestrator.audit.schema import event_schema
from orchestrator.cli import main
from orchestrator.errors import Status
from orchestrator.outcome import Outcome
from orchestrator.session.record import new_run_id
from orchestrator.settings import load_settings

_ids = itertools.count()


def blank_event(kind):
    """The fields that the schema requires of this kind of event, each with an empty value."""
    schema = event_schema()["$defs"][kind]
    return {name: _blank(schema["properties"][name]) for name in schema["required"]}


def _blank(field):
    empty = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}
    return field["enum"][0] if "enum" in field else empty.get(str(field.get("type")))


class FakeRun:
    def __init__(self, archive, job="reorder", run_id=None):
        self.archive, self.id = archive, run_id or new_run_id()
        self.log = archive.open_run(self.id, Redactor())
        self.folder = self.log.path.parent
        self.log.record("run_started", **blank_event("run_started") | {"job": job})

    def request(self, url, decision="allowed", method="GET", **more):
        request_id = f"request-{next(_ids)}"
        fields = {
            "method": method,
            "url": url,
            "decision": decision,
            "reason": "why",
            "cause": "read",
            **more,
        }
        self.log.record("request", request_id=request_id, **fields)
        return request_id

    def answer(self, request_id, status=200):
        self.log.record("response", request_id=request_id, address="192.0.2.7", status=status, size=12)

    def read(self, url):
        self.answer(self.request(url))

    def write(self, url, fields=(("part", "X-42"),), approver="ada", ruling="approved", method="POST"):
        request_id = self.request(url, "held", method, size=9)
        ruled = {"decision": ruling, "approver": approver, "rule": None, "reason": None, "fields": fields}
        self.log.record("approval", request_id=request_id, method=method, url=url, **ruled)
        if ruling == "approved":
            self.log.record("write", request_id=request_id, state="sending")
            self.answer(request_id, 303)
        state = {"approved": "answered", "unanswered": "held"}.get(ruling, ruling)
        self.log.record("write", request_id=request_id, state=state)

    def seal(self):
        self.log.record("run_ended", status="succeeded", reason=None, usage={})
        outcome = Outcome(run_id=self.id, status=Status.SUCCEEDED, inputs={}, run_dir=self.folder)
        self.outcome = self.archive.seal(self.log, outcome)
        self.log.close()
        return self


def archive_in(home, **settings):
    return Archive(load_settings(home=home, **settings))


def command(home, *arguments, stdin="", **variables):
    """`cordon` in this process."""
    with mock.patch.dict(os.environ, CORDON_HOME=str(home), **variables):
        return CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
