"""One `cordon run` that signs in and orders while a fault strikes, and then a rerun with the fault mended."""

import json
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from orchestrator.audit import Archive
from orchestrator.audit.verification import State, verify
from orchestrator.errors import BAD_SETUP_EXIT_CODE, Status
from orchestrator.outcome import WriteState
from orchestrator.settings import load_settings
from orchestrator.store import Store
from orchestrator.vault import Vault
from tests.endurance.faults import FAULTS
from tests.endurance.shop import Moment, Shop
from tests.support.commands import containers_of, eventually, is_running, start_cordon

LONGEST = 150  # Seconds that a run may take to end. A stalled engine costs two calls of 60.
REQUISITION = "R-1"
NOT_STARTED = "not started"


@dataclass
class Finding:
    status: str = "no ending"
    reason: str = ""
    seconds: float = 0.0  # From the fault to the end of the process
    received: int = 0
    log: str = "none"
    rerun: str = ""
    problems: list[str] = field(default_factory=list)

    def expect(self, holds, otherwise):
        if not holds:
            self.problems.append(otherwise)


def try_fault(fault, moment):
    with ExitStack() as lasting:
        folder = Path(lasting.enter_context(tempfile.TemporaryDirectory(prefix="trial-", dir="/tmp")))
        return Trial(folder, lasting).run(fault, moment)


class Trial:
    """A fault may add `variables`. It is undone by `mending`, and what it set up by `lasting`."""

    def __init__(self, folder, lasting):
        self.folder, self.home = folder, folder / "home"
        self.home.mkdir(mode=0o700)
        self.lasting = lasting
        self.mending = ExitStack()
        self.variables = {"CORDON_DATABASE_URL": ""}
        self._shop = lasting.enter_context(Shop())
        self._found = Finding()
        self._family = set()
        self._struck_at = None
        self._has_struck = threading.Event()

    def run(self, fault, moment):
        strike, found = FAULTS[fault](self), self._found
        self._prepare()
        self._shop.hooks[REQUISITION, moment] = lambda: self._strike(strike)
        with self.mending:
            with self._start() as command:
                if moment is Moment.START:
                    self._strike(strike)
                outcome = self._outcome(command)
            found.seconds = time.monotonic() - (self._struck_at or 0)
            found.expect(self._has_struck.wait(10), "the fault never struck")
            # Only the engine can remove a container, and one that it never started waits for the next run.
            found.expect(fault.startswith("engine") or not containers_of(command.pid), "a container is left")
        found.status, found.reason = outcome["status"], outcome["reason"] or ""
        self._check_writes(outcome)
        self._check_log()
        self._check_rerun()
        found.expect(_soon(lambda: not containers_of(command.pid)), "a container stays")
        found.expect(_soon(lambda: not any(map(is_running, self._family))), "a process is left")
        for process in self._family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        return found

    def _prepare(self):
        url = self.variables["CORDON_DATABASE_URL"] or None
        self._settings = load_settings(home=self.home, database_url=url, resolve={"*.test": "127.0.0.1"})
        Vault(self._settings).set(self._shop.credential)
        Store.open(self._settings).close()
        (self.folder / "job.yaml").write_text(json.dumps(self._shop.job()))

    def _start(self):
        arguments = "run", self.folder / "job.yaml", "--json", "--input", f"requisition={REQUISITION}"
        command = start_cordon(self._settings, *arguments, **self.variables)
        self.process = psutil.Process(command.pid)
        return command

    def _strike(self, strike):
        self._family.update(self.process.children(recursive=True))
        self._struck_at = time.monotonic()
        strike()
        self._has_struck.set()

    def _outcome(self, command):
        try:
            output, errors = command.communicate(timeout=LONGEST)
        except subprocess.TimeoutExpired:
            for process in [*self.process.children(recursive=True), self.process]:
                process.kill()
            output, errors = command.communicate()
        self._found.expect("Traceback" not in errors, f"a traceback: {errors[errors.find('Traceback') :]}")
        if output:
            outcome = json.loads(output)
            self._found.expect(command.returncode == Status(outcome["status"]).exit_code, "a wrong exit code")
            return outcome
        is_refused = command.returncode == BAD_SETUP_EXIT_CODE
        self._found.expect(is_refused, f"no outcome, and the exit code {command.returncode}")
        return {"status": NOT_STARTED if is_refused else "no ending", "reason": errors.strip(), "writes": []}

    def _check_writes(self, outcome):
        found = self._found
        found.received = len(self._shop.orders)
        reported = sum(WriteState(write["state"]).has_left for write in outcome["writes"])
        may_be_lost = found.status == Status.UNCERTAIN and (reported, found.received) == (1, 0)
        found.expect(reported == found.received or may_be_lost, f"{reported} writes are reported as sent")
        found.expect(found.received or found.status != Status.SUCCEEDED, "it succeeded with no order")

    def _check_log(self):
        archive = Archive(self._settings)
        if archive.folders():
            findings = list(verify(archive, (), None, ()))
            self._found.log = next((one.state for one in findings if one.run_id), "none")
            for one in findings:
                self._found.expect(one.state is not State.ALTERED, f"the log seems altered: {one.detail}")

    def _check_rerun(self):
        found = self._found
        self._shop.hooks.clear()
        with self._start() as command:
            found.rerun = self._outcome(command)["status"]
        orders = len(self._shop.orders)
        found.expect(orders == 1 or (orders, found.rerun) == (0, Status.UNCERTAIN), f"{orders} orders in all")
        found.expect(not self._shop.unapproved, f"unapproved writes arrived: {self._shop.unapproved}")


def _soon(condition):
    with suppress(AssertionError):
        return eventually(condition, 10)
    return False
