"""Hides what a person typed into a page, in all that goes to the model or the log. No I/O."""

import re
from collections.abc import Callable, Iterable
from urllib.parse import quote, quote_plus, unquote_plus

from proxy_addons.masking import MASK

SHORTEST_WORD = 4  # Anything shorter, such as "50", can't be told from the page's own text.

_URL = re.compile(r"(://[^/?#\s]*+)([^?#\s\"<>]*+)([?#][^\s\"<>]*+)?")


class Veil:
    """`known` is what the job itself says. The model has that already, and needs it to go on."""

    def __init__(self, known: Iterable[str]) -> None:
        self.typing: Callable[[], str] | None = None  # Set while a person holds the page.
        self._known = {word.casefold() for text in known for word in (text, *re.findall(r"[\w-]+", text))}
        self._typed: set[str] = set()
        self._pattern: re.Pattern[str] | None = None

    def add(self, text: str) -> bool:
        """False if there is nothing new to hide."""
        text = text.strip()
        if not text or MASK in text or text in self._typed or text.casefold() in self._known:
            return False
        self._typed.add(text)
        self._pattern = re.compile("|".join(map(_pattern, sorted(self._typed, key=len, reverse=True))), re.I)
        return True

    def cover(self, text: str) -> str:
        if self.typing:
            text = _URL.sub(self._cover_url, text)
        return self._pattern.sub(MASK, text) if self._pattern else text

    def _cover_url(self, url: re.Match[str]) -> str:
        """A page may request an address at each key, so the beginnings of a text are hidden too."""
        typed = [text.casefold() for text in (*self._typed, self.typing() if self.typing else "") if text]

        def cover_segment(segment: str) -> str:
            plain = unquote_plus(segment).casefold()
            return MASK if plain and any(text.startswith(plain) for text in typed) else segment

        path = "/".join(map(cover_segment, url[2].split("/")))
        return url[1] + path + (url[3][0] + MASK if url[3] else "")


def _pattern(text: str) -> str:
    spellings = {
        text,
        " ".join(text.split()),
        quote(text, errors="replace"),
        quote_plus(text, errors="replace"),
    }
    either = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    if len(text) < SHORTEST_WORD:
        return rf"(?<==)(?:{either})(?=[&#\s]|$)"
    return rf"(?<![^\W_])(?:{either})(?![^\W_])"
