"""A fresh, hardened container for one run, and the reaping of any that a crash left."""

import contextlib
import functools
import json
import os
import socket
from datetime import datetime
from importlib import resources
from pathlib import Path
from typing import Any

import docker
import docker.errors

from orchestrator.errors import SetupError
from orchestrator.sandbox.programs import shared_programs

OWNER_LABEL = "cordon.owner"
RUN_LABEL = "cordon.run"

MEMORY_LIMIT = "2g"
MAX_PROCESSES = 1024
START_GRACE = 120  # seconds in which a container that was created must have started


def create(api: docker.APIClient, image: str, run_id: str, flags: list[str], timezone: str) -> str:
    details = api.inspect_image(image)  # type: ignore[no-untyped-call]
    hardening = api.create_host_config(
        network_mode="none",
        read_only=True,
        mounts=shared_programs(api, details),
        tmpfs={"/tmp": "rw,noexec,nosuid,nodev,size=1g,mode=1777"},
        shm_size="512m",
        cap_drop=["ALL"],
        security_opt=["no-new-privileges", f"seccomp={_seccomp_profile()}"],
        mem_limit=MEMORY_LIMIT,
        memswap_limit=MEMORY_LIMIT,
        pids_limit=MAX_PROCESSES,
        ulimits=[docker.types.Ulimit(name="core", soft=0, hard=0)],
        init=False,  # The relay does its work. An engine may be set to add one.
        auto_remove=True,
        log_config=docker.types.LogConfig(type="none"),  # The output is the wire.
    )
    created = api.create_container(
        details["Id"],
        command=flags,
        name=name_of(run_id),
        environment={"TZ": timezone},
        labels={OWNER_LABEL: f"{_machine()}/{os.getpid()}", RUN_LABEL: run_id},
        # Together these set StdinOnce: standard input closes when the wire does.
        stdin_open=True,
        detach=False,
        network_disabled=True,  # Spares the set-up of an empty network: 100 ms.
        use_config_proxy=False,  # The Docker client's proxy settings may hold a password.
        host_config=hardening,
    )
    # With no cgroup controller for a limit, the engine drops it and only warns.
    if dropped := [warning for warning in created.get("Warnings") or () if "discarded" in warning]:
        remove(api, created["Id"])
        raise SetupError(
            f"Docker can't limit the browser's memory or processes here: {dropped[0]} "
            "Rootless Docker needs cgroup v2, with the memory and pids controllers delegated by systemd."
        )
    return str(created["Id"])


def name_of(run_id: str) -> str:
    return f"cordon-{run_id}"


def remove(api: docker.APIClient, container: str) -> None:
    """Returns when it is gone. Safe to repeat."""
    with contextlib.suppress(docker.errors.NotFound):
        try:
            api.remove_container(container, force=True)
        except docker.errors.APIError as error:
            if error.status_code != 409:  # It is already removing itself.
                raise
            api.wait(container, timeout=api.timeout, condition="removed")


def reap(api: docker.APIClient) -> int:
    """Remove the containers that no run will come back for, and return how many there were."""
    orphans = [
        found for found in api.containers(all=True, filters={"label": OWNER_LABEL}) if _is_orphan(api, found)
    ]
    for orphan in orphans:
        remove(api, orphan["Id"])
    return len(orphans)


def _is_orphan(api: docker.APIClient, container: dict[str, Any]) -> bool:
    machine, _, pid = container["Labels"][OWNER_LABEL].rpartition("/")
    if machine == _machine():
        return not _is_alive(int(pid))
    if container["State"] != "created":  # It removes itself when its wire closes or falls silent.
        return False
    now = datetime.fromisoformat(api.info()["SystemTime"])  # The engine's clock may differ from this one.
    return bool(now.timestamp() - container["Created"] > START_GRACE)


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _machine() -> str:
    """Where a process id has meaning. Containers that share a host's name have their own ids."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()}/{namespace.stat().st_ino if namespace.exists() else 0}"


@functools.cache
def _seccomp_profile() -> str:
    return json.dumps(json.loads((resources.files("sandbox_image") / "seccomp.json").read_text()))
