"""What is learned and what is refused. The recorder is driven as the toolset would, in one real browser."""

import json
from textwrap import dedent

import pytest

from orchestrator import Job
from orchestrator.browser.capture import Capture
from orchestrator.job import Target
from orchestrator.routine.files import routine_text
from orchestrator.routine.guard import WriteGuard
from orchestrator.routine.learner import learn
from orchestrator.routine.patterns import patterns_for
from orchestrator.routine.recorder import Recorder
from orchestrator.routine.rows import captured
from orchestrator.routine.trail import CannotLearn
from tests.support.web import Reply

FORM = """<form method=post action=/orders/77><label>Quantity <input name=a></label>
<label>Copies <input name=b></label><label>Depot <select name=c><option>1<option>2</select></label>
<button>Send</button></form>"""
LIST = "<table><tr><th>Id<th>State<th>Total<th>Link" + "".join(
    f"<tr><td>A-{n}00<td>{state}<td>{n}50.25<td><a href=/item/{n}>View</a>"
    for n, state in enumerate(("New", "Old", "New"), 1)
)
SEND = ("click", "button", "Send")


def fill(label, value):
    return "fill", "label", label, value


def follow(link):
    return "click", "link", link


@pytest.fixture
def learned(bench):
    site = bench.site
    site.route("POST /orders/*")(lambda _: "<p>Thanks")
    site.route("GET /item/*")(
        lambda r: f"<table><tr><td>Weight<td>{r.path[-1]}1<td>kg</table><a href=/>Back to list</a>"
    )
    site.route("GET /file/*")(lambda r: Reply(headers={"Content-Disposition": "attachment"}, body=r.path))

    async def steps_for(task, page, moves, result=None, inputs=None, shape=None):
        keys = {"task": task, "sites": {site.origin: "write"}, "inputs": inputs or {}, "downloads": {}}
        job = Job.parse(json.dumps(keys | ({"result": shape} if shape else {})))
        guard = WriteGuard()
        bench.session.traffic.desk.veto = guard.veto
        await bench.session.driver.navigate(site.page("/", page))
        recorder = Recorder(bench.session.driver, guard)
        for verb, *details in moves:
            if verb == "row":
                row = (await Capture(recorder).table(Target("table", "Id"), with_refs=True)).refs[details[0]]
                await recorder.click(await recorder.locate(Target("link", "View"), inside=row))
            elif verb in {"click", "fill"}:
                await getattr(recorder, verb)(await recorder.locate(Target(*details[:2])), *details[2:])
            else:
                await getattr(recorder, verb)(*details)
        steps = learn(job, job.plan(bench.settings, "run"), await recorder.finish(), result)
        return dedent(routine_text(job, steps).partition("steps:\n")[2])

    return steps_for


async def test_the_same_digits_are_an_input_only_where_they_were_used_as_one(learned):
    moves = [fill("Quantity", "2"), fill("Depot", "2"), SEND]
    assert await learned(
        "Order {{ quantity }} for depot 2.", FORM, moves, inputs={"quantity": "2"}
    ) == dedent("""\
        - fill: {label: Quantity}
          with: "{{ quantity }}"
        - select: {label: Depot}
          with: 2
        - click: {button: Send}
          sends: POST /orders/*
        """)


async def test_a_value_copied_from_the_page_is_read_again(learned):
    moves = [fill("Copies", "T-9981"), SEND]
    steps = await learned("Send the ticket.", f"<p>Ticket: T-9981</p>{FORM}", moves)
    assert "T-9981" not in steps
    assert 'as: _ticket\n- fill: {label: Copies}\n  with: "{{ _ticket }}"' in steps


def test_the_braces_of_a_page_stay_text_in_a_pattern():
    text = "{{{ part }}} of X-42 (a+) takes 12"
    [pattern] = patterns_for(12, "integer", text, None, {"part": "X-42"})
    assert pattern.names == ["part"]
    assert captured(text.replace("X-42", "B.7"), pattern.fill({"part": "B.7"})) == "12"


async def test_rows_that_were_opened_become_a_loop(learned):
    moves = [("row", 0), follow("Back to list"), ("row", 2), ("navigate", "back")]
    items = [{"id": "A-100", "weight": 11}, {"id": "A-300", "weight": 31}]
    shape = {"items": [{"id": "string", "weight": "integer"}]}
    assert await learned("Weigh each new item.", LIST, moves, {"items": items}, shape=shape) == dedent("""\
        - each: {table: Id}
          as: items
          where: {State: New}
          whole: true
          do:
            - read: {column: Id}
              as: id
            - click: {link: View}
            - read: {beside: Weight}
              as: weight
              unit: kg
        """)


async def test_a_control_beside_the_table_is_learned_as_outside(learned):
    page = LIST.replace("href=/item/", "href=# onclick=b.name=p.innerText=") + (
        "</table><p id=p></p><button id=b onclick=location='/file/'+name>Export</button>"
    )
    export = ("click", "button", "Export")
    steps = await learned("View and export each new item.", page, [("row", 0), export, ("row", 2), export])
    assert steps.endswith("- click: {link: View}\n    - download: {button: Export}\n      outside: true\n")


async def test_a_wrong_row_is_a_dead_end(learned):
    moves = [("row", 0), ("navigate", "back"), ("row", 1), ("navigate", "/")]
    steps = await learned(
        "Weigh {{ id }}.", LIST, moves, {"weight": 21}, {"id": "A-200"}, {"weight": "integer"}
    )
    assert steps.startswith('- click: {link: View}\n  row: {Id: "{{ id }}"}\n- read: {beside: Weight}')
    assert "goto" not in steps


@pytest.mark.parametrize(
    ("task", "page", "moves", "result", "inputs", "words"),
    [
        ("Count the new items.", LIST + "</table><p>Page: 2", [], {"n": 2}, {}, "no page showed `n`"),
        ("Give the highest total.", LIST, [], {"total": 350.25}, {}, "no page showed `total`"),
        ("Weigh the dearest.", LIST, [("row", 2)], {"weight": 31}, {}, "chose the row 'A-300"),
        ("List the dear ones.", LIST, [], {"ids": ["A-200", "A-300"]}, {}, "took 2 of 3 rows"),
        ("Give the sum.", "<p>Net: 1500<p>Gross: 1500", [], {"sum": 1500}, {}, "either could be meant"),
        ("Send a note.", FORM, [fill("Copies", "Hello there"), SEND], None, {}, "'Hello there'"),
        (
            "Send {{ a }} and {{ b }}.",
            FORM,
            [fill("Copies", "5"), SEND],
            None,
            {"a": "5", "b": "5"},
            "more than one",
        ),
        (
            "Send {{ n }}.",
            FORM,
            [fill("Quantity", "1"), fill("Copies", "1"), SEND],
            None,
            {"n": "1"},
            "less common",
        ),
        ("Send for {{ who }}.", FORM, [SEND], None, {"who": "Ann"}, "used the input `who`"),
        ("Weigh it.", "", [("navigate", "/item/3?key=s3cr3t")], {"weight": 31}, {}, "an address with a part"),
        (
            "Weigh the latest.",
            "<a href=/item/3>SO-2048</a>",
            [follow("SO-2048")],
            {"weight": 31},
            {},
            "chose 'SO-2048'",
        ),
        (
            "Get all.",
            "<a href=/file/a>Map</a> <a href=/file/b>Plan</a>",
            [follow("Map"), follow("Plan")],
            None,
            {},
            "several files",
        ),
        (
            "Send the latest.",
            FORM.replace("<option>2", "<option>March 2027"),
            [fill("Depot", "March 2027"), SEND],
            None,
            {},
            "chose 'March 2027'",
        ),
        (
            "List them.",
            LIST.replace("Id", "{{ run.id }}"),
            [],
            {"ids": ["A-100", "A-200", "A-300"]},
            {},
            "holds {{",
        ),
        ("Send it.", FORM, [SEND, ("navigate", "/"), SEND], None, {}, "same form twice"),
        (
            "Give the code.",
            "",
            [("evaluate", "document.body.innerText = 'Code: ABC'")],
            {"code": "ABC"},
            {},
            "run a script",
        ),
    ],
)
async def test_what_can_not_be_told_is_said(learned, task, page, moves, result, inputs, words):
    shape = {"ids": ["string"]} if "ids" in (result or {}) else None
    with pytest.raises(CannotLearn) as refusal:
        await learned(task, page, moves, result, inputs, shape)
    assert words in str(refusal.value)
    assert "s3cr3t" not in str(refusal.value)
