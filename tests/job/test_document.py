import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.errors import SetupError
from orchestrator.job import Job
from orchestrator.job.document import MAX_SIZE, parse_document

JOB = "task: |\n  Grüße.\n  Look around.\nsites:\n  portal.test: read\n"


def plain(node):
    if isinstance(node.content, dict):
        return {key: plain(child) for key, child in node.content.items()}
    return [plain(item) for item in node.content] if isinstance(node.content, list) else node.content


@pytest.mark.parametrize("text", ["0042", "1.10", "no", "null", "~", "1e3", "0x1F", "2027-01-02", "12:30"])
def test_a_scalar_stays_as_typed(text):
    assert plain(parse_document(f"a: {text}", "f")) == {"a": text}


@pytest.mark.parametrize("saved", ["\ufeff" + JOB, JOB.replace("\n", "\r\n"), "---\n" + JOB, JOB + "\n \n"])
def test_how_a_file_was_saved_makes_no_difference(tmp_path, saved):
    (tmp_path / "job.yaml").write_bytes(saved.encode())
    assert Job.load(tmp_path / "job.yaml").task == "Grüße.\nLook around.\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\nb: 2\na: 3", 3, "'a' is given twice, first at f:1"),
        ("a:\n\tb: 1", 2, "no tabs"),
        ("a: 1\nb: {{ x }}", 2, "Quote the whole value"),
        ("a: 1\nb: {{ x }} units", 2, "Quote the whole value"),
        ("a: {b: Order {{ x }}}", 1, "Quote the whole value"),
        ("sites:\n  *.example.com: read", 2, 'Quote it: "*.example.com"'),
        ("sites: {*.example.com: read}", 1, 'Quote it: "*.example.com"'),
        ('a: "(\\d+) days"', 1, "single quotes"),
        ("task: Note: do it", 1, "Quote a value that holds ': '"),
        ("a:\u00a01\nb: 2", 1, "no-break"),
        ("```yaml\na: 1\n```", 1, "Markdown fence"),
        ("a: 1\nb: !important", 2, "for a tag"),
        ("a: 1\nb: \x07", 2, "U+0007"),
        ('a: "\\ud83d"', 1, "half a character"),
        ("a: 1\n---\nb: 2", 2, "single document"),
        ("a: [1\nb: 2", 2, "from line 1"),
        ("", 1, "a job is a mapping"),
        ("- a", 1, "a job is a mapping"),
        ("a: " + "[" * 100_000, 1, "nested more than 40"),
        ("a: &a [*a]", 1, "alias of itself"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_yaml_names_its_line_and_cause(text, line, words):
    with pytest.raises(SetupError) as caught:
        parse_document(text, "f")
    assert str(caught.value).startswith(f"f:{line}: ")
    assert words in str(caught.value)


@pytest.mark.parametrize("seed", ["x", "x" * 100_000], ids=["many values", "long values"])
def test_an_alias_bomb_is_refused(seed):
    levels = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12))
    with pytest.raises(SetupError, match="aliases expanded"):
        parse_document("\n".join([f"a0: &a0 {seed}", *levels]), "f")


def test_aliases_and_merge_keys_are_expanded():
    document = parse_document("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", "f")
    assert plain(document)["b"] == {"x": "1", "y": "3"}


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: None, "no such job file"),
        (lambda path: path.mkdir(), "is a folder"),
        (lambda path: path.write_bytes(b"#" * (MAX_SIZE + 1)), "at most 250 kB"),
        (lambda path: path.write_bytes(JOB.encode("latin-1")), "job.yaml:2: this is not UTF-8"),
        (lambda path: path.write_bytes(JOB.encode("utf-16")), "Save the file as UTF-8"),
    ],
)
def test_a_file_that_cannot_be_read(tmp_path, make, words):
    make(tmp_path / "job.yaml")
    with pytest.raises(SetupError, match=words):
        Job.load(tmp_path / "job.yaml")


CHARACTERS = st.characters(codec="utf-8", min_codepoint=1)
KEYS = st.text(CHARACTERS, max_size=8).filter(lambda key: key != "<<")
TREES = st.recursive(
    st.text(CHARACTERS), lambda tree: st.lists(tree) | st.dictionaries(KEYS, tree), max_leaves=10
)


@given(st.dictionaries(KEYS, TREES, max_size=4))
def test_json_is_read_back_as_it_was_written(tree):
    assert plain(parse_document(json.dumps(tree), "f")) == tree


@given(
    st.lists(st.sampled_from([*"[]{}:,-*&!|>'\"#%?\\ \t\na", ": ", "<<", "%YAML 9.9", "---", "\\U99999999"]))
)
def test_any_text_is_a_mapping_or_a_clear_error(pieces):
    with suppress(SetupError):
        assert parse_document("".join(pieces), "f").is_mapping
