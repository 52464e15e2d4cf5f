import pytest

from orchestrator.demo.portal import DemoPortal
from tests.support.fleet import Machine
from tests.support.postgres import postgres  # noqa: F401


@pytest.fixture
def machine(tmp_path, sandbox_image):
    with Machine(tmp_path) as machine:
        yield machine


@pytest.fixture
def portal():
    with DemoPortal() as portal:
        yield portal
