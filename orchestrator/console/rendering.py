"""Templates, and the words and figures in them. Whatever is put into one stays text."""

import json
import unicodedata
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from pathlib import PurePath
from typing import Any

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from orchestrator.audit.names import is_secret_name
from orchestrator.console.backend import Backend
from orchestrator.errors import Status
from orchestrator.session.gatekeeping.notices import host_of
from orchestrator.text import byte_size, cell_text, plain_ascii, printable, shorten

_FIELDS_UNFOLDED = 12

type _Fields = list[tuple[str, str]]


def render(request: Request, page: str, status: int = HTTPStatus.OK, /, **values: Any) -> HTMLResponse:
    backend: Backend = request.app.state.backend
    if person := request.state.person:
        values["csrf_token"] = backend.access.csrf_token_for(person)
        values["inbox_count"] = 0 if page == "error" else backend.inbox.count()
    template = _TEMPLATES.get_template(f"{page}.html")
    return HTMLResponse(
        template.render(page=page, person=person, has_jobs=bool(backend.requests), **values), status
    )


def status_name(status: str) -> str:
    return "Needs a person" if status == Status.NEEDS_HUMAN else status.replace("_", " ").capitalize()


def _visible(value: object) -> object:
    """Escaping stops markup, but not a character that hides or reorders its neighbours."""
    if not isinstance(value, str) or isinstance(value, Markup) or value.isprintable():
        return "" if value is None else value
    return "\n".join(map(printable, value.replace("\r\n", "\n").split("\n")))


def _prose(message: str) -> Markup:
    """A message of Cordon's, with what it has in backticks set as code."""
    parts = [str(_visible(part)) for part in message.split("`")]
    return Markup().join(
        Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts)
    )


def _job_name(identity: str) -> str:
    return PurePath(identity).stem if identity.startswith("/") else identity


def _duration(span: timedelta) -> str:
    seconds = span.total_seconds()
    return f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {int(seconds % 60)} s"


def _dollars(cost: float) -> str:
    return f"${cost:.3f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def _moment(moment: datetime | str) -> datetime:
    return (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).astimezone(UTC)


def _after_host(url: str) -> str:
    return "".join(url.partition("://")[2].partition("/")[1:])


def _telling_first(fields: _Fields) -> tuple[_Fields, _Fields]:
    """Those to show, and those to fold away. A price or a recipient is often a hidden field."""
    telling: _Fields = []
    dull: _Fields = []
    for name, value in fields:
        (telling if value and not is_secret_name(name) else dull).append((name, value))
    return telling[:_FIELDS_UNFOLDED], telling[_FIELDS_UNFOLDED:] + dull


def _is_flat(result: object) -> bool:
    return isinstance(result, dict) and not any(isinstance(value, dict | list) for value in result.values())


def _is_of_mixed_scripts(text: str) -> bool:
    """As when a Cyrillic letter stands in for its Latin look-alike."""
    return len({unicodedata.name(char, "").partition(" ")[0] for char in set(text) if char.isalpha()}) > 1


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    finalize=_visible,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.tests |= {"flat": _is_flat, "of_mixed_scripts": _is_of_mixed_scripts}
_TEMPLATES.filters |= {
    "after_host": _after_host,
    "ascii": plain_ascii,
    "bytes": byte_size,
    "cell": cell_text,
    "dollars": _dollars,
    "duration": _duration,
    "file_name": lambda path: PurePath(path).name,
    "host": host_of,
    "job_name": _job_name,
    "moment": _moment,
    "pretty": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    "prose": _prose,
    "shorten": shorten,
    "status_name": status_name,
    "telling_first": _telling_first,
}
