"""Adds a sample of everything that this Cordon stores: `python -m tests.formats.make_sample NAME`.

It needs Docker. Add one whenever a format's version changes, and never edit or remove a released one.
"""

import asyncio
import contextlib
import json
import os
import shutil
import sqlite3
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

from orchestrator import Job, load_settings, run_job
from orchestrator.agent.transcript import TRANSCRIPT_FORMAT
from orchestrator.audit import AUDIT_FORMAT, Archive
from orchestrator.audit.export.shipping import CURSOR_FORMAT
from orchestrator.audit.seals import SEALS_FORMAT
from orchestrator.console.tokens import TOKENS_FORMAT, Tokens
from orchestrator.demo.portal import DemoPortal
from orchestrator.fleet.folder import Folder
from orchestrator.fleet.queue import Queued, Queues
from orchestrator.fleet.scheduler import Scheduler
from orchestrator.fleet.work import OUTSIDE_BATCHES, WORK_FORMAT, Work
from orchestrator.outcome import RESULT_FORMAT
from orchestrator.routine.files import FORMAT as ROUTINE_FORMAT
from orchestrator.session.session import RunOptions
from orchestrator.session.work.run import Run
from orchestrator.store import Store
from orchestrator.store.job_files import keep_job_file
from orchestrator.store.tables import SCHEMA_VERSION
from orchestrator.vault import Credential, Vault
from orchestrator.vault.sealed import VAULT_FORMAT
from tests.support.fleet import ordering_job
from tests.support.records import FakeRun, command
from tests.support.stand_in import StandIn, browser, finish, tool

SAMPLES = Path(__file__).with_name("samples")
VERSIONS = {
    "audit": AUDIT_FORMAT,
    "cursor": CURSOR_FORMAT,
    "result": RESULT_FORMAT,
    "routine": ROUTINE_FORMAT,
    "schema": SCHEMA_VERSION,
    "seals": SEALS_FORMAT,
    "tokens": TOKENS_FORMAT,
    "transcript": TRANSCRIPT_FORMAT,
    "vault": VAULT_FORMAT,
    "work": WORK_FORMAT,
}
DATABASES = ("cordon.db", "cordon.db.queue")
PASSWORD, TOKEN = "not-a-real-password", "cordon_not-a-real-token"
ORDER = {"part": "X-42", "quantity": 5, "warehouse": "Warehouse 2", "requisition": "R-1"}

WORKSHOP = Path("/tmp/cordon-sample")  # Paths are on the record, so this one names no user.
SMALL_PICTURES = {"viewport": "480x320"}
A_CENTURY = timedelta(days=36_500).total_seconds()


def main(name):
    target = SAMPLES / name
    if target.exists():
        sys.exit(f"{target} exists. Name the sample after the release that it is for.")
    WORKSHOP.mkdir()
    try:
        with (
            mock.patch("socket.gethostname", return_value="sample-host"),
            mock.patch.dict(os.environ, LOGNAME="ada"),
            mock.patch("orchestrator.console.tokens.new_token", return_value=TOKEN),
            mock.patch("orchestrator.demo.portal.secrets", token_urlsafe=lambda _: PASSWORD),
            DemoPortal() as portal,
        ):
            asyncio.run(fill(WORKSHOP / "home", WORKSHOP / "jobs", portal))
        (WORKSHOP / "versions.json").write_text(json.dumps(VERSIONS, indent=1) + "\n")
        for database in DATABASES:
            as_text(WORKSHOP / "home" / database)
        shutil.copytree(WORKSHOP, target, ignore=shutil.ignore_patterns("*.lock", "running"))
    finally:
        shutil.rmtree(WORKSHOP)


async def fill(home, jobs, portal):
    settings = load_settings(home=home, resolve=portal.resolve, database_url=None)
    settings.ensure_home()
    jobs.mkdir()
    for key in ("vault.key", "audit.key"):
        (home / key).touch(mode=0o600)
        (home / key).write_text("deadbeef" * 8 + "\n")
    sign_in = {"url": portal.login_url, "username": portal.username, "password": portal.password}
    Vault(settings).set(Credential(name="supplier", keep_login=A_CENTURY, **sign_in))
    Tokens(settings).add("ada", view_only=True)

    def write_job(name, content, inputs=None):
        (jobs / name).write_text(json.dumps({**content, "browser": SMALL_PICTURES}, indent=1) + "\n")
        return Job.load(jobs / name, inputs)

    archive = Archive(settings)
    archive.prune(FakeRun(archive).seal().folder)
    unapproved = ordering_job(portal, standing_approval=False)
    asking = write_job("ask.yaml", unapproved, ORDER | {"requisition": "R-2"})
    assert (await run_job(asking, settings=settings)).status == "needs_human"
    archive.trim(datetime.now(UTC) + timedelta(seconds=1))

    task = {name: value for name, value in ordering_job(portal).items() if name != "steps"}
    task |= {"task": "Order {{ quantity }} of {{ part }} to {{ warehouse }} for {{ requisition }}."}
    with StandIn(buyer) as api:
        run = Run(write_job("learn.yaml", task, ORDER), RunOptions(settings), api.client(), learn=True)
        outcome = await run.execute()
    assert run.routine, outcome

    daily = {"name": "daily", "sites": {portal.origin: "read"}, "steps": [{"goto": "/"}]}
    write_job("daily.yaml", daily | {"schedule": {"cron": "30 6 * * *", "timezone": "Europe/Berlin"}})
    await leave_work_waiting(settings, jobs, asking)
    assert not command(home, "audit", "export", "--format", "json", "--cursor", home / "cursor").exit_code


def buyer(model):
    yield tool("sign_in", credential="supplier")
    _, page = yield [browser("navigate", url="/parts/X-42"), browser("read_page", filter="all")]
    yield [
        browser("form_input", target=page.ref("spinbutton", "Quantity"), value=ORDER["quantity"]),
        browser("form_input", target=page.ref("combobox", "Warehouse"), value=ORDER["warehouse"]),
        browser("form_input", target=page.ref("textbox", "Requisition"), value=ORDER["requisition"]),
        browser("left_click", target=page.ref("button", "Place order")),
        browser("screenshot"),
    ]
    yield finish(None, "Ordered.")


async def leave_work_waiting(settings, jobs, job):
    """A scheduled time long past, and an order that is done already. Neither will need a site."""
    with contextlib.closing(Store.open(settings)) as store:
        queues = Queues(store.engine.url)
        await queues.open("sample-worker", None, "another", only=True, per_worker=1, per_lane=1)
        scheduler = Scheduler(Folder(jobs, settings), store, queues)
        for day in (1, 2):
            await asyncio.to_thread(scheduler.look, datetime(2026, 1, day, 12, tzinfo=UTC))
        job_file = keep_job_file(store, job.path, job.source)
        work = Work(id="again", scope=OUTSIDE_BATCHES, job_file=job_file, inputs=ORDER)
        await asyncio.to_thread(queues.add, [Queued(work, job.identity)])
        await queues.close(drain=False)


def as_text(database):
    """A dump is small, can be read in a diff, and has no freed pages."""
    with contextlib.closing(sqlite3.connect(database)) as db:
        dump = "\n".join(db.iterdump()) + "\n"
    for suffix in ("", "-wal", "-shm"):
        Path(f"{database}{suffix}").unlink(missing_ok=True)
    Path(f"{database}.sql").write_text(dump)


if __name__ == "__main__":
    main(sys.argv[1])
