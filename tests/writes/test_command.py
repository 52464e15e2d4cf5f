"""`cordon run` at a terminal: its questions, and what a rerun does after `kill -9`."""

import json
import re
import signal
import sys

import pexpect
import pytest

from tests.support.commands import containers_of, cordon, environment, eventually, start_cordon
from tests.support.web import redirect
from tests.writes.shop import ALLOW, ORDER, arrived

# pexpect forks only to exec.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of forkpty:DeprecationWarning")

PROMPT = r"\[s\]how all: "


@pytest.fixture
def job_file(tmp_path):
    def write(job):
        (path := tmp_path / "job.yaml").write_text(json.dumps(job))
        return path

    return write


@pytest.fixture
def terminal(settings):
    started = []

    def start(*arguments):
        command = ["-m", "orchestrator", *map(str, arguments)]
        variables = environment(settings, NO_COLOR=1, TERM="dumb", COLUMNS=80)
        started.append(pexpect.spawn(sys.executable, command, env=variables, encoding="utf-8", timeout=90))
        return started[-1]

    yield start
    for process in started:
        process.close(force=True)


def exit_code(process):
    process.expect(pexpect.EOF)
    return process.wait()


def test_a_person_sees_the_card_unfolds_it_and_approves(shop, job_file, terminal):
    shop.show("<script>document.forms[0].csrf.value = '\\x1b[2J\\u202egnp'</script>")
    process = terminal("run", job_file(shop.job({"fill": {"label": "Quantity"}, "with": "50"}, ORDER)))
    process.sendline("y")  # Typed ahead, so it answers nothing.

    process.expect(PROMPT)
    assert re.search(
        rf'POST {shop.url("/orders")}\s+from button "Order"\s+Quantity  50\s+and 1 more: csrf', process.before
    )
    process.sendline("s")
    process.expect(PROMPT)
    assert r"\x1b[2J\u202egnp" in process.before and process.before.isascii()
    assert arrived(shop) == []

    process.sendline("y")
    assert (exit_code(process), arrived(shop)) == (0, ["POST /orders"])
    assert "at the terminal" in process.before


@pytest.mark.parametrize(("keys", "code"), [("n\n", 1), ("\x03", 130), ("\x04", 3), ("\n", 3)])
def test_no_other_key_sends(shop, job_file, terminal, keys, code):
    process = terminal("run", job_file(shop.job(ORDER, approval={"wait": "3s" if keys == "\n" else "1m"})))
    process.expect(PROMPT)
    process.send(keys)

    assert (exit_code(process), arrived(shop)) == (code, [])


def test_a_run_goes_on_when_nobody_reads_its_progress(shop, job_file, settings):
    with start_cordon(
        settings, "run", job_file(shop.job(ORDER, rules={"allow": ALLOW})), "--json"
    ) as process:
        process.stderr.close()
        assert json.load(process.stdout)["status"] == "succeeded"
    assert (process.returncode, arrived(shop)) == (0, ["POST /orders"])


def kill(process):
    process.kill(signal.SIGKILL)
    process.wait()
    eventually(lambda: not containers_of(process.pid))


def test_killed_while_held_it_may_run_again(any_shop, job_file, terminal, settings):
    process = terminal("run", job_file(any_shop.job(ORDER, name="order", key="R-1")))
    process.expect(PROMPT)
    kill(process)
    assert arrived(any_shop) == []

    job = job_file(any_shop.job(ORDER, name="order", key="R-1", rules={"allow": ALLOW}))
    assert (cordon(settings, "run", job).returncode, arrived(any_shop)) == (0, ["POST /orders"])


@pytest.mark.parametrize("stage", ["sending", "answered"])
def test_killed_after_it_left_it_waits_for_a_person(any_shop, job_file, terminal, settings, stage):
    any_shop.on_order(any_shop.hang if stage == "sending" else lambda _: redirect("/slow"))
    any_shop.route("GET /slow")(any_shop.hang)
    job = job_file(any_shop.job(ORDER, name="order", key="R-1", rules={"allow": ALLOW}))
    process = terminal("run", job)
    if stage == "answered":
        process.expect("the site answered 303")
    eventually(lambda: any_shop.writes)
    kill(process)

    rerun = cordon(settings, "run", job)
    assert (rerun.returncode, arrived(any_shop)) == (4, ["POST /orders"])

    any_shop.on_order(lambda _: "Thanks.")
    killed = re.search(r"cordon runs resolve (\S+)", rerun.stdout)[1]
    found, status, orders = ("--not-sent", "succeeded", 2) if stage == "sending" else ("--sent", "skipped", 1)
    assert cordon(settings, "runs", "resolve", killed, found).returncode == 0
    assert json.loads(cordon(settings, "run", job, "--json").stdout)["status"] == status
    assert len(any_shop.writes) == orders
