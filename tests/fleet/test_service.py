"""`cordon serve` and `cordon worker` as they are left to run."""

import contextlib
import os
import signal
import threading
from datetime import UTC, datetime, timedelta

from orchestrator.store import Store
from orchestrator.store.timetable import Entry, Timetable
from tests.support.fleet import order_rows, ordering_job, orders_of, until


def schedule(machine, name, job, *, due_minutes_ago, last_looked=timedelta(hours=1), catch_up="1h"):
    """A daily job, which `serve` last looked at a while before it was due."""
    due = datetime.now(UTC) - timedelta(minutes=due_minutes_ago)
    cron = f"{due.minute} {due.hour} * * *"
    when = {"cron": cron, "timezone": "UTC", "catch_up": catch_up}
    machine.write_job(f"jobs/{name}.yaml", {"name": name, "schedule": when, **job})
    with contextlib.closing(Store.open(machine.settings)) as store:
        Timetable(store).put(
            Entry(str(machine.folder / f"jobs/{name}.yaml"), name, cron, "UTC", due - last_looked)
        )


def runs(machine):
    with contextlib.closing(Store.open(machine.settings)) as store:
        return store.recent_runs(100)


def test_missed_runs_are_caught_up_or_reported_and_a_stop_drains(machine, site):
    gate = threading.Event()
    site.route("GET /*")(lambda _: gate.wait() and "<h1>Open</h1>")
    site.route("POST /hook")(lambda _: "ok")
    machine.variables["CORDON_NOTIFY_OPS"] = f"json://127.0.0.1:{site.port}/hook"
    for name, minutes, days in (("caught", 10, 2.5), ("unwanted", 10, 0.5), ("late", 90, 0.5)):
        job = {"sites": {site.origin: "read"}, "steps": [{"goto": f"/{name}"}], "notify": {"to": "ops"}}
        schedule(machine, name, job, due_minutes_ago=minutes, last_looked=timedelta(days=days))
    (machine.folder / "jobs/broken.yaml").write_text("sites: [")

    serve = machine.start("serve", "jobs", "--parallel", 3)
    until(
        lambda: (
            {request.path for request in site.requests} >= {"/caught", "/unwanted"} and len(site.writes) == 2
        )
    )
    [unwanted] = [run for run in runs(machine) if run.job == "unwanted"]
    assert machine.run("runs", "cancel", unwanted.id).code == 0
    serve.says("unwanted: cancelled")
    os.killpg(serve.popen.pid, signal.SIGTERM)  # As a supervisor may: to its helpers too.
    serve.says("Stopping once the runs in hand (1) have ended")
    gate.set()
    assert serve.ended().code == 0

    assert "broken.yaml will not run" in serve.log
    ended = {(run.job, run.status): run.reason for run in runs(machine)}
    assert ended.keys() == {
        ("caught", "failed"),
        ("caught", "succeeded"),
        ("late", "failed"),
        ("unwanted", "cancelled"),
    }
    assert "2 runs were missed" in ended["caught", "failed"]
    assert "catch_up" in ended["late", "failed"]
    assert all("missed" in request.json["message"] for request in site.writes)
    assert "/late" not in {request.path for request in site.requests}


def test_a_scheduled_write_without_a_key_is_not_repeated_after_a_crash(machine, site):
    site.page("/", "<form method=post action=/order><button>Order</button></form>")
    site.route("POST /order")(site.hang)
    access = {"access": "write", "allow": [{"request": "POST /order", "fields": "any"}]}
    job = {"sites": {site.origin: access}, "steps": [{"goto": "/"}, {"click": {"button": "Order"}}]}
    schedule(machine, "daily", job, due_minutes_ago=1)
    crashed = machine.start("serve", "jobs")
    until(lambda: site.writes)
    crashed.kill()
    machine.start("serve", "jobs").says("daily: uncertain")
    assert len(site.writes) == 1


def test_a_worker_runs_a_row_that_is_approved_late(machine, portal):
    machine.write_job("job.yaml", ordering_job(portal, standing_approval=False))
    machine.write_rows(order_rows(2))
    machine.keep_credential(portal)
    batch = machine.run("batch", "job.yaml", "--inputs", "rows.csv", "--json")
    assert (batch.code, batch.statuses, portal.orders) == (3, ["needs_human"] * 2, [])
    (machine.folder / "job.yaml").unlink()

    worker = machine.start("worker")
    worker.says("is ready")
    assert "A worker will now run it" in machine.run("approvals", "approve", batch.rows[0]["run_id"]).output
    worker.says("reorder: succeeded")
    assert orders_of(portal) == order_rows(1)
    assert [row["key"] for row in machine.run("approvals", "--json").rows] == ["00001"]
