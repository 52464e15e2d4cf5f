"""The `cordon` command as a real process, and what it leaves behind."""

import json
import os
import subprocess
import sys
import time

import psutil

from orchestrator.sandbox import container, engine


def environment(settings, **more):
    resolve = ",".join(f"{name}={address}" for name, address in settings.resolve.items())
    cordon = {
        "CORDON_HOME": settings.home,
        "CORDON_RESOLVE": resolve,
        "CORDON_CA_FILE": settings.ca_file or "",
    }
    return os.environ | {name: str(value) for name, value in (cordon | more).items()}


def start_cordon(settings, *arguments, **variables):
    return subprocess.Popen(
        [sys.executable, "-m", "orchestrator", *map(str, arguments)],
        env=environment(settings, **variables),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def cordon(settings, *arguments, seconds=120, **variables):
    return finished(start_cordon(settings, *arguments, **variables), seconds)


def finished(process, seconds=120):
    with process:
        try:
            stdout, stderr = process.communicate(timeout=seconds)
        finally:
            process.kill()
    assert "Traceback" not in stderr, stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def outcome_of(done):
    return json.loads(done.stdout)


def containers_of(pid):
    found = engine.connect().containers(all=True, filters={"label": container.OWNER_LABEL})
    return [each["Id"] for each in found if each["Labels"][container.OWNER_LABEL].endswith(f"/{pid}")]


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.02)
    return value


def inside(session, *command):
    """Run a command in the session's container, as the browser's own user."""
    api = engine.connect()
    return api.exec_start(api.exec_create(container.name_of(session.run_id), list(command))).decode()
