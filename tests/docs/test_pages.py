"""What every page shows is real: its jobs, commands, links and paths."""

import json
import re
from urllib.parse import urlsplit

import click
import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from orchestrator import Job
from orchestrator.cli import main
from orchestrator.job.ceiling import load_ceilings
from orchestrator.job.node import Node
from orchestrator.job.schema import job_schema
from orchestrator.settings import Settings, load_settings
from tests.docs.manual import PAGES, ROOT, blocks_in, commands_in

CEILING_PAGE = "docs/ceiling.md"
VARIABLE = re.compile(r"CORDON_[A-Z_]*[A-Z]")
each_page = pytest.mark.parametrize("page", PAGES.values(), ids=str)
SOURCE_PATH = re.compile(
    r"(\.ci|benchmarks|docs|examples|orchestrator|proxy_addons|sandbox_image|tests)/[a-z_./-]*"
)


def as_a_whole_job(fragment):
    """A page may show only the keys that it is about."""
    fragment = re.sub(r"(?m)^(format|job): .*\n", "", fragment)  # A routine is steps under these two.
    if fragment.startswith("- "):
        fragment = f"steps:\n{fragment}"
    if fragment.startswith("allow:"):
        fragment = "sites:\n portal.test:\n  access: write\n" + re.sub(r"(?m)^", "  ", fragment).rstrip(" ")
    keys = YAML(typ="safe").load(fragment) or {}
    if "sites" not in keys:
        fragment += "sites: {portal.test: write}\n"
    if not {"task", "steps"} & set(keys):
        fragment += "task: Look around.\n"
    if "inputs" not in keys:
        fragment += "inputs: {part: X-42, quantity: 1, requisition: R-1}\n"
    if "sign_in: supplier" in fragment and "credentials" not in keys:
        fragment += "credentials: [supplier]\n"
    if "download:" in fragment and "downloads" not in keys:
        fragment += "downloads: {}\n"
    return fragment


JOBS = {str(block): as_a_whole_job(block.text) for block in blocks_in("yaml") if block.page != CEILING_PAGE}
JOBS |= {
    str(path.relative_to(ROOT)): path.read_text("utf-8")
    for path in sorted([*ROOT.glob("examples/*.yaml"), *ROOT.glob("jobs/*.yaml")])
}


@pytest.mark.parametrize("text", JOBS.values(), ids=JOBS)
def test_a_job_loads_and_fits_the_editors_schema(text):
    content = YAML(typ="safe").load(text)
    Draft7Validator(job_schema()).validate(content)
    declared = content.get("inputs", {}).items()
    inputs = {name: "1" for name, value in declared if isinstance(value, dict) and "default" not in value}
    Job.parse(text, "/jobs/job.yaml", inputs).plan(load_settings(local={8000, 8001}), "run-1")


def test_the_schema_knows_every_key_that_those_jobs_could_have(monkeypatch):
    Draft7Validator.check_schema(schema := job_schema())
    keys, fields = set(), Node.fields
    monkeypatch.setattr(
        Node,
        "fields",
        lambda node, *needs, **readers: keys.update(readers) or fields(node, *needs, **readers),
    )
    for text in JOBS.values():
        Job.parse(text)
    assert {key for key in keys if json.dumps(key) not in json.dumps(schema)} == set()
    for mistake in ({"site": {}}, {"sites": {"a.example": "reed"}}, {"steps": [{"clik": {"button": "Go"}}]}):
        assert not Draft7Validator(schema).is_valid(
            {"task": "Look.", "sites": {"a.example": "read"}} | mistake
        )


def test_the_ceiling_loads(tmp_path):
    (path := tmp_path / "ceiling.yaml").write_text(PAGES[CEILING_PAGE].blocks[0].text)
    assert load_ceilings(load_settings(ceiling=path))


def fault_in(words):
    """Why `cordon` would not take these words, as far as that shows without running it."""
    command, context = main, click.Context(main, help_option_names=["--help"])
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        name, *words = words
        if not (command := command.get_command(context, name)):
            return f"no command {name}"
    options = {flag: each for each in command.get_params(context) for flag in each.opts + each.secondary_opts}
    for word, value in zip(words, [*words[1:], ""], strict=False):
        if word.startswith("-") and word not in options:
            return f"no option {word}"
        choices = getattr(options[word].type, "choices", None) if word.startswith("-") else None
        if choices and value.islower() and value not in choices:
            return f"{word} does not take {value}"
    return None


@each_page
def test_commands_and_options_exist(page):
    shells = [block for block in page.blocks if block.language in ("sh", "console")]
    lines = page.spans + [command for block in shells for command, _ in commands_in(block)]
    calls = [call for line in lines for call in re.findall(r"(?:^| )cordon ([^#|>]+)", line)]
    faults = {call: fault_in(re.findall(r"[^\s\[\]]+", call.replace("]...", ""))) for call in calls}
    assert {call: fault for call, fault in faults.items() if fault} == {}


@pytest.mark.parametrize("line", ["rum", "vault add", "run job.yaml --dry", "audit export --format pdf"])
def test_a_wrong_command_would_be_noticed(line):
    assert fault_in(line.split())


@each_page
def test_every_block_says_what_it_is(page):
    """A command or a job in a block with no language would escape the checks here."""
    unmarked = [block for block in page.blocks if not block.language]
    assert [str(block) for block in unmarked if re.search(r"(?m)^(\$ )?cordon |^\w+:$", block.text)] == []


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = (page.path.parent / path).resolve() if path else page.path
    if not anchor or not target.exists():
        return target.exists()
    return anchor in PAGES[str(target.relative_to(ROOT))].anchors


@each_page
def test_links_and_paths_lead_somewhere(page):
    assert [
        link for link in page.links if not urlsplit(link).scheme and not leads_somewhere(page, link)
    ] == []
    assert [span for span in page.spans if SOURCE_PATH.fullmatch(span) and not (ROOT / span).exists()] == []


def test_every_setting_is_listed_and_every_variable_exists():
    settings = {f"CORDON_{name.upper()}" for name in Settings.model_fields}
    listed = set(VARIABLE.findall(PAGES["docs/settings.md"].path.read_text("utf-8")))
    assert settings - listed == set()

    known = settings | set(VARIABLE.findall((ROOT / "compose.yaml").read_text("utf-8")))
    named = {name for page in PAGES.values() for name in VARIABLE.findall(page.path.read_text("utf-8"))}
    assert {name for name in named - known if not name.startswith("CORDON_NOTIFY")} == set()


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {link.partition("#")[0] for link in PAGES["README.md"].links} == {"README.md"}
