"""The checks of `cordon doctor`. Each tries the real thing."""

import asyncio
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from orchestrator.agent import has_api_key
from orchestrator.errors import CordonError
from orchestrator.job import Job
from orchestrator.sandbox import container, engine, image
from orchestrator.session.api import open_session
from orchestrator.settings import Settings
from orchestrator.store import Store
from orchestrator.vault import Vault

_TRIAL_JOB = "{sites: {doctor.invalid: read}, steps: [goto: /]}"  # Its step is never run.


class Finding(NamedTuple):
    grade: Literal["ok", "note", "problem"]
    subject: str
    text: str


def examine(settings: Settings) -> Iterator[Finding]:
    yield _check("State", lambda: _state(settings))
    yield _check("Vault", lambda: f"{len(Vault(settings).list())} credential(s)")
    if has_api_key():
        yield Finding("ok", "Claude", "an API key is set; it was not tried")
    else:
        yield Finding("note", "Claude", "ANTHROPIC_API_KEY is not set, so only jobs of steps can run")
    yield (docker := _check("Docker", _docker))
    if docker.grade == "problem":
        return
    name = image.image_name(settings)
    if image.exists(engine.connect(), name):
        yield Finding("ok", "Image", name)
        yield _check("Browser", lambda: asyncio.run(_browser(settings)))
    else:
        yield Finding("note", "Image", "not built yet; `cordon image build` or the first run builds it")


def _check(subject: str, attempt: Callable[[], str]) -> Finding:
    try:
        return Finding("ok", subject, attempt())
    except CordonError as error:
        return Finding("problem", subject, str(error))


def _state(settings: Settings) -> str:
    Store.open(settings).close()
    return f"{settings.home}, with {'the named database' if settings.database_url else 'SQLite'}"


def _docker() -> str:
    api = engine.connect()
    with engine.explained("list containers"):
        version, reaped = api.version()["Version"], container.reap(api)
    return f"engine {version}" + (f"; removed {reaped} container(s) that a crash had left" if reaped else "")


async def _browser(settings: Settings) -> str:
    with tempfile.TemporaryDirectory() as home:  # So that the trial is not among the user's runs.
        trial = settings.model_copy(update={"home": Path(home), "database_url": None})
        async with open_session(Job.parse(_TRIAL_JOB), settings=trial) as session:
            browser = session.driver.stage.tabs.active.page.context.browser
            return f"Chromium {browser.version if browser else ''} starts, with its own sandbox on"
