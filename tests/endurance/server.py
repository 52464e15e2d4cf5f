"""A `cordon serve` that lives for the whole soak: what is done to its runs, and what it holds."""

import re
import secrets
import signal
import sqlite3
import threading
from pathlib import Path

import psutil
import requests

from orchestrator.sandbox import container, engine
from orchestrator.store import Store
from tests.endurance.faults import nursery_of, signal_in_container
from tests.support.commands import containers_of, is_running

PARALLEL = 6


class Server:
    """A run is named by its requisition, which is also the id of its work."""

    def __init__(self, machine):
        self._scratch = machine.folder / "tmp"
        self._scratch.mkdir()
        self._folders_before = _unused_socket_folders()
        self._volumes_before = _volumes()
        token = secrets.token_hex(32)
        machine.variables |= {"TMPDIR": str(self._scratch), "CORDON_CONSOLE_TOKEN": token}
        self.command = machine.start("serve", "--port", 0, "--parallel", PARALLEL)
        self.command.says("is ready")
        self.process = psutil.Process(self.command.popen.pid)
        self.store = Store.open(machine.settings)
        self.shops = {}
        """By requisition."""
        self._home = machine.settings.home
        self._url = re.search(r"The console is at (http://[^/\s]+)", self.command.log)[1]
        self._headers = {"Authorization": f"Bearer {token}"}

    def answer_questions(self):
        for question in self._call("GET", "/approvals").json():
            decision = "deny" if "denied.test" in str(question) else "approve"
            self._call("POST", f"/approvals/{question['id']}", json={"decision": decision})

    def cancel(self, requisition):
        self._call("POST", f"/runs/{self._run_id(requisition)}/cancel")

    def kill_browser(self, requisition):
        signal_in_container(container.name_of(self._run_id(requisition)), "browser", int(signal.SIGKILL))

    def kill_gate(self, requisition):
        port = self.shops[requisition].port
        [gate] = (gate for gate in nursery_of(self.process).children() if port in _ports_called_by(gate))
        gate.kill()

    def lock_database(self, _requisition):
        other = sqlite3.connect(self._home / "cordon.db", timeout=20, check_same_thread=False)
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(1, other.close).start()

    def holdings(self):
        """Of an idle server: its spare's container and gate, and the nursery."""
        nursery = nursery_of(self.process)
        return {
            "Processes": len(self.process.children(recursive=True)),
            "Threads": self.process.num_threads(),
            "Descriptors": self.process.num_fds() + nursery.num_fds(),
            **{name: len(found) for name, found in self.leftovers().items()},
        }

    def leftovers(self):
        files = {*self._scratch.iterdir(), *(self._home / "running").iterdir()}
        files = {path for path in files if not path.name.startswith("cordon-image-")}
        return {
            "Containers": containers_of(self.process.pid),
            "Volumes": _volumes() - self._volumes_before,
            "Temporary files": files | (_unused_socket_folders() - self._folders_before),
        }

    def stop(self):
        """Returns the processes that outlived it."""
        family = self.process.children(recursive=True)
        self.store.close()
        self.command.popen.terminate()
        assert self.command.ended().code == 0, self.command.log
        return list(filter(is_running, psutil.wait_procs(family, timeout=5)[1]))

    def _run_id(self, requisition):
        return self.store.runs_of_work(requisition)[0].id

    def _call(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False
            answer = session.request(method, f"{self._url}/api{path}", headers=self._headers, **options)
        answer.raise_for_status()
        return answer


def _ports_called_by(process):
    try:
        return {connection.raddr.port for connection in process.net_connections() if connection.raddr}
    except psutil.NoSuchProcess:
        return set()


def _volumes():
    return {volume["Name"] for volume in engine.connect().volumes()["Volumes"] or []}


def _unused_socket_folders():
    folders, in_use = set(Path("/tmp").glob("cordon-????????/")), Path("/proc/net/unix").read_text()
    return {folder for folder in folders if f"{folder}/" not in in_use}
