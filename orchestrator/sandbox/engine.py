"""The connection to Docker, and its errors in plain words."""

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager

import docker
import docker.errors
import requests

from orchestrator.errors import SetupError

CALL_TIMEOUT = 60


@functools.cache
def connect() -> docker.APIClient:
    """The engine that the `docker` command would use: DOCKER_HOST, else the current context."""
    with explained("connect to Docker"):
        # For a context that does not exist, the SDK would use the default engine, and say nothing.
        if not os.environ.get("DOCKER_HOST") and not docker.ContextAPI.get_context(
            os.environ.get("DOCKER_CONTEXT")
        ):
            raise SetupError("Docker's current context does not exist. Choose one with `docker context use`.")
        api = docker.from_env(timeout=CALL_TIMEOUT, max_pool_size=64).api
    # The SDK sets no time limit on attaching.
    api.post = functools.partial(api.post, timeout=CALL_TIMEOUT)  # type: ignore[method-assign]
    return api


@contextmanager
def explained(purpose: str) -> Iterator[None]:
    try:
        yield
    except docker.errors.APIError as error:
        raise SetupError(f"Docker refused to {purpose}: {error.explanation}") from error
    except (docker.errors.DockerException, requests.RequestException) as error:
        if "paramiko" in str(error):
            raise SetupError(
                "A DOCKER_HOST of ssh:// needs one more package. Run: pip install paramiko"
            ) from error
        cause = _root_cause(error)
        remedy = (
            "Add your user to the `docker` group, or use rootless Docker."
            if isinstance(cause, PermissionError)
            else "Start Docker, or point DOCKER_HOST at an engine that is running."
        )
        raise SetupError(f"Docker can't be reached ({cause}). {remedy}") from error


def _root_cause(error: BaseException) -> BaseException:
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return error
