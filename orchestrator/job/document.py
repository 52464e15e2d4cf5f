"""A job file's YAML as nodes. Every scalar stays the text that was typed: `0042`, `1.10`, `no`."""

import re
from dataclasses import replace
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml import nodes as yaml
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from orchestrator.job.node import JobError, Node, quote
from orchestrator.text import byte_size

MAX_SIZE = 250_000
MAX_DEPTH = 40
MAX_VALUES = 200_000
_MAX_EXPANDED_SIZE = 10_000_000

_JOB_SHAPE = "a job is a mapping, with at least `sites:` and `task:` or `steps:`"
_TOO_BIG = f"a job file may be at most {byte_size(MAX_SIZE)}. Is this the right file?"
_TOO_DEEP = f"this is nested more than {MAX_DEPTH} deep, or holds an alias of itself. Flatten it."
_QUOTE_PLACEHOLDER = 'YAML takes an unquoted {{ for a mapping. Quote the whole value: "{{ name }}".'
_ODD_SPACE = re.compile(r" *(-|[\w.-]+:)?[\u00a0\u202f\u3000]")
_TIGHT_COMMENT = re.compile(r" ?(#[^\s#]\S*)")

# What usually lies behind a syntax error, told from the line that it is on.
_SYNTAX_HINTS = (
    (r"^ *\t|:\t", "YAML allows no tabs here. Use spaces."),
    (r"^```", "Remove the Markdown fence around the job."),
    (r"""^[^"']*\{\{""", _QUOTE_PLACEHOLDER),
    (r"(^|[\[{,:-])\s*\*", 'YAML takes an unquoted * for an alias. Quote it: "*.example.com".'),
    (r'"[^"]*\\', "A backslash is an escape inside double quotes. Use single quotes."),
    (r": [^\[{]*:( |$)", "Quote a value that holds ': '."),
)


def read_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SIZE + 1)
    except FileNotFoundError:
        raise JobError(f"{path}: there is no such job file. Check the path.") from None
    except IsADirectoryError:
        raise JobError(f"{path}: this is a folder. Name a job file, such as {path / 'job.yaml'}.") from None
    except OSError as error:
        raise JobError(f"{path}: can't read the job file: {error.strerror}.") from None
    if len(data) > MAX_SIZE:
        raise JobError(f"{path}: {_TOO_BIG}")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise JobError(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def parse_document(text: str, file: str, shape: str = _JOB_SHAPE) -> Node:
    if len(text) > MAX_SIZE:
        raise JobError(f"{file}: {_TOO_BIG}")
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    root = _compose(text, file)
    if not isinstance(root, yaml.MappingNode):
        raise JobError(f"{file}:1: {shape}.")
    return _Converter(text, file).convert(root, "", root.start_mark.line, 0)


def _compose(text: str, file: str) -> object:
    parser = YAML(typ="base", pure=True)
    parser.max_depth = MAX_DEPTH
    try:
        return parser.compose(text)
    except MaxDepthExceededError as error:
        raise JobError(f"{file}:{error.problem_mark.line + 1}: {_TOO_DEEP}") from None
    except MarkedYAMLError as error:
        raise JobError(f"{file}:{_explain(error, text)}") from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise JobError(
            f"{file}:{line}: character U+{error.character:04X} is not allowed. "
            "Remove it, and save the file as UTF-8."
        ) from None
    except (AssertionError, OverflowError, ValueError) as error:  # A bad `%YAML` version or `\U` escape.
        raise JobError(f"{file}: this is not valid YAML: {error}.") from None


def _explain(error: MarkedYAMLError, text: str) -> str:
    number = error.problem_mark.line + 1
    *_, previous, line = ["", *text.split("\n", number)[:number]]
    line = line[:500]
    # YAML often stumbles over such a space one line late.
    for suspect, content in ((number - 1, previous), (number, line)):
        if _ODD_SPACE.match(content):
            return f"{suspect}: this line has a no-break or wide space, which YAML takes for text. Retype it."
    for pattern, hint in _SYNTAX_HINTS:
        if re.search(pattern, line):
            return f"{number}: can't read {quote(line.strip())}. {hint}"
    context = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
    return f"{number}: this is not valid YAML: {error.problem}{context}. Check indents, quotes and brackets."


class _Converter:
    """Expands aliases and merge keys, within a budget."""

    def __init__(self, text: str, file: str) -> None:
        self._text = text
        self._file = file
        self._values_left = MAX_VALUES
        self._size_left = _MAX_EXPANDED_SIZE

    def convert(self, source: yaml.Node, key: str, line: int, depth: int) -> Node:
        where = self._where(line)
        self._values_left -= 1
        self._size_left -= len(source.value) + len(key)
        if depth > MAX_DEPTH:
            raise JobError(f"{where}: {_TOO_DEEP}")
        if self._values_left < 0 or self._size_left < 0:
            raise JobError(
                f"{where}: with its aliases expanded, the job has more than {MAX_VALUES:,} values "
                f"or {byte_size(_MAX_EXPANDED_SIZE)}. Split it up."
            )
        if source.tag and source.tag.startswith("!"):
            raise JobError(f"{where}: YAML takes {quote(source.tag)} for a tag. Put the value in quotes.")
        if isinstance(source, yaml.MappingNode):
            return Node(self._mapping(source, depth + 1), key, where)
        if isinstance(source, yaml.SequenceNode):
            items = [self.convert(item, key, item.start_mark.line, depth + 1) for item in source.value]
            return Node(items, key, where)
        quoted = isinstance(source, yaml.ScalarNode) and bool(source.style)
        comment = "" if quoted else self._comment_at(source.end_mark.index)
        return Node(self._scalar(source), key, where, quoted, comment)

    def _mapping(self, source: yaml.MappingNode, depth: int) -> dict[str, Node]:
        children: dict[str, Node] = {}
        for name, value in source.value:
            line = name.start_mark.line
            if isinstance(name, yaml.SequenceNode):
                raise JobError(f'{self._where(line)}: quote a key that starts with [, as in "[::1]:80".')
            if not isinstance(name, yaml.ScalarNode):
                raise JobError(f"{self._where(line)}: {_QUOTE_PLACEHOLDER}")
            key = self._scalar(name)
            child = self.convert(value, key, line, depth)
            if child.is_empty:  # It has no place of its own, so look behind the key's colon.
                child = replace(child, comment=self._comment_at(name.end_mark.index + 1))
            if key in children:
                raise child.problem(f"{quote(key)} is given twice, first at {children[key].where}. Keep one.")
            children[key] = child
        if merge := children.pop("<<", None):
            inherited = reversed(merge.items(Node.mapping))  # The first to name a key wins.
            return {key: child for mapping in (*inherited, children) for key, child in mapping.items()}
        return children

    def _scalar(self, source: yaml.Node) -> str:
        where = self._where(source.start_mark.line)
        if "\0" in source.value:
            raise JobError(f"{where}: \\0 is the character U+0000, which is not allowed. Use single quotes.")
        try:  # JSON, which is YAML too, spells an emoji as two `\u` escapes.
            return str(source.value).encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            raise JobError(f"{where}: a \\u escape is half a character. Type the character itself.") from None

    def _comment_at(self, index: int) -> str:
        comment = _TIGHT_COMMENT.match(self._text, index)
        return comment[1] if comment else ""

    def _where(self, line: int) -> str:
        return f"{self._file}:{line + 1}"
