"""The simple verbs, in a real browser."""

import pytest

from orchestrator import ActionError, Job, SetupError, Status, run_job
from tests.support.web import Reply

FORM = """
<form method=post action=/orders>
  <label>Part <input name=part></label>
  <label>Warehouse <select name=to><option>North<option value=2>South</select></label>
  <label><input type=checkbox name=rush> Rush</label>
  <label><input type=checkbox name=gift checked> Gift</label>
  <button>Order</button>
</form>"""


async def test_a_form_is_filled_in_sent_and_read(bench):
    bench.site.route("POST /orders")(lambda _: "<h1>Order received</h1><p>Ships in: 12 working days")
    steps = r"""
    - {fill: {textbox: Part}, with: "{{ part }}"}
    - {select: {label: Warehouse}, with: South}
    - check: {checkbox: Rush}
    - {check: {checkbox: Gift}, with: false}
    - click: {button: Order}
    - expect: {text: Order received}
    - expect: {url: /orders}
    - {read: {beside: Ships in}, as: days, match: '(\d+) working days'}
    inputs: {part: "0042 {{ x }}"}
    result: {days: integer}
    """
    assert await bench.follow(FORM, steps) == {"days": 12}
    assert [write.form for write in bench.site.writes] == [{"part": "0042 {{ x }}", "to": "2", "rush": "on"}]


async def test_a_key_goes_to_its_target(bench):
    bench.site.page("/second", "Found")
    page = "<form action=/first><input name=a autofocus></form><form action=/second><input name=b></form>"
    await bench.follow(page, "\n- {press: Enter, on: {textbox: b}}\n- expect: {text: Found}")
    assert bench.site.requests[-1].path == "/second"


async def test_a_value_that_was_read_leads_on(bench):
    bench.site.page("/orders/*", "<p>State: sent")
    steps = """
    - {read: {beside: Order}, as: order}
    - goto: /orders/{{ order }}
    - {read: {beside: State}, as: state}
    """
    assert await bench.follow("<dl><dt>Order<dd>A/7</dl>", steps) == {"order": "A/7", "state": "sent"}
    assert bench.site.requests[-1].path == "/orders/A%2F7"


async def test_files_go_both_ways(bench):
    (bench.session.plan.path.parent / "note.txt").write_text("for the portal")
    bench.site.page("/file", Reply(headers={"Content-Disposition": "attachment; filename=a.txt"}, body="hi"))
    bench.site.route("POST /in")(lambda _: "Thanks")
    page = """<a href=/file>Get</a><form method=post action=/in enctype=multipart/form-data>
    <label>File <input type=file name=f></label><button>Send</button></form>"""
    steps = """
    - {download: {link: Get}, name: b.txt}
    - {upload: {label: File}, with: note.txt}
    - click: {button: Send}
    """
    await bench.follow(page, steps)
    saved = bench.session.driver.downloads[-1].path
    assert (saved.name, saved.read_text()) == ("b.txt", "hi")
    assert b"for the portal" in bench.site.writes[0].body


async def test_targets_reach_into_frames_and_shadow_roots(bench):
    bench.site.page("/inner", "<p>Framed: yes")
    page = "<iframe src=/inner></iframe><div><template shadowrootmode=closed><p>Shaded: too</template></div>"
    steps = "\n- {read: {beside: Framed}, as: a}\n- {read: {beside: Shaded}, as: b}"
    assert await bench.follow(page, steps) == {"a": "yes", "b": "too"}


async def test_an_optional_step_may_fail(bench):
    steps = "\n- {click: {button: Accept}, optional: true}\n- {read: {beside: A}, as: a}"
    assert await bench.follow("<p>A: 1", steps) == {"a": "1"}


@pytest.mark.parametrize(
    ("page", "step", "words"),
    [
        ("<button>Go</button><button>Go</button>", "click: {button: Go}", "matches 2 elements"),
        ("<p>A: 1 or 2", r"{read: {beside: A}, as: a, match: '\d'}", "more than one way"),
        ("<p>A: 1 week", r"{read: {beside: A}, as: a, match: '(\d) days'}", 'does not match "1 week"'),
        ("<p>A: 1,234", "{read: {beside: A}, as: a}\nresult: {a: number}", "ambiguous"),
        *(
            (
                f"<p>A: {days} days",
                r"{read: {beside: A}, as: a, match: '(\d+) days'}" "\nresult: {a: number}",
                "a part",
            )
            for days in ("2.5", "1,200", "10-12", "-3")
        ),
        ("", "goto: /gone", "status 404"),
        ("", "goto: https://other.test/", "Blocked by policy"),
        ("", "expect: {url: /done}", "not at /done"),
    ],
)
async def test_a_step_that_does_not_fit_says_why(bench, page, step, words):
    with pytest.raises(ActionError, match=r"^job\.yaml:2: ") as failure:
        await bench.follow(page, f"\n- {step}")
    assert words in str(failure.value)


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ("[{read: {css: b}, as: a}, {table: {table: T}, as: a}]", "a list in another"),
        ("[{each: {table: T}, as: _a, do: [{click: {link: L}}]}]", "may not start with _"),
    ],
)
def test_a_name_that_could_not_be_filled_is_refused_before_the_run(steps, words):
    with pytest.raises(SetupError, match=words):
        Job.parse(f"sites: {{a.test: read}}\nstart: https://a.test/\nsteps: {steps}")


async def test_a_failed_run_names_the_line_the_nearest_things_and_a_screenshot(site, make_job, settings):
    site.page("/", FORM)
    job = make_job(f"sites: {{'{site.origin}': read}}\nsteps:\n- goto: /\n- click: {{button: Ordre}}")
    outcome = await run_job(job, settings=settings)
    assert outcome.status is Status.FAILED
    assert outcome.reason.startswith("job.yaml:4: click: Nothing on the page matches {button: Ordre}.")
    assert "Nearest: {button: Order}" in outcome.reason
    assert (outcome.run_dir / "last-page.png").read_bytes().startswith(b"\x89PNG")


async def test_a_click_whose_write_is_refused_fails(site, make_job, settings):
    site.page("/", FORM)
    job = make_job({"sites": {site.origin: "read"}, "steps": [{"goto": "/"}, {"click": {"button": "Order"}}]})
    outcome = await run_job(job, settings=settings)
    assert (outcome.status, site.writes) == (Status.FAILED, [])
    assert [blocked.method for blocked in outcome.blocked] == ["POST"]
