import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import open_session, run_job
from orchestrator.errors import SetupError
from orchestrator.job import Job, ceiling
from orchestrator.job.actions import CATEGORIES
from orchestrator.settings import load_settings
from proxy_addons.policy import Access
from tests.support.records import command

CEILING = """\
sites:
  "*.example.com": read
  portal.example.com: write
  hr.example.com: assets
  search.example.com: {access: read, rules: [reads]}
  bank.example.com: {access: write, rules: []}
  10.9.0.5: read
  http://localhost:8000: read
addresses: [10.20.0.0/16]
proxies: [proxy.corp:3128]
credentials: [supplier]
models: [claude-opus-5-5]
actions: {deny: [script, upload], confirm: [drag]}
folders: {downloads: [inbox], output: []}
limits: {time: 5m, cost: 0.50, download_size: 10MB}
"""


@pytest.fixture
def plan(tmp_path):
    def make(lines, text=CEILING, inputs=None, **settings):
        (tmp_path / "ceiling.yaml").write_text(text)
        sites = "" if "sites:" in lines else "\nsites: {portal.example.com: write}"
        job = Job.parse(f"task: Look.\n{lines}{sites}", tmp_path / "job.yaml", inputs)
        return job.plan(load_settings(**{"ceiling": tmp_path / "ceiling.yaml", **settings}), "run")

    return make


@pytest.mark.parametrize(
    ("lines", "job_line", "ceiling_line"),
    [
        ("sites:\n  docs.example.com: read\n  example.org: read", 4, 1),
        ("sites: {notexample.com: read}", 2, 1),
        ("sites: {'http://docs.example.com': read}", 2, 1),
        ("sites: {'docs.example.com:8443': read}", 2, 1),
        ("sites: {docs.example.com: write}", 2, 2),
        ("sites: {'*.portal.example.com': write}", 2, 2),
        ("sites: {'*.example.com': read}", 2, 4),
        ("sites:\n  docs.example.com:\n    access: read\n    reads: [POST /*]", 5, 2),
        ("sites:\n  search.example.com:\n    access: read\n    websockets: [/live]", 5, 5),
        ("sites:\n  bank.example.com:\n    access: write\n    allow: [{request: POST /, fields: any}]", 5, 6),
        ("sites:\n  docs.example.com:\n    access: read\n    addresses: [10.0.0.0/8]", 5, 9),
        ("sites: {10.9.0.5: read}", 2, 9),
        ("credentials: [supplier, payroll]", 2, 11),
        ("model: claude-other", 2, 12),
        ("actions: {confirm: [script]}", 2, 13),
        ("sites:\n  docs.example.com:\n    access: read\n    actions: {allow: [drag]}", 5, 13),
        ("uploads: {from: inbox}", 2, 13),
        ("downloads: {to: inbox/../elsewhere}", 2, 14),
        ("downloads: {to: inbox-2}", 2, 14),
        ("output: {csv: inbox/out.csv}", 2, 14),
        ("downloads:\n  max_size: 11MB", 3, 15),
        ("limits:\n  turns: 99\n  time: 6m", 4, 15),
    ],
)
def test_a_job_that_exceeds_it_is_refused_with_both_lines(plan, lines, job_line, ceiling_line):
    plan(lines, "{}")
    with pytest.raises(SetupError, match=rf"^job.yaml:{job_line}: .*ceiling.yaml:{ceiling_line}\)"):
        plan(lines)


def test_a_job_within_it_runs_with_its_defaults_lowered(plan):
    within = plan(
        "sites:\n  '*.example.com': read\n  hr.example.com: assets\n  portal.example.com: write\n"
        "  search.example.com: {access: read, reads: [POST /find], addresses: [10.20.3.0/24]}\n"
        "credentials: supplier\ndownloads: {to: inbox/today}\nlimits: {cost: 0.25}"
    )
    assert (within.limits.time, within.limits.cost, within.downloads.max_size) == (300, 0.25, 10**7)
    for url in ("https://portal.example.com/", "about:blank"):
        assert [within.action_rule(each, url) for each in ("click", "drag")] == ["allow", "confirm"]


def test_a_link_out_of_a_folder_is_seen_through(plan, tmp_path):
    (tmp_path / "inbox").mkdir()
    (tmp_path / "inbox" / "out").symlink_to(tmp_path)
    with pytest.raises(SetupError, match="outside the folders"):
        plan("inputs: {to: {type: string}}\ndownloads: {to: 'inbox/{{ to }}'}", inputs={"to": "out"})


@pytest.mark.parametrize(
    "lines",
    ["uploads: {from: home}", "uploads: {from: .}", "downloads: {to: home/runs}", "output: {jsonl: home/a}"],
)
def test_cordons_own_files_are_closed_with_or_without_a_ceiling(plan, tmp_path, lines):
    plan(lines, "{}", home=tmp_path.parent / "elsewhere")
    with pytest.raises(SetupError, match=r"job.yaml:2: .* Cordon's own files"):
        plan(lines, "{}", home=tmp_path / "home")
    with pytest.raises(SetupError, match="Cordon's own files"):
        plan(lines, home=tmp_path / "home", ceiling=None)


@pytest.mark.parametrize(
    ("lines", "settings"),
    [
        ("", {"resolve": "portal.example.com=127.0.0.1"}),
        ("", {"resolve": "*.example.com=192.168.1.1"}),
        ("sites: {'*.docs.example.com': read}", {"resolve": "a.b.docs.example.com=127.0.0.1"}),
        ("sites: {'http://localhost:8000': read}", {"local": "8000"}),
        ("", {"upstream_proxy": "http://me:hunter2@elsewhere.example:3128"}),
    ],
)
def test_settings_that_come_with_a_job_do_not_loosen_it(plan, lines, settings):
    plan(lines, "{}", **settings)
    with pytest.raises(SetupError, match="in the ceiling") as refusal:
        plan(lines, **settings)
    assert "hunter2" not in str(refusal.value)


def test_the_systems_ceiling_applies_beside_any_other(plan, tmp_path, monkeypatch):
    monkeypatch.setattr(ceiling, "SYSTEM_CEILING", system := tmp_path / "system.yaml")
    assert plan("", "{}").can_write
    system.write_text("access: read\n")
    with pytest.raises(SetupError, match=r"system.yaml:1\)"):
        plan("", "access: write")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a ceiling is a mapping"),
        ("site: {a.example: read}", "Did you mean 'sites'"),
        ("credentials:\n", "it is empty"),
        ("limits: {time: 5}", "not a duration"),
        ("format: 2", "unknown format"),
        ("sites: {a.example: read, A.example: write}", "Keep one"),
    ],
)
def test_a_faulty_ceiling_stops_every_job(plan, text, message):
    with pytest.raises(SetupError, match=rf"(?s)ceiling.yaml:1: .*{message}.*No job runs"):
        plan("", text)


HOSTS = ["example.com", "a.example.com", "b.a.example.com", "c.example.com", "example.org"]
SITES = st.dictionaries(
    st.sampled_from([*HOSTS, *(f"*.{host}" for host in HOSTS)]),
    st.sampled_from(list(Access)),
    min_size=1,
    max_size=4,
)
RULES = st.sampled_from(["allow", "confirm", "deny"])
ACTIONS = st.fixed_dictionaries(
    {}, optional={"default": RULES, "allow": st.just(["click"]), "confirm": st.just(["script"])}
)


@given(SITES, SITES)
def test_a_job_passes_exactly_if_no_host_gets_more_than_the_ceiling_gives(tmp_path_factory, asked, most):
    (path := tmp_path_factory.getbasetemp() / "sites.yaml").write_text(json.dumps({"sites": most}))
    job, cap = (Job.parse(json.dumps({"task": "Look.", "sites": sites})) for sites in (asked, most))

    def access(of, host):
        site = of.policy(load_settings()).site_for(f"https://{host}/")
        return list(Access).index(site.access) if site else -1

    is_within = all(access(job, h) <= access(cap, h) for host in HOSTS for h in (host, f"x.{host}"))
    try:
        job.plan(load_settings(ceiling=path), "run")
    except SetupError:
        assert not is_within
    else:
        assert is_within


@given(ACTIONS, ACTIONS, ACTIONS)
def test_each_action_gets_the_stricter_of_the_two_rules(tmp_path_factory, of_job, of_site, most):
    (path := tmp_path_factory.getbasetemp() / "actions.yaml").write_text(json.dumps({"actions": most}))
    sites = {"example.com": {"access": "read", "actions": of_site}}
    job = Job.parse(json.dumps({"task": "Look.", "sites": sites, "actions": of_job}))
    try:
        capped = job.plan(load_settings(ceiling=path), "run")
    except SetupError as error:
        assert "is under" in str(error)
        return
    for category in CATEGORIES:
        cap = next(
            (rule for rule in ("allow", "confirm") if category in most.get(rule, ())),
            most.get("default", "allow"),
        )
        own = job.plan(load_settings(), "run").action_rule(category, "https://example.com/")
        assert capped.action_rule(category, "https://example.com/") == max(
            own, cap, key=["allow", "confirm", "deny"].index
        )


@pytest.fixture
def excessive(tmp_path, site, monkeypatch):
    """A job that would reach `site`, beside a `.env` that would lift the ceiling."""
    (tmp_path / "ceiling.yaml").write_text("sites: {portal.example.com: read}\n")
    (tmp_path / "open.yaml").write_text("{}")
    (tmp_path / ".env").write_text(f"CORDON_CEILING={tmp_path / 'open.yaml'}\n")
    (tmp_path / "job.yaml").write_text(f"task: Look.\nsites:\n  {site.origin}: read\n")
    monkeypatch.chdir(tmp_path)
    variables = {"CORDON_CEILING": tmp_path / "ceiling.yaml", "CORDON_RESOLVE": "portal.test=127.0.0.1"}
    for name, value in {
        **variables,
        "ANTHROPIC_API_KEY": "unused",
        "ANTHROPIC_BASE_URL": site.origin,
    }.items():
        monkeypatch.setenv(name, str(value))
    yield tmp_path / "job.yaml"
    assert site.connections == 0


@pytest.mark.parametrize("words", ["run", "learn", "batch", "policy check"])
def test_every_command_exits_2_and_names_the_line(excessive, words):
    done = command(excessive.parent / "home", *words.split(), excessive)
    assert (done.exit_code, "job.yaml:3: " in done.output, "ceiling.yaml:1" in done.output) == (2, True, True)


async def test_it_holds_for_the_python_api(excessive):
    with pytest.raises(SetupError, match="in the ceiling"):
        await run_job(Job.load(excessive))
    with pytest.raises(SetupError, match="in the ceiling"):
        async with open_session(Job.load(excessive)):
            pass
