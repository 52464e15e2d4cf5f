"""Whatever is put in a record's place, each command that reads it ends with a finding or a clear error."""

import json
import os
import shutil

import orjson
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from orchestrator.audit import AUDIT_FILE, files, seals
from orchestrator.audit.keys import signing_key
from orchestrator.audit.log import chained
from orchestrator.audit.schema import event_schema
from orchestrator.console.story import story_of
from tests.support.records import FakeRun, archive_in, blank_event, command

# Shrinking a failure would take minutes.
fuzzing = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 25)), phases=[Phase.generate])
KINDS = event_schema()["$defs"]
FIELDS = [field for kind in [event_schema(), *KINDS.values()] for field in kind["properties"].items()]
WORDS = [str(word) for _, field in FIELDS for word in field.get("enum", ())]
AWKWARD = [
    *("", "\0", "\x1b[2J", "..", "/", "a" * 5000, "*.", "{{ x }}", "[cut]", "r1", "GET", "POST", "cordon"),
    *(
        "http://[",
        "http://a.test:99999/",
        "https://*.test/",
        "https://a.test/%ff?%ff=%",
        "file:///x",
        "data:,",
    ),
    *("ws://a.test/", "blob:https://a.test/1", "http://[::1]/", "https://xn--/", "https://a.test/\u202e"),
    *("0001-01-01T00:00:00+23:59", "2027-01-01T00:00:00", "1900-01-01T00:00:00+00:00"),
    *("2199-12-31T23:59:59+00:00", "2027-13-01T00:00:00+00:00"),
]
TEXTS = st.sampled_from([*AWKWARD, *WORDS, *KINDS])
NUMBERS = st.sampled_from([0, 1, 2, -1, 404, 2**64 - 1, -(2**63), 10**30, 1e308])
VALUES = st.recursive(
    TEXTS | NUMBERS | st.none() | st.booleans(),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["site", "access", "ref"]), inner)
    ),
    max_leaves=4,
)
GONE = object()


def sound_events():
    request = {"request_id": "r1", "method": "POST", "url": "https://a.test/x", "decision": "held"}
    refused = {**request, "request_id": "r2", "decision": "blocked", "cause": "unlisted"}
    particulars = [
        ("run_started", {"format": 1, "policy": [{"site": "a.test", "access": "write"}]}),
        *((kind, {}) for kind in KINDS),
        ("request", request),
        ("approval", {**request, "decision": "approved", "fields": [["part", "X-42"]]}),
        ("response", {"request_id": "r1", "status": 200}),
        ("transfer", {"request_id": "r1"}),
        ("write", {"request_id": "r1", "state": "answered", "status": 200}),
        ("request", refused),
        ("request", {**request, "request_id": "r3"}),
        ("approval", {**request, "request_id": "r3", "decision": "unanswered", "fields": [["a", "b"]]}),
    ]
    header = {"time": "2027-01-01T00:00:00+00:00", "run_id": "run"}
    return [
        {**header, "seq": seq, "event": kind, **blank_event(kind), **fields}
        for seq, (kind, fields) in enumerate(particulars, 1)
    ]


@st.composite
def forged_events(draw):
    """Most changes keep a value's type, so as to get past the reader."""
    events = sound_events()
    for _ in range(draw(st.integers(1, 12))):
        event = draw(st.sampled_from(events))
        name = draw(st.sampled_from(sorted(event.keys() - {"time", "event", "format"})))
        alike = {str: TEXTS, int: NUMBERS.filter(lambda n: -(2**63) <= n < 2**64), type(None): TEXTS}
        alike |= {list: st.lists(VALUES | st.lists(TEXTS, min_size=2, max_size=2), max_size=2)}
        alike |= {dict: st.dictionaries(TEXTS, VALUES, max_size=2), bool: st.booleans()}
        event[name] = draw(alike.get(type(event[name]), VALUES))
    if draw(st.booleans()):
        event = draw(st.sampled_from(events))
        name = draw(st.sampled_from(sorted(event)) | st.sampled_from([name for name, _ in FIELDS]))
        event[name] = draw(VALUES | st.just(GONE))
    return [{name: value for name, value in event.items() if value is not GONE} for event in events]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    archive = archive_in(tmp_path_factory.mktemp("home"))
    run = FakeRun(archive)
    run.write("https://a.test/orders")
    (run.folder / "last-page.png").write_bytes(b"picture")
    return run.seal()


def copy_of(original, tmp_path_factory):
    home = shutil.copytree(original.archive.home, tmp_path_factory.mktemp("copy") / "home")
    return home, home / "runs" / original.id


def write_log(folder, events):
    """With sound hashes, as anyone can make them."""
    head = folder.name
    with (folder / AUDIT_FILE).open("wb") as log:
        for event in events:
            line, head = chained(head, json.dumps(event).encode()[:-1])
            log.write(line)


def read_in_every_way(home, folder):
    """The exit code of each command. An exception in any of them fails the test."""
    commands = [
        ("audit", "verify"),
        ("audit", "show"),
        ("audit", "show", "--since", "2020-01", "--host", "a.test", "--job", "x"),
        ("audit", "report"),
        ("audit", "report", folder),
        ("policy", "suggest", folder),
        *(("audit", "export", "--format", form) for form in ("ocsf", "ecs", "har", "csv")),
        ("audit", "export", "--format", "json", "--cursor", home / "cursor"),
    ]
    done = [command(home, *arguments) for arguments in commands]
    for each in done:
        assert "\x1b" not in each.output
        assert each.exit_code != 2 or each.stderr.startswith("Error: ")
    story_of(folder)
    return [each.exit_code for each in done]


def test_sound_events_can_be_read_in_every_way(original, tmp_path_factory):
    home, folder = copy_of(original, tmp_path_factory)
    write_log(folder, sound_events())
    verify, *others = read_in_every_way(home, folder)
    assert (verify, set(others), story_of(folder).problem) == (1, {0}, None)


@fuzzing
@given(forged_events())
def test_a_forged_log(original, tmp_path_factory, events):
    home, folder = copy_of(original, tmp_path_factory)
    write_log(folder, events)
    assert read_in_every_way(home, folder)[0] == 1


@fuzzing
@given(st.data())
def test_seals_that_a_forger_signed_with_a_key_of_their_own(original, tmp_path_factory, data):
    home, folder = copy_of(original, tmp_path_factory)
    chain = data.draw(st.sampled_from([home / "seals.jsonl", home / "seals.head", folder / "seal.json"]))
    *earlier, last = chain.read_bytes().splitlines(keepends=True)
    entry = {name: value for name, value in json.loads(last).items() if name != "signature"}
    name = data.draw(st.sampled_from(sorted(entry)))
    forged = data.draw(VALUES | st.dictionaries(TEXTS, TEXTS, max_size=2))
    body, key = json.dumps({**entry, name: forged}).encode()[:-1], signing_key(home, None, is_first_use=False)
    chain.write_bytes(b"".join([*earlier, seals._line(body, key.sign(body))]))
    assert command(home, "audit", "verify").exit_code in (1, 2) or chain.name == "seals.head"
    command(home, "audit", "report")
    command(home, "audit", "verify", shutil.copytree(folder, home.parent / "elsewhere"))


@fuzzing
@given(st.sampled_from(["format", "chain", "offset", "unfinished", "output_size", "other"]), st.data())
def test_a_forged_cursor(original, tmp_path_factory, name, data):
    folder = tmp_path_factory.mktemp("export")
    value = data.draw(VALUES | st.dictionaries(TEXTS, VALUES, max_size=1))
    (folder / "cursor").write_text(json.dumps({"format": 1, name: value}))
    (folder / "out").touch()
    arguments = "--format", "csv", "--cursor", folder / "cursor", "-o", folder / "out"
    assert command(original.archive.home, "audit", "export", *arguments).exit_code in (0, 2)


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: path.symlink_to("/dev/zero")])
@pytest.mark.parametrize(
    "name", [AUDIT_FILE, "result.json", "seal.json", "last-page.png", "../../seals.jsonl", "../../seals.head"]
)
def test_something_that_is_no_file_in_a_files_place(original, tmp_path_factory, name, make):
    home, folder = copy_of(original, tmp_path_factory)
    (folder / name).unlink()
    make(folder / name)
    assert command(home, "audit", "verify").exit_code == 1
    assert "The record was altered" in command(home, "audit", "report").stdout
    assert command(home, "audit", "show").exit_code == (2 if name == AUDIT_FILE else 0)


@pytest.mark.parametrize("depth", [50, 900, 100_000])
def test_a_value_of_any_depth(original, tmp_path_factory, depth):
    home, folder = copy_of(original, tmp_path_factory)
    deep = {"input": {"deep": "HERE"}, "inputs": {"deep": "HERE"}}
    write_log(folder, [event | deep for event in sound_events()])
    log = folder / AUDIT_FILE
    log.write_bytes(log.read_bytes().replace(b'"HERE"', b"[" * depth + b"]" * depth))
    assert read_in_every_way(home, folder)[0] == 1


@pytest.mark.parametrize("fields", [[("a", "x" * 7000)] * 40, [("a", "b")] * 3000])
def test_a_form_that_outgrows_the_logs_bounds_is_no_damage(archive, fields):
    FakeRun(archive).write("https://a.test/orders", fields)
    done = command(archive.home, "audit", "show", "--json")
    assert json.loads(done.stdout)["fields"][-1] == ["[cut]", "[cut]"]


def test_a_line_without_end_is_damage(original, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(files, "LONGEST_LINE", 10_000)
    home, folder = copy_of(original, tmp_path_factory)
    with (folder / AUDIT_FILE).open("ab") as log:
        log.write(orjson.dumps({**sound_events()[1], "text": "x" * 20_000, "hash": ""}) + b"\n")
    assert read_in_every_way(home, folder)[:2] == [1, 2]


@pytest.mark.parametrize("name", ["a" * 300, "a/" * 5000, "\0", "\udcff", "20270101-000000-" + "é" * 200, ""])
@pytest.mark.parametrize("words", [("audit", "show"), ("audit", "verify"), ("policy", "suggest")])
def test_a_name_that_no_run_can_have(original, words, name):
    done = command(original.archive.home, *words, name)
    assert (done.exit_code, "There is no run" in done.stderr, len(done.stderr) < 500) == (2, True, True)
