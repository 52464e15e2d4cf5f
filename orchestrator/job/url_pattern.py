"""The pattern that `expect` and `verify` compare a page's URL with."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from orchestrator.job.node import Node, quote
from orchestrator.job.template import EncodedTemplate, Scope
from proxy_addons.policy import PolicyError, parse_url
from proxy_addons.policy.paths import glob_matches


@dataclass(frozen=True)
class UrlPattern:
    """A whole URL or a path, where `*` is any text. The query and fragment count only if it names them."""

    text: str  # Inputs are percent-encoded in it, so that their `*` is no wildcard.

    def __str__(self) -> str:
        return unquote(self.text)

    def matches(self, url: str) -> bool:
        try:
            page = parse_url(url)
        except PolicyError:
            return False
        wanted = str(self)
        subject = page.path if wanted.startswith("/") else page.origin + page.path
        if "?" in wanted:
            subject += "?" + page.query.removeprefix("?")
        if "#" in wanted:
            subject += "#" + url.partition("#")[2]
        literals = list(map(unquote, self.text.split("*")))
        return any(glob_matches(literals, unquote(text)) for text in (subject, subject.removesuffix("/")))


def read_url_pattern(node: Node, scope: Scope) -> UrlPattern:
    text = scope.template(node, EncodedTemplate)
    if not re.match(r"https?://|[/*]|\{\{", text):
        raise node.problem(f"url: {quote(text)} must start with /, https:// or *, as in /orders/*.")
    return UrlPattern(text)
