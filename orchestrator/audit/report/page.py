"""Reads and verifies the runs, and fills the template. Every value goes through the escaper."""

import base64
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import jinja2
from markupsafe import Markup

from orchestrator.audit.archive import Archive, screenshots
from orchestrator.audit.exchanges import exchanges_of
from orchestrator.audit.keys import PUBLIC_KEY_FILE, read_public_key
from orchestrator.audit.log import Event, product_version
from orchestrator.audit.query import Query
from orchestrator.audit.reader import read_audit_log
from orchestrator.audit.report import digest
from orchestrator.audit.report.digest import Digest
from orchestrator.audit.verification import State, Verifier
from orchestrator.errors import SetupError
from orchestrator.text import byte_size, count_of, printable

MOST_IMAGE_BYTES = 25 * 10**6
MOST_DAYS = 92
_IMAGE_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".webp": "image/webp"}


def render_report(
    archive: Archive, folders: list[Path], query: Query, key: Path | None, *, is_everything: bool
) -> str:
    if not folders:
        raise SetupError(f"There are no runs in {archive.runs} to report on. Check CORDON_HOME.")
    verifier = Verifier(archive, read_public_key(key or archive.home / PUBLIC_KEY_FILE))
    chosen = set(query.runs(folders))
    # A run that was deleted is in no list of folders, so a period's report looks at the chain too.
    problems = list(verifier.losses()) if is_everything else []
    found = Digest()
    # All are verified: a change to a log may be the very reason why the filters pass it over.
    for folder, finding in zip(folders, verifier.some(folders), strict=True):
        if finding.state is State.ALTERED or (finding.state is State.UNSEALED and folder in chosen):
            problems.append(finding)
        if folder not in chosen or finding.state is State.PRUNED:
            continue
        try:
            events = list(read_audit_log(folder))
        except SetupError:
            if finding.state is State.INTACT:
                raise
            continue  # It is among the problems.
        exchanges = list(filter(query.matches, exchanges_of(events)))
        if exchanges or (not query.picks_requests and query.covers_job(_job_of(events))):
            found.add(folder, finding, events, exchanges)
    return _template().render(
        digest=found,
        most=digest,
        problems=problems,
        is_altered=any(problem.state is State.ALTERED for problem in problems),
        only=found.runs[0] if len(folders) == 1 and found.runs and not is_everything else None,
        scope=list(_scope(query)),
        days=_days(found),
        images=_images(run.folder for run in reversed(found.runs)),
        made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        version=product_version(),
    )


def _job_of(events: list[Event]) -> str:
    return str(events[0].get("job", "")) if events else ""


def _scope(query: Query) -> Iterator[str]:
    yield from (f"host {host}" for host in query.hosts)
    named = {"job": query.job, "decision": " or ".join(query.decisions), "approver": query.approver}
    yield from (f"{name} {value}" for name, value in named.items() if value)
    bounds = {"from": query.since, "before": query.until}
    yield from (
        f"{word} {time:%Y-%m-%d %H:%M}".removesuffix(" 00:00") for word, time in bounds.items() if time
    )


def _days(found: Digest) -> list[tuple[str, int, int, int]]:
    """Each of the latest days, with how many requests were let through, refused, and made."""
    if len(found.days) < 2:
        return []
    first, last = date.fromisoformat(min(found.days)), date.fromisoformat(max(found.days))
    days = (str(last - timedelta(back)) for back in reversed(range(min((last - first).days + 1, MOST_DAYS))))
    return [(day, (n := found.days.get(day, Counter()))[True], n[False], n.total()) for day in days]


def _images(folders: Iterable[Path]) -> dict[Path, list[tuple[str, str | None]]]:
    """Each screenshot's name and data URL, which is None once the page is full."""
    images: dict[Path, list[tuple[str, str | None]]] = {}
    room = MOST_IMAGE_BYTES
    for folder in folders:
        for file in screenshots(folder):
            if file.suffix in _IMAGE_TYPES and file.is_file() and not file.is_symlink():
                room -= file.stat().st_size
                data = base64.b64encode(file.read_bytes()).decode() if room >= 0 else None
                url = data and Markup(f"data:{_IMAGE_TYPES[file.suffix]};base64,{data}")
                images.setdefault(folder, []).append((file.name, url))
    return images


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "bytes": byte_size,
        "count_of": count_of,
        "clock": lambda time: str(time)[:19].replace("T", " "),
        "file_name": lambda path: str(path).rpartition("/")[2] if str(path).startswith("/") else path,
    }
    return environment.get_template("report.html")


def _as_text(value: object) -> object:
    """A browser obeys bidi controls even in escaped text, and they can make one value look like another."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(map(printable, value.replace("\r\n", "\n").split("\n")))
    return f"{value:,}" if type(value) is int else "" if value is None else value
