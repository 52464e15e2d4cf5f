"""The manual's Python, on the README's jobs and the sample portal."""

import ast
import re
import subprocess
import sys

import pytest

from orchestrator import run_job
from orchestrator.demo.job import demo_settings
from orchestrator.demo.portal import DemoPortal
from tests.docs.manual import PAGES, blocks_in
from tests.support.commands import environment
from tests.support.stand_in import StandIn, browser, say


def python_in(page, section):
    [code] = [b.text for b in PAGES[page].blocks if (b.section, b.language) == (section, "python")]
    return code


@pytest.fixture
def portal():
    with DemoPortal() as portal:
        yield portal


@pytest.fixture
def run_script(portal, settings, tmp_path):
    """Runs Python beside the README's job files, with the sample portal as their site."""
    for block in PAGES["README.md"].blocks:
        if block.file_name:
            job = re.sub(r"(https://)?portal\.example\.com", portal.origin, block.text)
            (tmp_path / block.file_name).write_text(job)

    def run(code, **variables):
        env = environment(demo_settings(portal, settings), **variables)
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_running_a_job(run_script, portal):
    printed = run_script(python_in("docs/python.md", "Run a job"))
    assert printed == "succeeded {'lead_time': '12 working days'}\n"
    assert [(order.part, order.quantity) for order in portal.orders] == [("X-42", 50)]


def test_a_loop_of_ones_own(run_script):
    def looks_at_the_invoices(model):
        _, page = yield [browser("navigate", url="/invoices"), browser("get_page_text")]
        yield say(page.search(r"INV-\d+"))

    with StandIn(looks_at_the_invoices) as api:
        printed = run_script(python_in("docs/python.md", "Your own Claude loop"), **api.env)
    assert printed.split() == ["INV-3120", "succeeded"]


@pytest.mark.parametrize("block", blocks_in("python"), ids=str)
def test_what_an_example_imports_exists(block):
    imports = [node for node in ast.parse(block.text).body if isinstance(node, ast.Import | ast.ImportFrom)]
    exec(compile(ast.Module(imports, []), str(block), "exec"), {})


_CONTRIBUTING = {"pytest": pytest, "run_job": run_job}
exec(python_in("CONTRIBUTING.md", "Tests"), _CONTRIBUTING)
test_the_model_test_for_contributors = _CONTRIBUTING["test_a_read_site_gets_no_write"]
