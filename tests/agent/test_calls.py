import pytest

from orchestrator.agent import HostTool
from orchestrator.errors import ActionError, RunEnded, Status
from tests.support.stand_in import browser, finish, give_up, tool

CLICK = browser("left_click", target={"type": "ref", "ref": "ref_2"})
STALE_CLICK = browser("left_click", target={"type": "ref", "ref": "ref_9"})
NOT_EXECUTED = "Not executed: an earlier action in this turn failed."


async def sign_in(arguments):
    if arguments["credential"] == "locked":
        raise RunEnded("The account is locked.", Status.NEEDS_HUMAN)
    if arguments["credential"] != "supplier":
        raise ActionError("No such credential.")
    return "Signed in. \ud800"


SCHEMA = {"type": "object", "properties": {"credential": {"type": "string"}}, "required": ["credential"]}
TOOLS = [HostTool("sign_in", "Sign in.", SCHEMA, sign_in)]


@pytest.mark.parametrize(
    ("failing", "words"),
    [
        (STALE_CLICK, "ref_9 is stale"),
        (browser("javascript_exec", text="1"), "javascript_exec"),
        (tool("sign_in", credential="other"), "No such credential."),
        (tool("sign_in", credential=5), "$.credential"),
        (tool("sign_in"), "'credential' is a required"),
        (tool("browser", action="navigate"), "no tool browser"),
        (tool("navigate", url="https://portal.test/"), "no tool navigate"),
        (tool("give_up"), "'reason' is a required"),
        (tool("finish"), "`summary`"),
    ],
)
async def test_nothing_runs_after_a_failed_call(bench, failing, words):
    def script(model):
        failed, *rest = yield [failing, CLICK, finish(summary="Too soon."), give_up("Too soon.")]
        assert failed.is_error
        assert words in failed
        assert failed.text.startswith("<page-")
        assert [(result.is_error, result.text) for result in rest] == [(True, NOT_EXECUTED)] * 3
        yield finish()

    assert (await bench.run(script, tools=TOOLS)).summary == "Done."
    assert bench.browser.clicked == []


async def test_nothing_runs_after_finish(bench):
    def script(model):
        yield [CLICK, finish(), CLICK, give_up("No.")]

    await bench.run(script)
    assert bench.browser.clicked == ["ref_2"]


async def test_nothing_runs_after_give_up(bench):
    def script(model):
        yield [give_up("Out of stock."), CLICK, finish()]

    ended = await bench.fail(script)
    assert (ended.status, ended.reason) == (Status.FAILED, "Claude gave up: Out of stock.")
    assert bench.browser.clicked == []


async def test_host_tools_are_enclosed_and_recorded_and_may_end_the_run(bench):
    def script(model):
        result = yield tool("sign_in", credential="supplier")
        assert result.search(r"<page-\w+>\n(.*)\n</page-") == "Signed in. ?"
        yield [tool("sign_in", credential="locked"), CLICK]

    assert (await bench.fail(script, tools=TOOLS)).status is Status.NEEDS_HUMAN
    assert bench.browser.clicked == []
    assert [(call["tool"], call["input"]) for call in bench.recorded("tool_call")] == [
        ("sign_in", {"credential": "supplier"}),
        ("sign_in", {"credential": "locked"}),
    ]
    assert [call["error"] for call in bench.recorded("tool_error")] == ["The account is locked."]


@pytest.mark.parametrize(
    ("crash", "words"),
    [(RunEnded("The gate died."), "^The gate died.$"), (OSError("gone"), "no longer be driven")],
)
async def test_a_dead_browser_ends_the_run(bench, crash, words):
    def script(model):
        yield browser("read_page")

    bench.browser.crash = crash
    with pytest.raises(RunEnded, match=words):
        await bench.run(script)
