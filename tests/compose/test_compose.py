"""`docker compose up` in a fresh copy of the project: with the plugin if there is one, else with v1."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from tenacity import Retrying, stop_after_delay, wait_fixed

from orchestrator.sandbox import container, engine

PROJECT = Path(__file__).parents[2]
NEEDED = ("compose.yaml", ".dockerignore", "pyproject.toml", "README.md", "LICENSE", "compose")
PACKAGES = ("orchestrator", "proxy_addons", "sandbox_image")
SAMPLES = ("jobs/order.yaml", "jobs/invoices.yaml")


def eventually(attempt):
    return Retrying(stop=stop_after_delay(180), wait=wait_fixed(0.3), reraise=True)(attempt)


def compose_command():
    for command in (["docker", "compose"], ["docker-compose"]):
        if (
            shutil.which(command[0])
            and not subprocess.run([*command, "version"], capture_output=True).returncode
        ):
            return command
    return (pytest.fail if os.environ.get("CI") else pytest.skip)("Docker Compose is not installed.")


@pytest.fixture
def clone(tmp_path, sandbox_image):
    (tmp_path / "jobs").mkdir()
    for name in (*NEEDED, *PACKAGES, *SAMPLES):
        (shutil.copytree if (PROJECT / name).is_dir() else shutil.copy)(PROJECT / name, tmp_path / name)
    base = subprocess.check_output([sys.executable, "-m", "orchestrator", "image", "base"], text=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        (tmp_path / ".env").write_text(f"{base}CORDON_PORT={free.getsockname()[1]}\n")
    return tmp_path


@pytest.fixture
def compose(clone):
    name, command = f"cordon-test-{secrets.token_hex(4)}", compose_command()

    def run(*arguments):
        done = subprocess.run([*command, "-p", name, *arguments], cwd=clone, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run.containers = lambda: engine.connect().containers(
        all=True, filters={"label": f"com.docker.compose.project={name}"}
    )
    yield run
    print(run("logs"))
    run("down", "--volumes", "--rmi", "local")


@pytest.mark.timeout(900)
def test_it_runs_the_sample_jobs_and_leaves_no_container(compose, clone):
    compose("up", "--detach")
    origin, token = eventually(
        lambda: re.search(r"(http://\S+)/sign-in\?token=([\w-]+)", compose("logs")).groups()
    )
    eventually(lambda: requests.get(f"{origin}/healthz").raise_for_status())
    published = [port for found in compose.containers() for port in found["Ports"] if "PublicPort" in port]
    assert [f"http://{port['IP']}:{port['PublicPort']}" for port in published] == [origin]
    assert origin.startswith("http://127.0.0.1:")
    assert requests.get(f"{origin}/api/jobs").status_code == 401

    def api(path, body=None):
        headers = {"Authorization": f"Bearer {token}"}
        answer = requests.request(
            "POST" if body else "GET", f"{origin}/api/{path}", json=body, headers=headers
        )
        assert answer.ok, answer.text
        return answer.content and answer.json()

    started = [api("runs", {"job": job})["id"] for job in ("demo-order", "demo-invoices")]
    waiting = eventually(lambda: api("approvals")[0])
    assert ["quantity", "50"] in waiting["approval"]["fields"]
    api(f"approvals/{waiting['id']}", {"decision": "approve"})
    order, invoices = runs = [api(f"runs/{run}?wait=180") for run in started]
    assert [(run["status"], run["reason"]) for run in runs] == [("succeeded", None)] * 2
    assert order["outcome"]["result"]["order_id"] == "SO-20481"
    assert ["maker.test" in blocked["url"] for blocked in order["outcome"]["blocked"]] == [True]
    assert len(list(clone.glob("jobs/invoices/*.pdf"))) == len(invoices["outcome"]["downloads"]) == 4

    # One more is still waiting for its approval when everything is taken down.
    api("runs", {"job": "demo-order"})
    unfinished = eventually(lambda: api("approvals")[0])
    machines = tuple(found["Id"][:12] for found in compose.containers())

    def browsers():
        labelled = engine.connect().containers(all=True, filters={"label": container.OWNER_LABEL})
        return [
            found["Names"][0]
            for found in labelled
            if found["Labels"][container.OWNER_LABEL].startswith(machines)
        ]

    def none_is_left():
        assert browsers() == compose.containers() == []

    assert f"/{container.name_of(unfinished['run_id'])}" in browsers()
    compose("down", "--timeout", "1")
    eventually(none_is_left)
