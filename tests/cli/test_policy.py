import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from orchestrator.cli.policy import policy
from orchestrator.errors import SetupError

JOB = """\
task: Order {{ part }}.
inputs: {part: {type: string}}
result: {type: object}
sites:
  "*.docs.test": read
  http://localhost:8000: read
  portal.test:
    access: write
    confirm: [GET /cancel]
    websockets: [/live]
    allow:
      - {request: POST /ping, fields: any}
      - {request: POST /orders, fields: {part: "{{ part }}"}}
"""
CORDON = "from orchestrator.cli import main; main()"


@pytest.fixture
def job(tmp_path):
    (tmp_path / "job.yaml").write_text(JOB)
    return tmp_path / "job.yaml"


@pytest.fixture
def check(job):
    def run(*arguments, stdin=None, env=None):
        command = ["check", str(job), *arguments]
        return CliRunner().invoke(policy, command, input=stdin, env=env, catch_exceptions=False)

    return run


@pytest.mark.parametrize(
    ("arguments", "allowed", "decision", "reason"),
    [
        ("https://a.DOCS.test/x", True, "allowed", "a read"),
        ("https://other.test/", False, "blocked", "not among the job's sites"),
        ("https://other.test\\@portal.test/", False, "blocked", "other.test"),
        ("portal.test", False, "blocked", "write it in full"),
        ("javascript:alert(1)", False, "blocked", "only http and https"),
        ("http://localhost:8000/", False, "blocked", "--local"),
        ("http://localhost:8000/ --local 1,8000", True, "allowed", "a read"),
        ("wss://portal.test/live", True, "allowed", "a read"),
        ("wss://portal.test/other", False, "blocked", "WebSocket"),
        ("https://portal.test/cancel", False, "held", "`confirm` rule"),
        ("https://docs.test/ --method post", False, "blocked", "read-only"),
        ("https://portal.test/a/../ping#x --method POST", True, "held", "POST /ping (job.yaml:12)"),
        ("https://portal.test/orders?part=X --method POST", False, "held", "needs approval"),
        ("https://portal.test/orders?part=X --method POST --input part=X", True, "held", "job.yaml:13"),
        ("https://portal.test/orders?part=Y --method POST --input part=X", False, "held", "another value"),
    ],
)
def test_one_url(check, arguments, allowed, decision, reason):
    result = check(*arguments.split(), "--json")
    line = json.loads(result.stdout)
    assert (line["url"], line["allowed"], line["decision"]) == (arguments.split()[0], allowed, decision)
    assert reason in line["reason"]
    assert result.exit_code == (0 if allowed else 1)


def test_a_rule_that_is_left_out_is_named(check):
    assert "job.yaml:13: this rule is left out" in check("https://portal.test/").stderr
    assert check("https://portal.test/", "--input", "part=a=b").stderr == ""


def test_urls_come_from_standard_input_in_order(check):
    result = check("--json", stdin=b"\xef\xbb\xbfhttps://docs.test/\r\n\n  \n\xff\nhttps://portal.test/")
    assert [json.loads(line)["allowed"] for line in result.stdout.splitlines()] == [True, False, True]
    assert result.exit_code == 1


def test_a_terminal_obeys_nothing_in_a_url(check):
    [line] = check("https://docs.test/\x1b]0;x\x07\n\u202e\udcff").stdout.splitlines()
    assert "https://docs.test/\\x1b]0;x\\x07\\n\\u202e" in line
    assert line.isprintable()


def test_flags_add_to_the_environment(check):
    assert check("http://localhost:8000/", "--local", "1", env={"CORDON_LOCAL": "8000"}).exit_code == 0


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--input part", "NAME=VALUE"),
        ("--input part=a --input part=b", "twice"),
        ("--input prat=a", "Did you mean 'part'?"),
        ("--resolve a.test", "^--resolve: "),
        ("--local web", "^--local: "),
        ("--method /orders", "not an HTTP method"),
    ],
)
def test_bad_flags(check, flags, words):
    with pytest.raises(SetupError, match=words):
        check("https://portal.test/", *flags.split())


def test_a_bad_job_exits_with_2(job):
    job.write_text("task: a\nsite: {a.test: read}")
    done = subprocess.run([sys.executable, "-c", CORDON, "policy", "check", job, "x"], capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"job.yaml:2: unknown key 'site'. Did you mean 'sites'?" in done.stderr
    assert b"Traceback" not in done.stderr


def test_it_answers_each_line_at_once_and_imports_nothing_heavy(job, tmp_path):
    command = [sys.executable, "-X", "importtime", "-c", CORDON, "policy", "check", job, "--json"]
    with (
        (tmp_path / "imports").open("w") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        process.stdin.write(b"https://portal.test/\n")
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["allowed"]
    lines = (tmp_path / "imports").read_text().splitlines()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "proxy_addons" in imported
    assert not imported & {"anthropic", "mitmproxy", "docker", "sqlalchemy", "jsonschema"}
