"""Keeps secrets out of the record: those we know, and those that their name or shape betrays."""

import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import translate
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from orchestrator.audit.names import is_secret_name
from proxy_addons.masking import MASK, Masker

_NESTED_URLS = 3
_SHORTEST_WITHHELD = 4  # A shorter value would be found in the middle of everything.
_REMEMBERED_TEXTS = 2000
_LONGEST_REMEMBERED = 300

# Each pattern starts at a literal or a boundary and never gives characters back, so time stays linear.
_USERINFO = re.compile(r"://[^/?#\s\\\"<>]+@")
_URL_PARAMETER = re.compile(r"(?<=[?&#;])([^=?&#;/]++)=")
_END_OF_VALUE = re.compile(r"[&#]")
_END_OF_PATH_VALUE = re.compile(r"[&#;?/]")
_URL_IN_TEXT = re.compile(r"://[^\s\"<>]++|(?<![^\s\"'(])/[^\s\"'(<>?#;]*+[?#;][^\s\"<>]++")
_URL_OR_LABEL = re.compile(_URL_IN_TEXT.pattern + r"|(?<![\w.\[\]-])([\w.\[\]-]++)(\\?[\"'] ?: ?|=|: )")
_LABELLED_VALUE = re.compile(r"""\\"(.*?)(?:\\"|$)|"((?:[^"\\]|\\.)*+)|'([^']*+)|([^\s&;,"'<>)}]++)""", re.M)
_CREDENTIAL_HEADER = re.compile(r"(?i)\b((?:authorization|cookie): ).+")
_TOKEN = re.compile(
    r"(?<=[Bb]earer )[\w.~+/=-]{12,}|eyJ(?<![\w-]eyJ)[\w-]{6,}+\.[\w-]*+\.[\w.-]*+|sk-ant-[\w-]+", re.ASCII
)


class Redactor:
    def __init__(self, names: Iterable[str] = ()) -> None:
        """`names` are further fields to redact. They may hold `*`."""
        patterns = "|".join(map(translate, names))
        self._names = re.compile(patterns, re.IGNORECASE) if patterns else None
        self._withheld: list[str] = []
        self._redacted: dict[str, str] = {}  # Most texts in a record repeat.
        self._secrets: set[str] = set()
        self._masker = Masker(())
        self.veil: Callable[[str], str] | None = None  # Hides what a person typed into the page.

    def add_secret(self, value: str) -> None:
        if value not in self._secrets:
            self._secrets.add(value)
            self._masker = Masker(self._secrets)
            self._redacted = {}

    def withhold(self, inputs: Mapping[str, object]) -> None:
        """Keeps the values of inputs with a redacted name off the record, also where a step types them."""
        values = (str(value) for name, value in inputs.items() if self._is_named(name))
        spellings = {spell(value) for value in values for spell in (str, quote, quote_plus)}
        self._withheld = sorted((s for s in spellings if len(s) >= _SHORTEST_WITHHELD), key=len, reverse=True)
        self._redacted = {}

    def scrub(self, text: str) -> str:
        """`text` without the known secrets, and otherwise as it was."""
        text = self._masker.text(text)
        return self.veil(text) if self.veil else text

    def without_secrets(self, text: str) -> str:
        """With no veil: for the person who typed."""
        return self._masker.text(text)

    def url(self, url: str) -> str:
        return _hide_tokens(self._hide_in_url(self._without_values(url)))

    def fields(self, pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        return [(self.scrub(name), self._named(name, value)) for name, value in pairs]

    def text(self, text: str) -> str:
        """Free text, such as a console message or an error."""
        if len(text) > _LONGEST_REMEMBERED or self.veil:
            return self._text(text)
        if (known := self._redacted.get(text)) is None:
            if len(self._redacted) > _REMEMBERED_TEXTS:
                self._redacted = {}
            known = self._redacted[text] = self._text(text)
        return known

    def _text(self, text: str) -> str:
        text = _hide_tokens(self._without_values(text))
        if ":" not in text and "=" not in text:
            return text
        if ": " in text:
            text = _CREDENTIAL_HEADER.sub(rf"\1{MASK}", text)
        return _URL_IN_TEXT.sub(lambda url: self._hide_in_url(url[0]), _hide_labelled(text, self._is_secret))

    def value(self, value: Any) -> Any:
        """Any JSON value. Within a list, a `[name, value]` pair counts as a field."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, Mapping):
            return {self.scrub(name): self._named(name, item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._item(item) for item in value]
        return value

    def _item(self, item: Any) -> Any:
        match item:
            case [str(name), value]:
                return [self.text(name), self._named(name, value)]
        return self.value(item)

    def _named(self, name: str, value: Any) -> Any:
        tells_nothing = value is None or value == "" or isinstance(value, bool)
        return MASK if self._is_secret(name) and not tells_nothing else self.value(value)

    def _is_secret(self, name: str) -> bool:
        return is_secret_name(name) or self._is_named(name)

    def _is_named(self, name: str) -> bool:
        """`iban` names `payee[iban]` and `payee.iban` too."""
        return bool(self._names and any(map(self._names.match, [name, *re.split(r"[.\[\]]+", name)])))

    def _without_values(self, text: str) -> str:
        text = self.scrub(text)
        for value in self._withheld:
            text = text.replace(value, MASK)
        return text

    def _hide_in_url(self, url: str, depth: int = 0) -> str:
        if "@" in url:
            url = _USERINFO.sub(f"://{MASK}@", url)
        if "=" not in url:
            return url
        pieces: list[str] = []
        position = 0
        while parameter := _URL_PARAMETER.search(url, position):
            start = parameter.end()
            in_path = url[parameter.start() - 1] == ";"
            stop = (_END_OF_PATH_VALUE if in_path else _END_OF_VALUE).search(url, start)
            end = stop.start() if stop else len(url)
            pieces += url[position:start], self._hide_parameter(unquote(parameter[1]), url[start:end], depth)
            position = end
        return "".join([*pieces, url[position:]])

    def _hide_parameter(self, name: str, value: str, depth: int) -> str:
        decoded = unquote(value)
        if value and (self._is_secret(name) or self.scrub(decoded) == MASK):
            return MASK
        if "=" not in decoded and ":" not in decoded:
            return value
        # A value may be JSON, or a URL with secrets of its own, as in `?next=/reset%3Ftoken%3D...`.
        if depth == _NESTED_URLS:
            return MASK
        hidden = self._hide_in_url(_hide_labelled(decoded, self._is_secret), depth + 1)
        return value if hidden == decoded else quote(hidden, safe="[]/:", errors="replace")


def _hide_tokens(text: str) -> str:
    return _TOKEN.sub(MASK, text) if "earer " in text or "eyJ" in text or "sk-ant-" in text else text


def _hide_labelled(text: str, is_secret: Callable[[str], bool]) -> str:
    """Hides the value in `token=abc`, `"token": "abc"` and `password: abc`, outside URLs."""
    pieces: list[str] = []
    position = 0
    for label in _URL_OR_LABEL.finditer(text):
        name, separator = label.groups()
        if not name or label.start() < position or not is_secret(name):
            continue
        if separator == ": " and not name.lower().endswith(("password", "token", "secret")):
            continue  # Prose: "status code: 500", "unknown key: Enter".
        if value := _LABELLED_VALUE.match(text, label.end()):
            start, end = value.span(value.lastindex or 0)
            pieces += text[position:start], MASK if end > start else ""
            position = end
    return "".join([*pieces, text[position:]])
