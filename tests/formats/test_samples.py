"""Each release must open, whole, what every earlier one stored, and refuse what a later one did."""

import contextlib
import json
import re
import shutil
import signal
import sqlite3
from pathlib import Path

import pytest

from orchestrator.audit import Archive, seals
from orchestrator.audit.archive import read_result
from orchestrator.audit.keys import signing_key
from orchestrator.console.tokens import Person, Tokens, digest_of
from orchestrator.errors import SetupError
from orchestrator.job import Job
from orchestrator.routine.files import load_routine
from orchestrator.settings import load_settings
from orchestrator.vault import Vault
from tests.formats.make_sample import DATABASES, ORDER, PASSWORD, SAMPLES, TOKEN, VERSIONS
from tests.support.fleet import Machine
from tests.support.records import command

EVERY_SAMPLE = sorted(SAMPLES.glob("*/"))


@pytest.fixture(params=EVERY_SAMPLE, ids=lambda sample: sample.name)
def home(request, tmp_path):
    home = shutil.copytree(request.param, tmp_path / "sample") / "home"
    for key in home.glob("*.key"):
        key.chmod(0o600)
    for name in DATABASES:
        with contextlib.closing(sqlite3.connect(home / name)) as db:
            db.executescript((home / f"{name}.sql").read_text())
    return home


def objects(home, *arguments):
    done = command(home, *arguments, "--json")
    assert not done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def learning_job(home):
    return Job.load(home.parent / "jobs" / "learn.yaml", ORDER)


def learning_run(home):
    [transcript] = home.glob("runs/*/transcript.jsonl")
    return transcript.parent


def test_todays_formats_have_a_sample():
    assert VERSIONS in [json.loads((sample / "versions.json").read_text()) for sample in EVERY_SAMPLE]


def test_the_vault_with_a_saved_login(home):
    vault = Vault(load_settings(home=home))
    credential = vault.get("supplier")
    assert (credential.username, credential.password) == ("purchasing", PASSWORD)
    sites = [site.bare.pattern for site in learning_job(home).sites]
    assert [cookie["name"] for cookie in vault.saved_login("supplier", sites)["cookies"]] == ["session"]


def test_the_consoles_tokens(home):
    assert Tokens(load_settings(home=home)).people() == [Person("ada", digest_of(TOKEN), view_only=True)]


def test_the_routine_still_belongs_to_its_job(home):
    steps = [type(step).__name__ for step in load_routine(learning_job(home))]
    assert {"SignIn", "Fill", "Select", "Click"} <= set(steps)


def test_a_runs_result_and_transcript(home):
    folder = learning_run(home)
    result = read_result(folder)
    assert (result["status"], result["inputs"], len(result["writes"])) == ("succeeded", ORDER, 1)
    first, *entries = map(json.loads, (folder / "transcript.jsonl").read_text().splitlines())
    assert first["format"] <= VERSIONS["transcript"]
    assert sum(entry["role"] == "assistant" for entry in entries) == result["usage"]["turns"]


def test_the_record_verifies_and_can_be_searched_exported_and_added_to(home):
    assert sorted(each["state"] for each in objects(home, "audit", "verify")) == [
        "intact",
        "intact",
        "pruned",
    ]
    writes = objects(home, "audit", "show", "--decision", "held")
    assert sorted((dict(each["fields"])["requisition"], each["outcome"]) for each in writes) == [
        ("R-1", "sent"),
        ("R-2", "unanswered"),
    ]
    assert "The record is intact" in command(home, "audit", "report").stdout
    exported = command(home, "audit", "export", "--format", "json", "--cursor", home / "cursor")
    assert (exported.exit_code, exported.stdout) == (0, "")

    Archive(load_settings(home=home)).prune(learning_run(home))
    assert sorted(each["state"] for each in objects(home, "audit", "verify")) == [
        "intact",
        "pruned",
        "pruned",
    ]


def test_the_stores_runs_approval_and_schedule(home):
    runs = objects(home, "runs")
    assert [(run["key"], run["status"]) for run in runs] == [("R-1", "succeeded"), ("R-2", "needs_human")]
    [approval] = objects(home, "approvals")
    assert "R-2" in json.dumps(approval["fields"])
    [schedule] = objects(home, "schedules")
    assert (schedule["cron"], schedule["timezone"]) == ("30 6 * * *", "Europe/Berlin")


def test_a_worker_takes_the_waiting_work_and_the_ledger_still_holds(home, sandbox_image):
    done = learning_run(home).name
    with Machine(home.parent, CORDON_VAULT_KEY=(home / "vault.key").read_text().strip()) as machine:
        worker = machine.start("worker", "--parallel", "1")
        worker.says("The run of Fri 2026-01-02 06:30 CET was missed")
        worker.says(": skipped")
        worker.popen.send_signal(signal.SIGTERM)
        assert worker.ended().code == 0
    assert done in worker.log


def as_if_newer(path):
    path.write_text(
        re.sub(r'^(.*?format"?: ?)\d+', r"\g<1>99", path.read_text(), count=1, flags=re.MULTILINE)
    )


def snapshot(home):
    files = (file for file in home.parent.rglob("*") if file.is_file() and "cordon.db" not in file.name)
    return {file: file.read_bytes() for file in files if file.suffix != ".lock"}


def check_refused(home, *arguments):
    before = snapshot(home)
    done = command(home, *arguments)
    assert (done.exit_code, "Upgrade" in done.stderr) == (2, True), done.output
    assert snapshot(home) == before


@pytest.mark.parametrize(
    ("file", "arguments"),
    [
        ("vault.json", ["vault", "remove", "supplier"]),
        ("tokens.json", ["tokens", "add", "bob"]),
        ("cursor", ["audit", "export", "--format", "json", "--cursor", "cursor"]),
        ("runs/*/audit.jsonl", ["audit", "show"]),
        (
            "../jobs/learn.steps.yaml",
            ["run", "../jobs/learn.yaml", *(f"--input={k}={v}" for k, v in ORDER.items())],
        ),
    ],
)
def test_a_newer_file_is_refused_and_left_as_it_is(home, monkeypatch, file, arguments):
    monkeypatch.chdir(home)
    as_if_newer(next(Path().glob(file)))
    check_refused(home, *arguments)


def test_a_newer_result_is_refused(home):
    as_if_newer(learning_run(home) / "result.json")
    with pytest.raises(SetupError, match="Upgrade"):
        read_result(learning_run(home))


def test_a_newer_database_is_refused(home):
    with contextlib.closing(sqlite3.connect(home / "cordon.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    check_refused(home, "runs")


def test_newer_seals_are_neither_judged_nor_added_to(home):
    key = signing_key(home, None, is_first_use=False)
    (home / seals.HEAD_FILE).write_bytes(seals._signed(key, {"format": 99}))
    check_refused(home, "audit", "verify")
    check_refused(home, "audit", "trim", "--older-than", "1s")
