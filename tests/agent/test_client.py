import os
import subprocess
import sys

import pytest

from orchestrator.agent import has_api_key, make_client
from orchestrator.errors import SetupError
from tests.support.stand_in import StandIn, say


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")] + ["XDG_CONFIG_HOME"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))


async def test_the_environment_gives_the_key_and_the_address(monkeypatch):
    def script(model):
        yield say("Hello.")

    assert not has_api_key()
    with StandIn(script) as api:
        for name, value in api.env.items():
            monkeypatch.setenv(name, value)
        assert has_api_key()
        async with make_client() as client:
            messages = [{"role": "user", "content": "Hi."}]
            reply = await client.messages.create(model="claude-opus-5-5", max_tokens=99, messages=messages)
    assert reply.content[-1].text == "Hello."


@pytest.mark.parametrize(
    ("environment", "words"),
    [
        ({}, "Set ANTHROPIC_API_KEY"),
        ({"ANTHROPIC_API_KEY": ""}, "Set ANTHROPIC_API_KEY"),
        ({"ANTHROPIC_API_KEY": "sk-ant\n-secret"}, "stray character"),
        ({"ANTHROPIC_API_KEY": "“sk-ant-secret”"}, "stray character"),
        ({"ANTHROPIC_PROFILE": "missing"}, "could not be loaded"),
        ({"ANTHROPIC_API_KEY": "k", "ANTHROPIC_BASE_URL": "proxy.test"}, "ANTHROPIC_BASE_URL"),
        ({"ANTHROPIC_API_KEY": "k", "ANTHROPIC_BASE_URL": "http://proxy.test:port"}, "ANTHROPIC_BASE_URL"),
    ],
)
def test_a_bad_environment_is_a_setup_error(monkeypatch, environment, words):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=words) as raised:
        make_client()
    assert "secret" not in str(raised.value)


def test_the_package_imports_without_the_sdk():
    code = (
        "import sys, orchestrator.agent as a; a.has_api_key(); a.HostTool; print('anthropic' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
