import csv
import json
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import Job, SetupError, Status, load_settings, run_job
from orchestrator.session.work.output import append_output, check_output

LIST = "result: {account: string, invoices: [{number: string, total: number, due: date}]}"
ROW = {"number": "0042", "total": 1234.5, "due": "2027-01-31"}
RESULT = {"account": "Müller", "invoices": [ROW]}
WRITTEN = "account,number,total,due\r\nMüller,0042,1234.5,2027-01-31\r\n"


def plan_in(folder, rest=LIST, output="{csv: out.csv, jsonl: out.jsonl}"):
    text = f"task: Look.\nsites: {{a.test: read}}\noutput: {output}\n{rest}"
    return Job.parse(text, folder / "job.yaml").plan(load_settings(), "run-1")


def rows_in(folder):
    with (folder / "out.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_list_gives_a_row_an_item_and_a_rerun_adds_only_what_is_new(tmp_path):
    plan, other = plan_in(tmp_path), {**ROW, "number": "42"}
    for invoices in ([ROW], [ROW], [other, ROW, other], [other, other], []):
        append_output(plan, {**RESULT, "invoices": invoices})
    assert (tmp_path / "out.csv").read_bytes().decode() == WRITTEN + "Müller,42,1234.5,2027-01-31\r\n" * 2
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == [{"account": "Müller", **row} for row in (ROW, other, other)]


def test_a_field_that_a_result_lacks_keeps_its_column(tmp_path):
    fields = "{a: {type: string}, note: {type: string}}"
    plan = plan_in(tmp_path, f"result: {{type: object, properties: {fields}, required: [a]}}")
    for result in ({"a": "x"}, {"a": "y", "note": "late"}, {"a": "y"}, {"a": "x"}):
        check_output(plan)
        append_output(plan, result)
    assert (tmp_path / "out.csv").read_text() == "a,note\nx,\ny,late\ny,\n"


def test_a_row_has_the_inputs_and_what_the_job_adds(tmp_path):
    plan = plan_in(tmp_path, "inputs: {part: X-42}", "{csv: out.csv, add: {run: '{{ run.id }}'}}")
    append_output(plan, {"days": 12})
    assert rows_in(tmp_path) == [{"run": "run-1", "part": "X-42", "days": "12"}]


@pytest.mark.parametrize("text", ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1"])
def test_a_cell_is_never_a_formula(tmp_path, text):
    append_output(plan_in(tmp_path, ""), {text: text, "n": -5})
    append_output(plan_in(tmp_path, ""), {text: text, "n": -5})
    assert rows_in(tmp_path) == [{f"'{text}": f"'{text}", "n": "-5"}]


@given(st.lists(st.text(st.sampled_from("a ,;\"'\r\n=é\u2028")), min_size=1, max_size=4))
def test_any_text_is_kept_and_never_doubled(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("output")
    plan = plan_in(folder, "result: [{n: integer, text: string}]")
    for _ in range(2):
        append_output(plan, [{"n": n, "text": text} for n, text in enumerate(texts)])
    assert all(row["text"] in {text, f"'{text}"} for row, text in zip(rows_in(folder), texts, strict=True))
    assert (folder / "out.jsonl").read_text().count("\n") == len(texts)


def test_parallel_runs_lose_and_double_nothing(tmp_path):
    plan = plan_in(tmp_path, "")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: append_output(plan, {"n": n % 40, "text": "x" * 9000}), range(120)))
    assert sorted(int(row["n"]) for row in rows_in(tmp_path)) == list(range(40))


@pytest.mark.parametrize(
    ("saved", "added"),
    [
        (WRITTEN.replace("2027-01-31", "46418"), "Müller,7,1234.5,2027-01-31\r\n"),
        ("\ufeff" + WRITTEN, "Müller,7,1234.5,2027-01-31\r\n"),
        (WRITTEN.replace("\r\n", "\n").strip(), "\nMüller,7,1234.5,2027-01-31\n"),
        (
            "Due; Number ;note;total;account\n31.01.2027;0042;seen;1.234,50;Müller\n",
            "2027-01-31;7;;1234.5;Müller\n",
        ),
    ],
)
def test_a_file_that_a_spreadsheet_saved_keeps_its_form(tmp_path, saved, added):
    (tmp_path / "out.csv").write_bytes(saved.encode())
    append_output(plan_in(tmp_path), {**RESULT, "invoices": [ROW, {**ROW, "number": "7"}]})
    assert (tmp_path / "out.csv").read_bytes().decode() == saved + added


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("out.csv", b"account,number,sum,due\n", "does not name 'total'"),
        ("out.csv", WRITTEN.replace("2027-01-31", "01/02/2027").encode(), "'01/02/2027' is ambiguous"),
        ("out.csv", WRITTEN.encode("cp1252"), "not UTF-8"),
        ("out.csv", WRITTEN.encode() + b'"open', "out.csv:3: this is not CSV"),
        ("out.jsonl", b'{}\n{"cut', "out.jsonl:2: this line is not JSON"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_and_left_alone(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SetupError, match=words):
        check_output(plan_in(tmp_path))
    assert (tmp_path / name).read_bytes() == content


def test_a_column_shows_how_its_ambiguous_cells_are_meant(tmp_path):
    saved = "account;number;total;due\nMu\u0308ller;a;3.000;03.02.2027\nMüller;b;0,5;31.01.2027\n"
    (tmp_path / "out.csv").write_text(saved)
    rows = [
        {"number": "a", "total": 3000, "due": "2027-02-03"},
        {"number": "b", "total": 1.234, "due": "2027-03-02"},
    ]
    for _ in range(2):
        append_output(plan_in(tmp_path), {**RESULT, "invoices": rows})
    assert (tmp_path / "out.csv").read_text() == saved + "Müller;b;1.234;2027-03-02\n"


def test_a_full_disk_leaves_no_half_row(tmp_path):
    plan, limits = plan_in(tmp_path, output="{csv: out.csv}"), resource.getrlimit(resource.RLIMIT_FSIZE)
    append_output(plan, RESULT)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(WRITTEN) + 10, limits[1]))
    try:
        with pytest.raises(SetupError, match="Can't append"):
            append_output(plan, {**RESULT, "account": "Other"})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (tmp_path / "out.csv").read_bytes().decode() == WRITTEN


async def test_an_unfit_file_stops_the_run_before_it_starts_and_a_dry_run_ignores_it(
    site, make_job, settings
):
    steps = [{"goto": "/"}, {"read": {"css": "h1"}, "as": "title"}]
    job = make_job(
        {
            "sites": {site.origin: "read"},
            "steps": steps,
            "result": {"title": "string"},
            "output": {"csv": "o.csv"},
        }
    )
    (path := job.path.parent / "o.csv").write_text("other\n")
    with pytest.raises(SetupError, match="does not name 'title'"):
        await run_job(job, settings=settings)
    assert site.requests == []
    assert (await run_job(job, settings=settings, dry_run=True)).status is Status.SUCCEEDED
    assert path.read_text() == "other\n"
