"""The checks of `cordon doctor`. Each tries the real thing."""

import asyncio
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from orchestrator.agent import has_api_key
from orchestrator.errors import CordonError
from orchestrator.job.ceiling import load_ceilings
from orchestrator.sandbox import container, engine, image
from orchestrator.settings import Settings
from orchestrator.setup.proof import prove_containment
from orchestrator.store import Store
from orchestrator.text import count_of
from orchestrator.vault import Vault

OLD_CHROMIUM_DAYS = 30  # Chromium has security fixes about every week.


class Finding(NamedTuple):
    grade: Literal["ok", "note", "problem"]
    subject: str
    text: str


def examine(settings: Settings) -> Iterator[Finding]:
    yield _check("State", lambda: _state(settings))
    yield _check("Vault", lambda: count_of(len(Vault(settings).list()), "credential"))
    yield _ceilings(settings)
    if settings.proxy:
        yield Finding("ok", "Proxy", f"sites are reached through {settings.proxy}; it was not tried")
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
        yield from _browser(settings)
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
    left = f"; removed {count_of(reaped, 'container')} that a crash had left" if reaped else ""
    return f"engine {version}{left}"


def _ceilings(settings: Settings) -> Finding:
    try:
        paths = [ceiling.path for ceiling in load_ceilings(settings)]
    except CordonError as error:
        return Finding("problem", "Ceiling", " ".join(str(error).splitlines()))
    return Finding("ok", "Ceiling", " and ".join(map(str, paths)) or "none, so each job sets its own limits")


def _browser(settings: Settings) -> Iterator[Finding]:
    try:
        with tempfile.TemporaryDirectory() as home:
            proof = asyncio.run(prove_containment(settings, Path(home)))
    except CordonError as error:
        yield Finding("problem", "Browser", str(error))
        return
    age = f"Chromium {proof.chromium}, built {count_of(proof.chromium_days, 'day')} ago,"
    if proof.chromium_days > OLD_CHROMIUM_DAYS:
        yield Finding("note", "Browser", f"{age} may lack security fixes. Run: cordon image build --fresh")
    else:
        yield Finding("ok", "Browser", f"{age} starts with its own sandbox on")
    if proof.breaches:
        yield Finding("problem", "Cordon", f"IT DOES NOT HOLD HERE: {'; '.join(proof.breaches)}. Run no job.")
    else:
        held = f"holds: {proof.ways_tried} ways out were tried, none arrived, and the record verifies"
        yield Finding("ok", "Cordon", held)
