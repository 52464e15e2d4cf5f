import os

import pytest

from orchestrator.errors import SetupError
from orchestrator.sandbox import container, engine


def test_a_context_that_does_not_exist_never_means_the_default_engine(monkeypatch):
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    monkeypatch.setenv("DOCKER_CONTEXT", "no-such-context")
    with pytest.raises(SetupError, match="docker context use"):
        engine.connect.__wrapped__()


def test_no_container_is_kept_without_its_limits(sandbox_image, monkeypatch):
    api, name = engine.connect.__wrapped__(), f"unlimited-{os.getpid()}"
    container.remove(api, container.create(api, sandbox_image, name, [], "UTC"))  # The control.
    create = api.create_container
    warning = "Your kernel does not support PIDs limit capabilities. PIDs limit discarded."
    monkeypatch.setattr(api, "create_container", lambda *a, **k: create(*a, **k) | {"Warnings": [warning]})
    with pytest.raises(SetupError, match="cgroup v2"):
        container.create(api, sandbox_image, name, [], "UTC")
    assert not api.containers(all=True, filters={"name": container.name_of(name)})
