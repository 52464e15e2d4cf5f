"""The `cordon` command in processes of its own, and a job that orders from the demo portal."""

import csv
import json
import os
import subprocess
import sys
from dataclasses import astuple

from orchestrator.demo.catalogue import PARTS, WAREHOUSES
from orchestrator.settings import load_settings
from orchestrator.vault import Credential, Vault
from tests.support.commands import eventually

VAULT_KEY = "5e" * 32
_PATIENCE = 150  # Seconds


def until(condition, patience=_PATIENCE):
    return eventually(condition, patience)


class Process:
    def __init__(self, command, folder, name, environment):
        self._output, self._log = folder / f"{name}.out", folder / f"{name}.err"
        with self._output.open("w") as output, self._log.open("w") as log:
            self.popen = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                process_group=0,
            )

    @property
    def output(self):
        return self._output.read_text()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def rows(self):
        return [json.loads(line) for line in self.output.splitlines()]

    @property
    def statuses(self):
        return [row["status"] for row in self.rows]

    def says(self, text):
        until(lambda: text in self.log or self.popen.poll() is not None)
        assert text in self.log, self.log

    def ended(self):
        self.code = self.popen.wait()
        assert "Traceback" not in self.log, self.log
        return self

    def kill(self):
        self.popen.kill()
        self.popen.wait()


class Machine:
    """A home and a working folder. Its processes end with it."""

    def __init__(self, folder, **variables):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.variables = {
            "CORDON_HOME": str(folder / "home"),
            "CORDON_RESOLVE": "*.test=127.0.0.1",
            "CORDON_VAULT_KEY": VAULT_KEY,
            **variables,
        }
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            print(process.log, file=sys.stderr)

    @property
    def settings(self):
        url = self.variables.get("CORDON_DATABASE_URL")
        return load_settings(home=self.folder / "home", database_url=url, vault_key=VAULT_KEY)

    def start(self, *arguments, module="orchestrator"):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        name = f"process-{len(self._processes)}"
        self._processes.append(Process(command, self.folder, name, os.environ | self.variables))
        return self._processes[-1]

    def run(self, *arguments):
        return self.start(*arguments).ended()

    def write_job(self, name, job):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(job, indent=1))
        draft.replace(path)

    def write_rows(self, rows, name="rows.csv"):
        with (self.folder / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)

    def read_report(self, name="report.csv"):
        with (self.folder / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def keep_credential(self, portal, password=None):
        Vault(self.settings).set(
            Credential(
                name="supplier",
                url=portal.login_url,
                username=portal.username,
                password=password or portal.password,
            )
        )


def ordering_job(portal, *, standing_approval=True, **changes):
    names = ["requisition", "part", "quantity", "warehouse"]
    rule = {
        "request": "POST /orders",
        "fields": {name: f"{{{{ {name} }}}}" for name in names},
        "ignore": ["csrf_token"],
    }
    return {
        "name": "reorder",
        "inputs": {name: {"type": "integer" if name == "quantity" else "string"} for name in names},
        "key": "{{ requisition }}",
        "credentials": ["supplier"],
        "sites": {portal.origin: {"access": "write", **({"allow": [rule]} if standing_approval else {})}},
        "steps": [
            {"sign_in": "supplier"},
            {"goto": "/parts/{{ part }}"},
            {"fill": {"label": "Quantity"}, "with": "{{ quantity }}"},
            {"select": {"label": "Warehouse"}, "with": "{{ warehouse }}"},
            {"fill": {"label": "Requisition"}, "with": "{{ requisition }}"},
            {"click": {"button": "Place order"}},
            {"read": {"beside": "Order number"}, "as": "order_id"},
        ],
        **changes,
    }


def order_rows(count):
    parts = list(PARTS)
    return [
        {
            "part": parts[n % len(parts)],
            "quantity": n + 1,
            "warehouse": WAREHOUSES[n % 3],
            "requisition": f"{n:05}",
        }
        for n in range(count)
    ]


def orders_of(portal):
    """In the shape of `order_rows`."""
    return [dict(zip(order_rows(1)[0], astuple(order)[1:], strict=True)) for order in portal.orders]
