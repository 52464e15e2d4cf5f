import json
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from orchestrator.errors import ActionError, SetupError
from orchestrator.job import Job
from orchestrator.job.checks import DownloadsCheck, SentCheck, TextCheck
from orchestrator.job.sections import ApprovalTimes, Browser, Downloads, Limits
from orchestrator.settings import load_settings
from proxy_addons.policy import Request

MANUAL = (Path(__file__).parents[2] / "docs/jobs.md").read_text("utf-8")
FULL_JOB = re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1]


def test_the_manuals_full_job(plan_of):
    plan = plan_of(FULL_JOB, requisition="0042", quantity="50")
    today = datetime.now(ZoneInfo("Europe/Berlin")).date()
    assert (plan.name, plan.key, plan.can_write) == ("reorder", "0042", True)
    assert plan.task == "Find the lead time of part X-42, then reorder 50 units."
    assert plan.inputs == {"requisition": "0042", "part": "X-42", "quantity": 50}
    assert plan.downloads == Downloads(("pdf", "csv"), 20_000_000, Path(f"/jobs/invoices/{today}"))
    assert plan.uploads.folder == Path("/jobs/outbox")
    assert plan.browser == Browser("de-DE", "Europe/Berlin", 1440, 900)
    assert (plan.approval.wait, plan.limits.time, plan.limits.cost) == (300, 5400, 2.5)


def test_defaults(plan_of):
    plan = plan_of("sites: {portal.test: read}")
    assert plan.limits == Limits(turns=40, actions=200, pages=100, time=600, cost=1, output=50_000)
    assert plan.approval == ApprovalTimes(wait=120, valid=86_400)
    assert (plan.name, plan.model, plan.can_write) == ("/jobs/job.yaml", "claude-opus-5-5", False)
    assert (plan.key, plan.downloads, plan.uploads, plan.contract.schema) == (None,) * 4
    assert plan_of("downloads: {}").downloads == Downloads((), 50_000_000, None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("limts: {turns: 1}", "unknown key 'limts'. Did you mean 'limits'?"),
        ("limits: {turn: 1}", "Did you mean 'turns'?"),
        ("limits: {turns:1}", "space after the colon"),
        ("limits: {turns: 0}", "turns: '0' is too small"),
        ("limits: {output: 50.000}", "ambiguous"),
        ("limits: {time: 10}", "like 90s"),
        ("limits: 5", "`limits` must be a mapping of turns"),
        ("browser: {timezone: Europe/Berln}", "Did you mean 'Europe/Berlin'?"),
        ("downloads:", "but it is empty"),
        ("downloads: {types: []}", "empty list"),
        ("uploads: {}", "`from` is missing in `uploads`"),
        ("key: a", "`key` needs a `name`"),
        ("key: '{{ run.id }}'\nname: a", "new in every run"),
        ("name: '{{ run.date }}'", "no placeholder"),
        ("task: '{{ prat }}'\ninputs: {part: a}", "Did you mean 'part'?"),
        ("task: '{{ part }'\ninputs: {part: a}", "never closed"),
        ("task: Order part #42", "'#42' for a comment"),
        ("start: https://other.test/", "other.test is not among the job's sites"),
        ("start: portal.test/login", "write it in full"),
        ("start: file:///etc/passwd", "only http and https"),
        ("start: https://cdn.test/\nsites: {cdn.test: assets}", "`assets` only"),
        ("start: '{{ url }}'\ninputs: {url: 'https://other.test/'}", "not among the job's sites"),
        ("verify: [{txt: a}]", "Did you mean 'text'?"),
        ("verify: [{downloads: 1}]", "no `downloads`"),
        ("verify: [{sent: /orders}]", "needs a method"),
        ("verify: [{url: orders}]", "must start with /"),
        ("credentials: a, b", "must be one name"),
        ('"\\e[2Jtasks": 1', "\\x1b[2J"),
    ],
)
def test_a_problem_names_its_line_and_remedy(problem_of, text, words):
    problem = problem_of("# A comment\n" + text)
    assert problem.startswith("job.yaml:2: ")
    assert words in problem


def test_several_problems_are_reported_at_once(problem_of):
    problem = problem_of("modle: x\nlimits:\n  turns: many\n  cost: free\nsites: {a.test: raed}")
    assert re.findall(r"^job.yaml:(\d+)", problem, re.MULTILINE) == ["1", "3", "4", "5"]


@pytest.mark.parametrize(
    ("text", "words"), [("task: a", "`sites` is missing"), ("sites: {a.test: read}", "`task` or `steps`")]
)
def test_what_a_job_must_have(text, words):
    with pytest.raises(SetupError, match=words):
        Job.parse(text)


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("sites: {portal.test: read, cdn.test: assets}", "https://portal.test/"),
        ("sites: {'http://portal.test:8080': read}", "http://portal.test:8080/"),
        ("sites: {portal.test: read, docs.test: read}", None),
        ("sites: {'*.portal.test': read}", None),
        ("sites: {portal.test: {access: read, paths: [/docs/*]}}", None),
        ("steps: [{goto: /}]", None),
    ],
)
def test_a_task_starts_at_the_root_of_its_only_site(plan_of, text, start):
    assert plan_of(text).start == start


def test_a_goto_is_relative_to_the_page_else_to_the_start(plan_of):
    plan = plan_of("start: https://a.test/app/\nsites: {a.test: read, b.test: read}")
    assert plan.absolute_url("list", "https://b.test/x/y") == "https://b.test/x/list"
    assert plan.absolute_url("list", "about:blank") == "https://a.test/app/list"
    assert plan_of("steps: [{goto: /x}]").absolute_url("/x", "about:blank") == "https://portal.test/x"
    with pytest.raises(ActionError, match="not a URL"):
        plan_of("sites: {a.test: read, b.test: read}").absolute_url("/x", "about:blank")


def test_paths_are_relative_to_the_file_as_it_was_loaded(tmp_path, monkeypatch):
    (tmp_path / "job.yaml").write_text("task: a\nsites: {a.test: read}\ndownloads: {to: out}")
    monkeypatch.chdir(tmp_path)
    job = Job.load("job.yaml")
    monkeypatch.chdir("/")
    assert job.plan(load_settings(), "run-1").downloads.to == tmp_path / "out"


def test_the_date_is_the_browsers(plan_of):
    # These two zones are 25 hours apart, so they never share a date.
    east, west = (
        plan_of(f"task: '{{{{ run.date }}}}'\nbrowser: {{timezone: Pacific/{zone}}}").task
        for zone in ("Kiritimati", "Pago_Pago")
    )
    assert east > west


def test_keys_that_look_the_same_are_the_same(plan_of):
    job = "name: a\nkey: '{{ who }}'\ninputs: {who: {type: string}}"
    assert plan_of(job, who="Zoe\u0308 ").key == plan_of(job, who="Zo\u00eb").key


def test_verify(plan_of):
    text, url, sent, count, downloads = plan_of("""
        verify:
          - text: Order {{ part }}
          - url: /orders/*
          - sent: {request: POST /orders, fields: {part: "{{ part }}"}, times: 2}
          - sent: 3
          - downloads: 4
        inputs: {part: X}
        downloads: {}
    """).verify
    assert text == TextCheck("Order X", "job.yaml:2")
    assert url.pattern.matches("https://portal.test/orders/7")
    assert sent.count == 2
    assert sent.rule.permits(Request("POST", "https://portal.test/orders?part=X"))
    assert not sent.rule.permits(Request("POST", "https://portal.test/orders?part=Y"))
    assert (count, downloads) == (SentCheck(None, 3, "job.yaml:5"), DownloadsCheck(4, "job.yaml:6"))


def slots(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from slots(tree[key])


WORDS = st.sampled_from(
    [
        "",
        " ",
        "0",
        "-1",
        "any",
        "{{ part }}",
        "{{",
        "*",
        "/",
        "type",
        "$ref",
        "$schema",
        "url",
        "as",
        "\0",
        "²",
    ]
)
ODD_VALUES = st.recursive(
    WORDS, lambda value: st.lists(value, max_size=2) | st.dictionaries(WORDS, value, max_size=2), max_leaves=3
)
FULL_JOB_AS_JSON = json.dumps(YAML(typ="base").load(FULL_JOB))


@hypothesis_settings(max_examples=150)
@given(st.randoms(use_true_random=False), ODD_VALUES)
def test_any_value_anywhere_gives_a_plan_or_a_clear_error(random, value):
    job = json.loads(FULL_JOB_AS_JSON)
    parent, key = random.choice(list(slots(job)))
    parent[key] = value
    with suppress(SetupError):
        parsed = Job.parse(json.dumps(job), inputs={"requisition": "1", "quantity": "2"})
        assert parsed.plan(load_settings(), "run-1").policy.sites
