import json
import os
import signal
import sys

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from orchestrator.errors import SetupError
from orchestrator.job import Job
from orchestrator.settings import load_settings
from tests.support.tls import Authority
from tests.support.web import Website

pytest_plugins = ["tests.support.apps.fixtures"]

hypothesis_settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("quick")

# A background job starts with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _none_of_the_developers_own_state(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("CORDON_", "ANTHROPIC_")) and not name.endswith(("_BASE_IMAGE", "_MIRROR")):
                patch.delenv(name)
        patch.setenv("CORDON_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def sandbox_image():
    """Builds the image if need be. With no Docker, tests that need it are skipped, except in CI."""
    from orchestrator.sandbox import engine, image

    try:
        api = engine.connect()
    except SetupError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    return image.ensure_image(api, load_settings(), lambda line: print(line, file=sys.stderr))


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="session")
def make_settings(sandbox_image, authority, tmp_path_factory):
    """Settings with a new home, where every name under .test is on loopback and `authority` is trusted."""

    def make(**changes):
        defaults = {"resolve": {"*.test": "127.0.0.1"}, "ca_file": authority.ca_file}
        return load_settings(**{"home": tmp_path_factory.mktemp("home"), **defaults, **changes})

    return make


@pytest.fixture
def settings(make_settings):
    return make_settings()


@pytest.fixture(scope="session")
def make_job(tmp_path_factory):
    """A job from YAML text or from a dict. A dict with no work in it gets a task."""

    def make(content, inputs=None):
        if isinstance(content, dict):
            content = json.dumps(
                content if "steps" in content else {"task": "Look around.", **content}, indent=1
            )
        path = tmp_path_factory.mktemp("job") / "job.yaml"
        path.write_text(content, "utf-8")
        return Job.load(path, inputs)

    return make


@pytest.fixture
def site():
    with Website("portal.test") as website:
        website.page("/", "<title>Portal</title><h1>Welcome</h1>")
        yield website
