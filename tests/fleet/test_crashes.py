"""No order twice, and none missing but the uncertain. FLEET_ORDERS=300 runs these at full size."""

import contextlib
import os
import random
import signal
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import openpyxl
import pytest

from orchestrator.store import Store
from orchestrator.store.timetable import Entry, Timetable
from tests.support.commands import containers_of
from tests.support.fleet import Machine, order_rows, ordering_job, orders_of, until

ORDERS = int(os.environ.get("FLEET_ORDERS", "16"))
BATCH = ("batch", "job.yaml", "--report", "report.csv")

pytestmark = pytest.mark.timeout(200 + 10 * ORDERS)


def assert_each_ordered_once(portal, rows, report):
    placed = {order.requisition: order.number for order in portal.orders}
    print(f"{len(portal.orders)} orders; {dict(Counter(row['status'] for row in report))}")
    assert len(placed) == len(portal.orders), "an order was placed twice"
    assert all(order in rows for order in orders_of(portal))
    assert [row["requisition"] for row in report] == [row["requisition"] for row in rows]
    for row in report:
        assert row["requisition"] in placed or row["status"] == "uncertain", row
        assert row["order_id"] in {"", placed.get(row["requisition"])}
        assert row["status"] != "uncertain" or row["run_id"] in row["reason"] or row["sent"] == "1"


def test_a_batch_that_is_killed_five_times(machine, portal):
    rows, chance = order_rows(ORDERS), random.Random(ORDERS)
    book = openpyxl.Workbook()
    for cells in (rows[0].keys(), *(row.values() for row in rows)):
        book.active.append(list(cells))
    book.save(machine.folder / "orders.xlsx")
    machine.write_job("job.yaml", ordering_job(portal))
    machine.keep_credential(portal)
    command = (*BATCH, "--inputs", "orders.xlsx", "--parallel", 2 if ORDERS < 100 else 4)

    killed = []
    for number, wanted in enumerate(sorted(chance.sample(range(1, ORDERS - 8), 5))):
        enough = max(wanted, len(portal.orders) + 1)
        killed.append(process := machine.start(*command))
        until(lambda: len(portal.orders) >= enough or process.popen.poll() is not None, 5 * ORDERS + 100)  # noqa: B023
        # The first comes as an order arrives, which is the worst moment.
        time.sleep(chance.uniform(0, 0.4) if number else 0)
        process.kill()
        assert process.popen.returncode == -signal.SIGKILL, process.log
    last = machine.run(*command)

    report = machine.read_report()
    assert_each_ordered_once(portal, rows, report)
    statuses = Counter(row["status"] for row in report)
    assert statuses.keys() <= {"succeeded", "skipped", "uncertain"}
    assert 1 <= statuses["uncertain"] <= 5 * command[-1]
    assert last.code == 4
    until(lambda: not any(containers_of(process.popen.pid) for process in [*killed, last]))

    before = len(portal.orders)
    assert machine.run(*command).code == 4
    assert len(portal.orders) == before
    assert {row["status"] for row in machine.read_report()} == {"skipped", "uncertain"}


def test_three_workers_while_one_dies_and_postgres_restarts(tmp_path, sandbox_image, postgres, portal, site):
    rows = order_rows(ORDERS)
    shared = {"CORDON_DATABASE_URL": postgres.new_database(), "CORDON_WORKER_TIMEOUT": "6"}
    due = datetime.now(UTC).replace(second=0, microsecond=0)
    scheduled = {
        "name": "visit",
        "sites": {site.origin: "read"},
        "steps": [{"goto": "/"}],
        "schedule": {"cron": f"{due.minute} {due.hour} * * *", "timezone": "UTC"},
    }
    with contextlib.ExitStack() as stack:
        office, *machines = (stack.enter_context(Machine(tmp_path / name, **shared)) for name in "oabc")
        store = stack.enter_context(contextlib.closing(Store.open(office.settings)))
        for machine in (office, *machines):
            machine.keep_credential(portal)
        for machine in machines:  # Each has the schedule, and last looked at it just before it was due.
            machine.write_job("jobs/visit.yaml", scheduled)
            path = str(machine.folder / "jobs/visit.yaml")
            Timetable(store).put(
                Entry(path, "visit", scheduled["schedule"]["cron"], "UTC", due - timedelta(minutes=1))
            )
        workers = [machine.start("serve", "jobs", "--parallel", 1) for machine in machines]
        for worker in workers:
            worker.says("is ready")
        until(lambda: any("visit: succeeded" in worker.log for worker in workers))

        def is_running_a_row(worker):
            return any(run.pid == worker.popen.pid and not run.status for run in store.recent_runs(10))

        office.write_job("job.yaml", ordering_job(portal))
        office.write_rows(rows)
        batch = office.start(*BATCH, "--inputs", "rows.csv", "--parallel", 1)
        until(lambda: len(portal.orders) >= ORDERS // 5, 5 * ORDERS + 100)
        victim = until(lambda: next(filter(is_running_a_row, workers), None))
        victim.kill()
        until(lambda: len(portal.orders) >= ORDERS // 2, 5 * ORDERS + 100)
        postgres.stop()
        time.sleep(1)
        postgres.start()
        batch.ended()

        assert_each_ordered_once(portal, rows, office.read_report())
        assert len(portal.orders) >= ORDERS - 4
        workers.remove(victim)
        assert len({run.pid for run in store.recent_runs(10 * ORDERS) if run.job == "reorder"}) == 4
        assert [str(request) for request in site.requests].count("GET /") == 1
        for worker in workers:
            worker.popen.terminate()
        assert [worker.ended().code for worker in workers] == [0, 0]
