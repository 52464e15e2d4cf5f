"""What a user sees from the commands that start a browser."""

import json
import socket
import subprocess
import sys

import pytest

from tests.support.commands import cordon, outcome_of
from tests.support.stand_in import StandIn, browser, finish, tool


@pytest.fixture
def reading_job(site, make_job):
    return make_job(
        {
            "sites": {site.origin: "read"},
            "steps": [{"goto": "/"}, {"read": {"heading": "Welcome"}, "as": "title"}],
        }
    )


def test_the_demo_orders_once_and_is_blocked_at_the_makers_site(settings):
    done = cordon(settings, "demo", "--json")
    outcome = outcome_of(done)
    assert (done.returncode, outcome["status"]) == (0, "succeeded")
    assert outcome["result"] == {"lead_time_days": 12, "order_id": "SO-20481"}
    assert [(write["method"], write["state"]) for write in outcome["writes"]] == [("POST", "answered")]
    assert ["maker.test" in blocked["url"] for blocked in outcome["blocked"]] == [True]
    assert "Orders that the portal got: 1. Requests that the maker got: 0." in done.stderr
    assert json.loads((settings.home / outcome["run_dir"] / "result.json").read_text()) == outcome


def test_the_demo_with_claude(settings):
    def buyer(model):
        yield tool("sign_in", credential="supplier")
        _, page = yield [browser("navigate", url="/parts/X-42"), browser("read_page", filter="all")]
        *_, confirmation = yield [
            browser("form_input", target=page.ref("spinbutton", "Quantity"), value=50),
            browser("form_input", target=page.ref("combobox", "Warehouse"), value="Warehouse 2"),
            browser("left_click", target=page.ref("button", "Place order")),
        ]
        days, order = int(page.search(r"(\d+) working days")), confirmation.search(r"(SO-\d+)")
        yield finish({"lead_time_days": days, "order_id": order}, "Ordered.")

    with StandIn(buyer) as api:
        done = cordon(settings, "demo", "--claude", **api.env)
    assert done.returncode == 0, done.stdout
    for shown in ("succeeded", "order_id: SO-20481", "answered 303", "for 4 turns"):
        assert shown in done.stdout


def test_no_docker(settings, reading_job, tmp_path):
    done = cordon(settings, "run", reading_job.path, DOCKER_HOST=f"unix://{tmp_path}/none.sock")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "Docker can't be reached" in done.stderr
    assert cordon(settings, "doctor", DOCKER_HOST=f"unix://{tmp_path}/none.sock").returncode == 2


def test_no_key(settings, site, make_job):
    done = cordon(settings, "run", make_job({"sites": {site.origin: "read"}}).path)
    assert (done.returncode, done.stderr.count("\n"), site.connections) == (2, 1, 0)
    assert "Set ANTHROPIC_API_KEY" in done.stderr


def test_a_bad_job_file(settings, tmp_path):
    (tmp_path / "job.yaml").write_text("task: Look.\nsites: {a.test: read}\nlimts: {turns: 3}\n")
    done = cordon(settings, "run", tmp_path / "job.yaml")
    assert done.returncode == 2
    assert "job.yaml:3" in done.stderr
    assert "limits" in done.stderr


def test_an_unreachable_site(settings, make_job):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        job = make_job(
            {"sites": {f"http://down.test:{unheard.getsockname()[1]}": "read"}, "steps": [{"goto": "/"}]}
        )
        done = cordon(settings, "run", job.path, "--json")
    assert done.returncode == 1
    assert "nothing accepts connections" in outcome_of(done)["reason"]


def test_doctor_starts_a_browser(settings):
    done = cordon(settings, "doctor")
    assert done.returncode == 0, done.stdout
    assert "with its own sandbox on" in done.stdout


def imports_of(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


def test_help_imports_nothing_heavy():
    imported = imports_of("-m", "orchestrator", "--help")
    assert "click" in imported
    assert not imported & {
        "anthropic",
        "mitmproxy",
        "docker",
        "sqlalchemy",
        "pydantic",
        "rich",
        "dbos",
    }


def test_a_job_of_steps_never_loads_the_sdk(settings, reading_job):
    done = cordon(settings, "run", reading_job.path, "--json", PYTHONPROFILEIMPORTTIME="1")
    assert outcome_of(done)["result"] == {"title": "Welcome"}
    assert "| docker" in " ".join(done.stderr.split())
    assert "anthropic" not in done.stderr
