import csv
import io
import json
import signal
import subprocess
import sys
from ipaddress import ip_address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from mitmproxy.io import FlowReader
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from orchestrator.audit.export.lines import LINE_FORMATS
from orchestrator.audit.export.ocsf import OCSF_VERSION
from orchestrator.audit.export.shipping import Shipper
from orchestrator.audit.query import Query
from tests.support.commands import eventually
from tests.support.records import FakeRun, archive_in, command

HOSTILE = "=cmd|' /C calc'!A0\n\x1b[2J\u202e;@SUM(1)"

# The names and types that ECS 8 gives the fields in use.
ECS = {
    str: """@timestamp message ecs.version event.id event.kind event.action event.outcome event.reason
        event.dataset observer.type observer.product observer.version url.full url.scheme url.domain url.path
        url.query http.request.id http.request.method destination.domain destination.ip rule.name
        error.message""",
    int: """event.sequence event.duration url.port http.request.body.bytes http.response.status_code
        http.response.body.bytes destination.port""",
    list: "event.category event.type",
}


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    archive = archive_in(tmp_path_factory.mktemp("home"))
    run = FakeRun(archive, job=HOSTILE)
    run.log.record("step", where="job.yaml:3", action=HOSTILE)
    run.answer(run.request("https://portal.example.com/?q=1&token=abc", rule="read portal.example.com"))
    run.write("https://portal.example.com/orders", [(HOSTILE, HOSTILE), ("n", "1")], method="PATCH")
    run.write("https://portal.example.com/orders", approver=HOSTILE, ruling="denied")
    run.request(f"http://[2001:db8::1]:8080/{HOSTILE}", "blocked")
    run.log.record("response", request_id=run.request("https://down.example.com/"), address=None, error="no")
    run.request("file:///etc/passwd", "blocked")
    run.request("not a URL", "blocked")
    run.request("https://portal.example.com/cut-short")
    run.seal()
    return lambda *arguments: command(archive.home, "audit", *arguments).stdout_bytes


def objects(lines):
    return [json.loads(line) for line in lines.splitlines()]


def leaves(document, prefix=""):
    for name, value in document.items():
        yield from leaves(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


def test_ocsf_fits_the_published_schema(export):
    published = get_ocsf_schema(version=OCSF_VERSION)
    schema = OcsfJsonSchemaEmbedded(published).get_class_schema("http_activity", ["security_control"])
    attributes = published["classes"]["http_activity"]["attributes"]
    events = objects(export("export", "--format", "ocsf"))
    for event in events:
        Draft202012Validator(schema).validate(event)
        for name in ("action", "disposition", "status", "severity"):
            assert event[name] == attributes[f"{name}_id"]["enum"][str(event[f"{name}_id"])]["caption"]
    assert [(each["activity_name"], each["disposition"], each["status"]) for each in events[:5]] == [
        ("Get", "Allowed", "Success"),
        ("PATCH", "Approved", "Success"),
        ("Post", "Rejected", "Failure"),
        ("Get", "Blocked", "Failure"),
        ("Get", "Allowed", "Failure"),
    ]
    assert (len(events), events[-1]["status"]) == (8, "Unknown")


def test_ecs_uses_its_fields_with_their_types(export):
    events = objects(export("export", "--format", "ecs"))
    used = {(name, type(value)) for event in events for name, value in leaves(event) if "cordon" not in name}
    assert used == {(name, kind) for kind, names in ECS.items() for name in names.split()}
    assert ip_address(events[0]["destination"]["ip"])
    assert [event["event"]["type"][1] for event in events[:3]] == ["allowed", "allowed", "denied"]
    assert events[1]["cordon"]["approver"] == "ada"


def test_mitmproxy_reads_the_har(export):
    har = io.BufferedReader(io.BytesIO(export("export", "--format", "har")))
    flows = list(FlowReader(har).stream())
    assert [(flow.request.method, flow.request.host, flow.response.status_code) for flow in flows] == [
        ("GET", "portal.example.com", 200),
        ("PATCH", "portal.example.com", 303),
        ("POST", "portal.example.com", 0),
        ("GET", "2001:db8::1", 0),
        ("GET", "down.example.com", 0),
        ("GET", "portal.example.com", 0),
    ]
    assert flows[0].request.query["token"] == "[masked]"
    assert flows[1].request.text.endswith("&n=1")


def test_values_stay_text_in_csv_and_on_the_terminal(export):
    text = export("export", "--format", "csv").decode()
    rows = list(csv.DictReader(io.StringIO(text)))
    assert len(rows) == len(text.splitlines()) - 1 == 8
    assert rows[2]["approver"] == rows[2]["job"] == r"'=cmd|' /C calc'!A0\n\x1b[2J\u202e;@SUM(1)"
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row.values())
    table = export("show").decode()
    assert table.replace("\n", "").isprintable()
    assert r"\x1b[2J\u202e" in table


MOVES = ["begin", "ask", "answer", "write", "seal", "crash", "ship", "restart", "lose cursor", "tear"]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(MOVES), st.integers(0, 2)), min_size=15, max_size=40))
def test_the_cursor_neither_loses_nor_repeats(tmp_path_factory, moves):
    folder = tmp_path_factory.mktemp("shipping")
    archive, output, cursor = archive_in(folder / "home"), folder / "out.csv", folder / "cursor"
    going, waiting = [], []

    def start():
        return Shipper(archive, Query(), LINE_FORMATS["csv"], output, cursor)

    shipper = start()
    for move, which in moves:
        if move == "begin" or not going:
            going.append(FakeRun(archive))
        run = going[which % len(going)]
        if move == "ask":
            waiting.append((run, run.request("https://portal.example.com/")))
        elif move == "answer" and waiting and (asked := waiting.pop(which % len(waiting)))[0] in going:
            asked[0].answer(asked[1])
        elif move == "write":
            run.write("https://portal.example.com/orders")
        elif move in ("seal", "crash"):
            going.remove(run)
            run.seal() if move == "seal" else run.log.close()
        elif move in ("ship", "restart", "lose cursor", "tear"):
            saved, size = cursor.read_bytes(), output.stat().st_size if output.exists() else 0
            shipper.ship()
            if move in ("lose cursor", "tear"):  # Killed after, or while, writing the events.
                cursor.write_bytes(saved)
            if move == "tear" and output.exists():
                output.write_bytes(output.read_bytes()[: max(size, output.stat().st_size - 20)])
            shipper = shipper if move == "ship" else start()
    for run in going:
        run.seal()
    shipper.ship()
    whole = command(archive.home, "audit", "export", "--format", "csv").stdout_bytes.splitlines()
    shipped = output.read_bytes().splitlines()
    assert (shipped[0], sorted(shipped)) == (whole[0], sorted(whole))


def test_follow_goes_on_where_it_was_stopped(archive, tmp_path, monkeypatch):
    monkeypatch.setenv("CORDON_HOME", str(archive.home))
    arguments = ["audit", "export", "--format", "json", "--cursor", tmp_path / "cursor"]
    run = FakeRun(archive)
    run.read("https://portal.example.com/1")
    with subprocess.Popen(
        [sys.executable, "-m", "orchestrator", *arguments, "--follow"], stdout=-1
    ) as follower:
        try:
            assert json.loads(follower.stdout.readline())["url"].endswith("/1")
            run.read("https://portal.example.com/2")
            assert json.loads(follower.stdout.readline())["url"].endswith("/2")
            assert "Another export" in command(archive.home, *arguments).output
        finally:
            follower.send_signal(signal.SIGTERM)
        eventually(lambda: follower.poll() is not None)
    run.read("https://portal.example.com/3")
    run.seal()
    assert [each["url"][-1] for each in objects(command(archive.home, *arguments).stdout_bytes)] == ["3"]
    assert command(archive.home, *arguments).stdout == ""
    FakeRun(other := archive_in(tmp_path / "other")).seal()
    assert "for other seals" in command(other.home, *arguments).output


def test_a_file_that_is_no_cursor_is_left_alone(archive, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    done = command(archive.home, "audit", "export", "--format", "ecs", "--cursor", notes)
    assert (done.exit_code, notes.read_text()) == (2, "mine")


def test_a_damaged_log_holds_up_no_other_run_and_goes_out_once_restored(archive, tmp_path):
    runs = [FakeRun(archive, run_id=f"20200101-00000{n}-00000000") for n in range(2)]
    for run in runs:
        run.read("https://portal.example.com/")
        run.seal()
    log = runs[0].log.path
    original = log.read_bytes()
    log.write_bytes(original + b"\0\0\n")
    with_cursor = ("export", "--format", "json", "--cursor", tmp_path / "cursor")
    for arguments in (("show", "--json"), with_cursor):
        done = command(archive.home, "audit", *arguments)
        assert [each["run_id"] for each in objects(done.stdout_bytes)] == [runs[1].id]
        assert (done.exit_code, f"{log}:5 is damaged" in done.stderr) == (2, True)
    log.write_bytes(original)
    done = command(archive.home, "audit", *with_cursor)
    assert [each["run_id"] for each in objects(done.stdout_bytes)] == [runs[0].id]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"time":"2', b'"time":"x'),
        (b'"url":"https://portal.example.com/"', b'"url":5'),
        (b'[["part","X-42"]]', b"[3]"),
        (b'"status":303', b'"status":"x"'),
    ],
)
def test_a_value_of_the_wrong_type_is_named_as_damage(archive, old, new):
    run = FakeRun(archive)
    run.write("https://portal.example.com/")
    run.seal().log.path.write_bytes(run.log.path.read_bytes().replace(old, new))
    done = command(archive.home, "audit", "export", "--format", "ocsf")
    assert (done.exit_code, "is missing or of the wrong kind" in done.stderr) == (2, True)
    assert "The record was altered" in command(archive.home, "audit", "report").stdout
