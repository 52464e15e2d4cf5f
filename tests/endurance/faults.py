"""What can break under a run. Each fault prepares a trial, and returns the function that strikes."""

import os
import re
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import psutil

from orchestrator.sandbox import engine
from tests.endurance.forwarder import Forwarder
from tests.support.commands import containers_of, eventually
from tests.support.postgres import running_postgres

SIGNALS = {"killed": signal.SIGKILL, "frozen": signal.SIGSTOP}


def signal_in_container(container, part, number):
    """Through Docker, since its processes are another user's."""
    api = engine.connect()
    if part == "relay":  # Process 1, which no signal from inside reaches.
        api.kill(container, number)
        return
    relay = psutil.Process(api.inspect_container(container)["State"]["Pid"])
    renderers = [
        one for one in relay.children(recursive=True) if "--type=renderer" in " ".join(one.cmdline())
    ]
    targets = {"browser": relay.children(), "renderer": renderers}[part]
    ids = [
        re.search(r"NSpid:\s+\d+\s+(\d+)", Path(f"/proc/{one.pid}/status").read_text())[1] for one in targets
    ]
    assert ids, f"the container has no {part}"
    api.exec_start(api.exec_create(container, ["sh", "-c", f"kill -{number} {' '.join(ids)}"]))


def nursery_of(process):
    return eventually(
        lambda: next((one for one in process.children() if "proxy_addons.nursery" in one.cmdline()), None)
    )


def _in_container(part, number, trial):
    return lambda: signal_in_container(containers_of(trial.process.pid)[0], part, int(number))


def _gate(number, trial):
    return lambda: nursery_of(trial.process).children()[0].send_signal(number)


def _nursery(number, trial):
    return lambda: nursery_of(trial.process).send_signal(number)


def _engine(break_it, trial):
    forwarder = trial.lasting.enter_context(closing(Forwarder(trial.folder / "docker")))
    trial.variables["DOCKER_HOST"] = forwarder.address
    trial.mending.callback(forwarder.mend)

    def strike():
        if containers_of(trial.process.pid):
            break_it(forwarder)
        else:  # The worst time is between creating the container and starting it.
            forwarder.on_attach = lambda: break_it(forwarder)
            trial.mending.callback(setattr, forwarder, "on_attach", lambda: None)

    return strike


def _sqlite_locked(seconds, trial):
    def strike():
        other = sqlite3.connect(trial.home / "cordon.db", check_same_thread=False)
        trial.mending.callback(other.close)
        other.execute("BEGIN IMMEDIATE")
        if seconds:
            threading.Timer(seconds, other.close).start()

    return strike


def _postgres(trial):
    server = trial.lasting.enter_context(running_postgres())
    trial.variables["CORDON_DATABASE_URL"] = server.new_database()
    return server


def _postgres_killed(trial):
    server = _postgres(trial)
    trial.mending.callback(server.start)
    return server.kill


def _postgres_restarted(trial):
    server, restarted = _postgres(trial), threading.Timer(1, lambda: server.start())
    trial.mending.callback(restarted.join)
    return lambda: (server.kill(), restarted.start())


def _postgres_frozen(trial):
    server = _postgres(trial)
    trial.mending.callback(server.send_signal, signal.SIGCONT)
    return lambda: server.send_signal(signal.SIGSTOP)


def _files_capped(trial):
    return lambda: trial.process.rlimit(psutil.RLIMIT_FSIZE, (0, 0))


def _disk_full(trial):
    """Needs root."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs", trial.home], check=True)
    trial.lasting.callback(subprocess.run, ["umount", "--lazy", trial.home], check=True)
    ballast = trial.home / "ballast"
    trial.mending.callback(ballast.unlink)

    def strike():
        with ballast.open("wb", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(4096))
        assert os.statvfs(trial.home).f_bavail == 0

    return strike


FAULTS = {
    **{
        f"{part} {how}": partial(_in_container, part, number)
        for part in ("renderer", "browser", "relay")
        for how, number in SIGNALS.items()
    },
    **{f"gate {how}": partial(_gate, number) for how, number in SIGNALS.items()},
    **{f"nursery {how}": partial(_nursery, number) for how, number in SIGNALS.items()},
    "engine cut off": partial(_engine, Forwarder.cut),
    "engine stalled": partial(_engine, Forwarder.stall),
    "SQLite locked for 2 s": partial(_sqlite_locked, 2),
    "SQLite locked": partial(_sqlite_locked, None),
    "Postgres restarted": _postgres_restarted,
    "Postgres killed": _postgres_killed,
    "Postgres frozen": _postgres_frozen,
    "files can't grow": _files_capped,
    "disk full": _disk_full,
}
