"""The project's Markdown, as its code blocks, links and headings."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    section: str
    language: str
    text: str
    file_name: str | None  # The paragraph before it ends with "`name.yaml`:".

    def __str__(self):
        return f"{self.page}:{self.line}"


class Page:
    def __init__(self, path):
        self.path, self.name = path, str(path.relative_to(ROOT))
        self.blocks, self.links, self.spans, self.anchors = [], [], [], set()
        tokens = MarkdownIt().enable("table").parse(path.read_text("utf-8"))
        section = lead = ""
        for before, token in zip([None, *tokens], tokens, strict=False):
            if token.type == "fence":
                named = re.search(r"`([\w-]+\.\w+)`:$", lead)
                where = self.name, token.map[0] + 1, section
                self.blocks.append(Block(*where, token.info, token.content, named and named[1]))
                lead = ""
            elif token.type == "inline":
                lead = token.content
                self._note(token.children)
                if before.type == "heading_open":
                    section = token.content
                    self.anchors.add(re.sub(r"[^\w -]", "", section.lower()).replace(" ", "-"))

    def _note(self, inline):
        for token in inline:
            if token.type == "code_inline":
                self.spans.append(token.content)
            elif target := token.attrs.get("href") or token.attrs.get("src"):
                self.links.append(target)

    def __str__(self):
        return self.name


PAGES = {page.name: page for page in map(Page, sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]))}


def blocks_in(*languages):
    return [block for page in PAGES.values() for block in page.blocks if block.language in languages]


def commands_in(block):
    """Each command of an `sh` or `console` block, with the lines shown as its output."""
    text = re.sub(r"(?:\\|(?<=\|))\n\s*", " ", block.text)
    lines = [line for line in text.splitlines() if line.strip()]
    if block.language == "sh":
        return [(line, []) for line in lines]
    commands = []
    for line in lines:
        if line.startswith("$ "):
            commands.append((line[2:], []))
        else:
            commands[-1][1].append(line)
    return commands
