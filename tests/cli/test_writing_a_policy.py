"""`cordon init`, `policy suggest`, and `policy check` as an explanation."""

import re
import sys

import pexpect
import pytest
from ruamel.yaml import YAML

from orchestrator import Job, run_job
from tests.support.commands import cordon, environment
from tests.support.records import FakeRun, archive_in, command
from tests.support.web import Reply, Website

SCRIPT = {"Content-Type": "text/javascript"}


@pytest.fixture
def web(authority):
    with (
        Website("portal.test", authority.server("portal.test")) as portal,
        Website("cdn.test", authority.server("cdn.test")) as cdn,
        Website("api.test", authority.server("api.test")) as api,
        Website("ads.test", authority.server("ads.test")) as ads,
    ):
        cdn.page(
            "/app.js",
            Reply(200, SCRIPT, f"document.write('<iframe src={api.page('/frame', 'Hi')}></iframe>')"),
        )
        portal.page(
            "/",
            f"<title>Parts\u2028sites: {{x}}</title><script src={cdn.url('/app.js')}></script>"
            f"<img src={ads.url('/pixel')}>",
        )
        yield portal, cdn, api, ads


def access_in(path):
    return {site.bare.pattern.host: site.bare.access for site in Job.load(path).sites}


def test_init_asks_about_each_host_and_looks_again(web, settings, tmp_path):
    portal, _, _, ads = web
    answers = {"cdn": "y", "ads": "n", "api": "y"}
    arguments = ["-m", "orchestrator", "init", portal.url()]
    with pexpect.spawn(
        sys.executable, arguments, cwd=tmp_path, env=environment(settings), encoding="utf-8", timeout=90
    ) as terminal:
        while terminal.expect([r"  (\w+)\.test:\d+ \([^\n]*\[y/N\]", "Wrote job.yaml"]) == 0:
            terminal.sendline(answers.pop(terminal.match[1]))
        terminal.expect(pexpect.EOF)
    assert (terminal.exitstatus, answers, ads.connections) == (0, {}, 0)
    assert access_in(tmp_path / "job.yaml") == {
        "portal.test": "read",
        "cdn.test": "assets",
        "api.test": "read",
    }
    assert f'# "ads.test:{ads.port}": assets' in (tmp_path / "job.yaml").read_text()


def test_init_accepts_nothing_unasked_and_overwrites_nothing(web, settings, tmp_path):
    portal, cdn, _, _ = web
    arguments = ("init", f"portal.test:{portal.port}", "-o", tmp_path / "job.yaml", "--local", "1")
    done = cordon(settings, *arguments)
    assert done.stdout.endswith("job.yaml --local=1\n")
    assert (done.returncode, cdn.connections, "left out" in done.stderr) == (0, 0, True)
    assert access_in(tmp_path / "job.yaml") == {"portal.test": "read"}
    assert "already there" in command(settings.home, *arguments).output


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("file:///etc/passwd", "not on the web"),
        ("https://me:pw@a.test/", "no user name"),
        ("http://localhost:1/", "--local 1"),
        ("http://127.0.0.1:1/", "Error: the site"),
    ],
)
def test_init_explains_a_bad_address(tmp_path, url, message):
    done = command(tmp_path, "init", url, "-o", tmp_path / "job.yaml")
    assert (done.exit_code, message in done.output, (tmp_path / "job.yaml").exists()) == (2, True, False)


async def test_the_suggested_lines_let_the_run_through_and_no_more(web, settings, make_job):
    portal, cdn, _, _ = web
    cdn.page("/app.js", Reply(200, SCRIPT, ""))
    fields = "<input name=part value=X-42><input name=csrf_token value=t0k>"
    form = f"<form method=post action=/orders>{fields}<button>Order</button></form>"
    portal.page("/", f"<script src={cdn.url('/app.js')}></script>{form}")
    portal.route("POST /orders")(lambda _: "Ordered")
    job = {
        "sites": {portal.origin: "write"},
        "inputs": {"part": "X-42"},
        "steps": [{"goto": "/"}, {"click": {"button": "Order"}}],
    }
    refused = await run_job(first := make_job(job), settings=settings)
    assert (refused.status, portal.writes, cdn.requests) == ("needs_human", [], [])

    sites = YAML(typ="safe").load(command(settings.home, "policy", "suggest", refused.run_id).stdout)["sites"]
    order = {"request": "POST /orders", "fields": {"part": "{{ part }}"}, "ignore": ["csrf_token"]}
    assert sites == {
        f"cdn.test:{cdn.port}": {"access": "assets", "paths": ["/app.js"]},
        f"portal.test:{portal.port}": {"access": "write", "allow": [order]},
    }
    assert first.path.read_text() == first.source
    outcome = await run_job(make_job(job | {"sites": sites}), settings=settings)
    assert (outcome.status, outcome.blocked, len(portal.writes)) == ("succeeded", [], 1)


def test_a_page_cannot_write_its_own_rules(tmp_path):
    run = FakeRun(archive_in(tmp_path))
    run.request("https://*.example.com/", "blocked", cause="unlisted")
    run.request(
        "https://a.example/*/{{ x }}",
        "blocked",
        "POST",
        cause="unlisted",
        suggested_read="x\nevil.example: write",
    )
    run.request("http://169.254.169.254/", "blocked", cause="local", reason="no\nevil.example: write")
    run.write("https://b.example/denied", ruling="denied")
    run.write("https://b.example/star", [("*", "[masked]")], ruling="unanswered")
    run.seal()
    lines = command(tmp_path, "policy", "suggest").stdout
    assert YAML(typ="safe").load(lines) == {
        "sites": {"a.example": {"access": "write", "paths": ["/%2A/%7B%7B%20x%20%7D%7D"]}}
    }
    assert lines.count("\n#   ") == 4


def test_check_explains_a_job_and_flags_what_is_broad(tmp_path):
    (path := tmp_path / "job.yaml").write_text(
        "task: Order.\nsites:\n  '*.example.com': read\n  portal.example.com:\n    access: write\n"
        "    reads: [POST /*]\n    allow:\n      - {request: POST /orders, fields: any}\n"
        "      - {request: POST /notes, fields: {size: {max: 9}}}\nactions: {allow: [script]}\n"
    )
    done = command(tmp_path, "policy", "check", path)
    assert done.exit_code == 0
    assert "portal.example.com: may open pages; a write waits for approval" in done.stdout
    assert "size is at most 9" in done.stdout
    assert re.findall(r"Warning +job.yaml:(\d+)", done.stdout) == ["3", "8", "6", "4", "10"]
    assert "has no `verify`" in done.stdout

    path.write_text("task: Order.\nsites: {portal.example.com: write}\nverify: [text: Thanks]\n")
    assert "Warning" not in command(tmp_path, "policy", "check", path).stdout
