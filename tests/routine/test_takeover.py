"""What `run` does with a routine that no longer fits."""

import csv
import itertools

import pytest

from orchestrator import SetupError, Status, run_job
from orchestrator.job.steps import Click
from orchestrator.routine import files
from tests.routine.teaching import READ, approve, click, fill, replay, teach
from tests.support.commands import cordon, outcome_of
from tests.support.stand_in import StandIn, browser, finish, give_up, tool

pytestmark = pytest.mark.usefixtures("short_waits")

STEPS = """
- {read: {beside: Lead time}, as: days}
- {fill: {label: Quantity}, with: "{{ quantity }}"}
- {click: {button: Order}, sends: POST /orders}
- {read: {beside: Order number}, as: order}
"""


def draw(site, button="Order", label="Order number"):
    tokens = itertools.count()
    form = "<form method=post action={}><input type=hidden name=t value={}><input name=n title=Quantity>"
    site.route("GET /")(
        lambda _: (
            f"<p>Lead time: 12</p>{form.format('/orders', next(tokens))}<button>{button}</button>"
            "<button formaction=/express>Express</button>"
        )
    )
    site.route("POST /*")(lambda request: f"<p>{label}: SO-{1000 + len(site.writes)}")


@pytest.fixture
def job(site, make_job):
    return make_job(
        {
            "task": "Give the lead time, and order {{ quantity }}.",
            "sites": {site.origin: "write"},
            "inputs": {"quantity": "5"},
            "result": {"days": "integer", "order": "string"},
            "output": {"csv": "orders.csv"},
        }
    )


def with_routine(job, steps=STEPS):
    files.routine_path(job).write_text(f"format: 1\njob: {files.fingerprint(job)}\nsteps:{steps}")
    return job


async def run_with(script, job, settings, confirm=approve):
    with StandIn(script) as api:
        return await run_job(job, client=api.client(), confirm=confirm, settings=settings), api.requests


async def test_claude_goes_on_from_the_step_and_leaves_a_repair(site, job, settings):
    draw(site, button="Buy")

    def script(model):
        assert "job.steps.yaml:6: click: Nothing on the page matches {button: Order}" in model.prompt
        page = yield READ
        yield [
            click(page.ref("button", "Buy")),
            tool("capture_value", field="order", target={"beside": "Order number"}),
        ]
        yield finish()

    before = files.routine_path(with_routine(job)).read_text()
    outcome, _ = await run_with(script, job, settings)
    assert (outcome.status, outcome.result) == (Status.SUCCEEDED, {"days": 12, "order": "SO-1001"})
    assert [write.form["n"] for write in site.writes] == ["5"]
    assert files.routine_path(job).read_text() == before
    assert str(files.repair_path(job)) in outcome.summary

    files.repair_path(job).replace(files.routine_path(job))
    assert (await replay(job, settings, quantity="6")).result == {"days": 12, "order": "SO-1002"}
    with (job.path.parent / "orders.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [
            ["quantity", "days", "order"],
            ["5", "12", "SO-1001"],
            ["6", "12", "SO-1002"],
        ]


async def test_a_write_that_has_left_is_never_sent_again(site, job, settings):
    draw(site, label="Reference")

    def careless(model):
        assert f"POST {site.url('/orders')}" in model.prompt
        for button in ("Order", "Express"):  # With a new token, and with a hook that approves anything.
            _, page = yield [browser("navigate", url=site.url()), READ]
            _, refused = yield [fill(page.ref("textbox"), "5"), click(page.ref("button", button))]
            assert "never sent again" in refused
        yield give_up("Refused.")

    outcome, _ = await run_with(careless, with_routine(job), settings)
    assert (outcome.status, len(site.writes)) == (Status.FAILED, 1)
    assert not (job.path.parent / "orders.csv").read_text()


async def test_a_loop_that_stops_between_its_writes_fails_the_run(site, job, settings):
    rows = "<tr><td>a<td><button onclick=\"fetch('/orders', {method: 'POST'})\">Order</button><tr><td>b<td>"
    site.page("/", f"<table><tr><th>Part<th>Action{rows}</table>")
    site.route("POST /orders")(lambda _: "Thanks")
    steps = "\n- {each: {table: Part}, do: [{click: {button: Order}, sends: POST /orders}]}"

    def hasty(model):
        yield finish({"days": 1, "order": "all"})

    outcome, requests = await run_with(hasty, with_routine(job, steps), settings)
    assert (outcome.status, len(site.writes), requests) == (Status.FAILED, 1, [])
    assert "click in row 'b'" in outcome.reason


async def test_claude_reads_what_a_sent_write_brought(site, job, settings):
    draw(site, label="Reference")

    def script(model):
        yield finish({"order": (yield READ).search(r"SO-\d+")})

    outcome, _ = await run_with(script, with_routine(job), settings)
    assert (outcome.result, len(site.writes)) == ({"days": 12, "order": "SO-1001"}, 1)
    assert (
        files.repair_path(job).read_text().endswith("/orders\n  - read: {beside: Reference}\n    as: order\n")
    )


async def test_a_task_that_needs_judgement_is_done_but_not_learned(site, job, settings):
    draw(site)

    def script(model):
        yield tool("needs_judgement", reason="I guessed the order.")
        yield finish({"days": 12, "order": "none"})

    outcome = await teach(job, script, settings)
    assert "can't become a routine: Claude says that it needs judgement" in outcome.summary
    assert not files.routine_path(job).exists()


async def test_a_denied_write_is_no_drift(site, job, settings):
    async def deny(_):
        return False

    draw(site)
    outcome, requests = await run_with(lambda _: iter(()), with_routine(job), settings, deny)
    assert (outcome.status, site.writes, requests) == (Status.FAILED, [], [])


async def test_with_no_key_a_step_that_sends_what_it_did_not_learn_fails_the_run(site, job, settings):
    draw(site)
    outcome = await run_job(
        with_routine(job, STEPS.replace(", sends: POST /orders", "")), confirm=approve, settings=settings
    )
    assert (outcome.status, site.writes) == (Status.FAILED, [])
    assert "this step has no `sends: POST /orders`" in outcome.reason


@pytest.mark.parametrize(("action", "writes"), [("save", 1), ("delete", 0)])
async def test_a_step_may_not_send_another_action_to_the_same_path(site, job, settings, action, writes):
    draw(site, button=f"Other</button><button name=do value={action}>Order")
    routine = STEPS.replace("POST /orders", '"POST /orders?do=save"')
    outcome = await run_job(with_routine(job, routine), confirm=approve, settings=settings)
    assert len(site.writes) == writes
    assert writes or "no `sends: POST /orders?do=delete`" in outcome.reason


async def test_a_routine_gets_no_approval_of_its_own(site, job, settings):
    draw(site)
    outcome = await run_job(with_routine(job), settings=settings)
    assert (outcome.status, site.writes) == (Status.NEEDS_HUMAN, [])


async def test_a_changed_task_sets_the_routine_aside(job, settings):
    with_routine(job).path.write_text(job.source.replace("and order", "and cancel"))
    with pytest.raises(
        SetupError, match=r"job\.yaml has changed since job\.steps\.yaml was learned(?s:.*)no API key"
    ):
        await run_job(job.load(job.path), settings=settings)


def test_what_a_job_permits_may_change(job):
    with_routine(job).path.write_text(job.source.replace('"write"', '"read"').replace('"5"', '"6"'))
    assert isinstance(files.load_routine(job.load(job.path))[2], Click)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("steps:", "sites: {other.test: write}\nsteps:", "job.steps.yaml:3: unknown key 'sites'"),
        ("format: 1", "new: key\nformat: 2", "format 1, not '2'. Upgrade Cordon"),
        ("{click: {button: Order}", "{download: {button: Order}", "the job has no `downloads`"),
        ("{click: {button: Order}, sends: POST /orders}", "sign_in: admin", "not in the job's `credentials`"),
    ],
)
def test_a_routine_holds_only_steps_that_the_job_allows(job, old, new, words):
    path = files.routine_path(with_routine(job))
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(SetupError) as refusal:
        files.load_routine(job)
    assert words in str(refusal.value)


def test_the_commands_learn_and_then_run_without_the_sdk(site, make_job, settings):
    site.route("GET /parts/*")(lambda request: f"<p>Colour: {request.path.rpartition('/')[2]} grey")
    job = make_job(
        {
            "task": "Give the colour of {{ part }}.",
            "sites": {site.origin: "read"},
            "inputs": {"part": "light"},
            "result": {"colour": "string"},
        }
    )

    def script(model):
        yield browser("navigate", url="/parts/light")
        yield finish({"colour": "light grey"})

    with StandIn(script) as api:
        learning = cordon(settings, "learn", job.path, **api.env)
    assert (learning.returncode, files.routine_path(job).exists()) == (0, True), learning.stdout
    done = cordon(settings, "run", job.path, "--json", "--input", "part=dark", PYTHONPROFILEIMPORTTIME=1)
    assert outcome_of(done)["result"] == {"colour": "dark grey"}
    assert "orchestrator.browser" in done.stderr and "anthropic" not in done.stderr


async def test_claude_points_at_a_table_instead_of_retyping_it(site, make_job, settings):
    rows = "<table><tr><th>Part<th>Mass<tr><td>{}<td>{} kg</table>"
    site.page("/", rows.format("0042", "1,200.5") + "<p>Shipped by lorry 7 on Monday <a href=/2>Next</a>")
    site.page("/2", rows.format("0043", "3"))
    result = {"parts": [{"part": "string", "kg": "number"}], "lorry": "integer", "note": "string"}

    def script(model):
        missing = yield tool("capture_value", field="lorry", target={"text": "Shipped by"}, match="8")
        assert missing.is_error
        yield tool("capture_value", field="lorry", target={"text": "Shipped by"}, match="7")
        told = yield tool(
            "capture_table", field="parts", table="Mass", columns={"kg": "Mass"}, next={"link": "Next"}
        )
        assert "parts has 2 items" in told
        yield finish({"note": "fine", "lorry": 8})

    outcome, _ = await run_with(
        script, make_job({"sites": {site.origin: "read"}, "result": result}), settings
    )
    parts = [{"part": "0042", "kg": 1200.5}, {"part": "0043", "kg": 3}]
    assert outcome.result == {"note": "fine", "lorry": 7, "parts": parts}
