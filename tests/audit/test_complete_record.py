"""Real runs: what the site got is what the record says, in the published format."""

import asyncio
import hashlib
import json
import signal
from collections import Counter
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from orchestrator import run_job
from orchestrator.audit import Archive, read_audit_log
from orchestrator.audit.exchanges import exchanges_of
from orchestrator.audit.schema import event_schema
from orchestrator.audit.verification import verify
from orchestrator.vault import Credential, Vault
from tests.support.commands import eventually, start_cordon
from tests.support.records import command
from tests.support.stand_in import StandIn, browser, finish
from tests.support.web import Reply

IBAN = "DE89370400440532013000"
FORM = """<form method=post action=/pay><label>Account <input name="payee[iban]"></label>
<input type=hidden name=csrf_token value=abc123><input name=amount value=5><button>Pay</button></form>
<a href=/bill.pdf>Bill</a><img src="http://ads.test/pixel">
<script>fetch("/stream"); fetch("/search", {method: "POST", body: "q=1"});
fetch("/track"); console.error("oh")</script>"""


def left(run_dir):
    passed = (each for each in exchanges_of(read_audit_log(run_dir)) if each.was_let_through)
    return Counter((each.method, each.parts.path) for each in passed)


def fits_the_schema(run_dir):
    schema = event_schema()
    for event in read_audit_log(run_dir):
        Draft202012Validator(schema).validate(event)
        assert (
            event.keys() <= schema["properties"].keys() | schema["$defs"][event["event"]]["properties"].keys()
        )


def signing_in(app, settings, make_job, *steps):
    Vault(settings).set(
        Credential(name="app", url=app.login_url, username=app.username, password=app.password)
    )
    app.clear_access_log()
    return make_job(
        {"sites": {app.origin: "read"}, "credentials": ["app"], "steps": [{"sign_in": "app"}, *steps]}
    )


async def test_a_real_applications_access_log_is_in_the_record(dokuwiki, settings, make_job):
    job = signing_in(dokuwiki, settings, make_job, {"expect": {"text": "Logged in as"}})
    outcome = await run_job(job, settings=settings)
    logged = Counter((each.method, each.path) for each in dokuwiki.access_log())
    assert outcome.status == "succeeded"
    assert logged.total() > 5
    assert logged <= left(outcome.run_dir)
    fits_the_schema(outcome.run_dir)


def test_and_so_it_is_after_kill_9(django_admin, settings, make_job):
    job = signing_in(django_admin, settings, make_job, *[{"goto": "/admin/inventory/part/"}] * 90)
    with start_cordon(settings, "run", job.path) as process:
        try:
            eventually(lambda: len(django_admin.access_log()) > 25)
        finally:
            process.send_signal(signal.SIGKILL)
    (finding,) = verify(Archive(settings), (), None, ())
    assert (finding.state, "killed" in finding.detail) == ("unsealed", True)
    logged = Counter((each.method, each.path) for each in django_admin.access_log())
    assert logged <= left(settings.home / "runs" / finding.run_id)


async def test_each_request_has_its_rule_call_address_and_sizes(site, make_settings, make_job):
    site.page("/", FORM)
    site.page("/stream", Reply(body=iter([b"abc", b"defg"])))
    site.page(
        "/bill.pdf",
        Reply(200, {"Content-Type": "application/pdf", "Content-Disposition": "attachment"}, b"%PDF-1"),
    )
    site.route("POST /*")(lambda _: "Thanks")
    rules = {"access": "write", "reads": ["POST /search"], "block": ["/track"]}
    steps = [
        {"goto": "/"},
        {"download": {"link": "Bill"}},
        {"fill": {"label": "Account"}, "with": "{{ iban }}"},
        {"click": {"button": "Pay"}},
    ]
    job = make_job(
        {"sites": {site.origin: rules}, "inputs": {"iban": None}, "downloads": {}, "steps": steps},
        {"iban": IBAN},
    )

    async def approve(approval):
        return ("payee[iban]", IBAN) in approval.fields

    settings = make_settings(redact="IBAN")
    outcome = await run_job(job, settings=settings, confirm=approve)
    assert (outcome.status, site.writes[-1].form["payee[iban]"]) == ("succeeded", IBAN)

    events = list(read_audit_log(outcome.run_dir))
    by_path = {each.parts.path: each for each in exchanges_of(events)}
    pay = by_path["/pay"]
    assert (pay.outcome, pay.call, pay.address, pay.status) == (
        "sent",
        "click {button: Pay}",
        "127.0.0.1",
        200,
    )
    assert (pay.request_size, pay.response_size) == (len(site.writes[-1].body), len("Thanks"))
    assert pay.fields == [["payee[iban]", "[masked]"], ["csrf_token", "[masked]"], ["amount", "5"]]
    assert by_path["/stream"].response_size == 7
    assert [by_path[path].rule.partition(" (")[0] for path in ("/", "/search", "/track")] == [
        f"write {site.origin}",
        "reads POST /search",
        "block /track",
    ]
    assert (by_path["/pixel"].outcome, by_path["/pixel"].address) == ("blocked", None)
    assert [each["sha256"] for each in events if each["event"] == "download"] == [
        hashlib.sha256(b"%PDF-1").hexdigest()
    ]
    assert events[0]["job_sha256"] == hashlib.sha256(job.path.read_bytes()).hexdigest()
    assert events[0]["policy"][0]["reads"][0]["rule"].startswith("POST /search")
    assert IBAN not in (outcome.run_dir / "audit.jsonl").read_text()
    assert outcome.run_dir.stat().st_mode & 0o777 == 0o700
    fits_the_schema(outcome.run_dir)
    assert command(settings.home, "audit", "verify", "last", "--seal", outcome.seal).exit_code == 0


async def test_parallel_runs_verify_and_evidence_can_be_left_out(site, settings, make_job):
    def script(_):
        yield browser("navigate", url=site.url("/next"))
        yield browser("screenshot")
        yield finish({}, "Looked.")

    job = make_job({"sites": {site.origin: "read"}})
    omissions = [frozenset(), frozenset({"screenshots"}), frozenset({"transcript", "screenshots"})]
    with StandIn(script) as api:
        runs = (
            run_job(job, settings=settings.model_copy(update={"omit": omit}), client=api.client())
            for omit in omissions
        )
        outcomes = await asyncio.gather(*runs)
    kept = [
        {path.name for path in each.run_dir.iterdir()} & {"transcript.jsonl", "screenshots"}
        for each in outcomes
    ]
    assert kept == [{"transcript.jsonl", "screenshots"}, {"transcript.jsonl"}, set()]
    findings = verify(Archive(settings), (), None, [each.seal for each in outcomes])
    assert [finding.state for finding in findings] == ["intact"] * 3
    assert exchanges_of(read_audit_log(outcomes[0].run_dir))[-1].call == f"navigate url={site.url('/next')}"
    fits_the_schema(outcomes[0].run_dir)


@pytest.mark.parametrize(
    ("words", "file"), [("audit", "audit-event.schema.json"), ("policy", "job.schema.json")]
)
def test_the_published_schemas_are_current(tmp_path, words, file):
    published = json.loads((Path(__file__).parents[2] / "docs" / "schemas" / file).read_text())
    assert json.loads(command(tmp_path, words, "schema").stdout) == published, (
        f"cordon {words} schema > docs/schemas/{file}"
    )
