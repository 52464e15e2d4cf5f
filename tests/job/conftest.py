import os
from textwrap import dedent

import pytest

from orchestrator.errors import SetupError
from orchestrator.job import Job
from orchestrator.settings import load_settings


@pytest.fixture(autouse=True)
def no_operator_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CORDON_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def plan_of():
    """The plan of some YAML. `sites` and a task are added below it where it has none."""
    settings = load_settings(resolve={}, local=frozenset())

    def make(text="", **inputs):
        text = dedent(text).lstrip("\n") + "\n"
        if "sites:" not in text:
            text += "sites: {portal.test: write}\n"
        if "task:" not in text and "steps:" not in text:
            text += "task: Look around.\n"
        return Job.parse(text, "/jobs/job.yaml", inputs).plan(settings, "run-1")

    return make


@pytest.fixture(scope="session")
def problem_of(plan_of):
    def message(text, **inputs):
        with pytest.raises(SetupError) as caught:
            plan_of(text, **inputs)
        return str(caught.value)

    return message
