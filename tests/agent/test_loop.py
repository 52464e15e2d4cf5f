import asyncio
import re
from itertools import count, pairwise

import pytest

from orchestrator.agent import Finished
from orchestrator.errors import Status
from tests.support.stand_in import Turn, browser, finish, say, stall

ORDER = {"type": "ref", "ref": "ref_2"}


async def test_reads_clicks_and_finishes(bench):
    def script(model):
        page = yield browser("read_page")
        yield [say("Ordering now."), browser("left_click", target=page.ref("button", "Order"))]
        yield finish({"days": 12}, "Ordered.")

    assert await bench.run(script, result={"days": "integer"}) == Finished({"days": 12}, "Ordered.")
    assert bench.browser.clicked == ["ref_2"]
    turns = bench.recorded("model_turn")
    assert [turn["text"] for turn in turns] == ["", "Ordering now.", ""]
    assert {turn["stop_reason"] for turn in turns} == {"tool_use"}
    assert sum(turn["cost"] for turn in turns) == pytest.approx(bench.usage.cost)
    assert bench.usage.turns == 3


async def test_history_only_grows_and_is_read_from_the_cache(bench):
    def script(model):
        yield browser("read_page")
        yield browser("screenshot")
        yield finish()

    await bench.run(script)
    for before, after in pairwise(bench.api.requests):
        assert after.body["messages"][:-2] == before.body["messages"]
        assert "thread" not in after.body
        cached = before.usage["cache_read_input_tokens"] + before.usage["cache_creation_input_tokens"]
        assert after.usage["cache_read_input_tokens"] == cached > 6000


async def test_the_job_is_in_the_first_message_and_not_the_system_prompt(bench):
    def script(model):
        yield finish()

    sites = {"portal.test": "write", "docs.test": {"access": "read", "paths": ["/m/*"]}, "cdn.test": "assets"}
    await bench.run(script, sites=sites, credentials=["supplier"], opening="Welcome")
    first = bench.api.requests[0].body
    text = first["messages"][0]["content"][0]["text"]
    assert "Order part X-42." in text
    assert "portal.test: read, and write with approval" in text
    assert "docs.test (only /m/*): read only" in text
    assert "cdn.test" not in text
    assert "sign_in: supplier" in text
    assert re.search(r"<(page-\w+)>\nWelcome\n</\1>$", text)

    await bench.run(script, task="Something else.")
    assert bench.api.requests[0].body["system"] == first["system"]


async def test_a_long_run_fits_because_old_results_are_cleared(bench):
    def script(model):
        for number in range(25):
            bench.browser.text = f"page {number} " * 5000
            yield browser("read_page")
        yield finish()

    await bench.run(script, window=160_000, limits={"cost": 20})
    assert len(bench.api.requests[-1].raw) // 4 > 160_000


async def test_results_that_the_model_has_not_seen_are_never_cleared(bench):
    def script(model):
        yield [browser("read_page")] * 12
        yield finish()

    await bench.run(script)
    assert bench.api.requests[-1].body["context_management"]["edits"][0]["keep"]["value"] >= 12


async def test_the_turn_limit_is_announced_and_kept(bench):
    notes = []

    def script(model):
        for number in count():
            notes.append(model.note)
            yield browser("navigate", url=f"https://portal.test/{number}")

    ended = await bench.fail(script, limits={"turns": 3})
    assert "limits.turns" in ended.reason
    assert len(bench.api.requests) == bench.usage.turns == 3
    assert ["last turn" in note for note in notes] == [False, False, True]


async def test_a_question_is_nudged_once_and_then_needs_a_human(bench):
    def script(model):
        yield say("Shall I?")
        assert "Nobody is here" in model.note
        yield say("Which\nwarehouse?\x1b[2J")

    ended = await bench.fail(script)
    assert ended.status is Status.NEEDS_HUMAN
    assert ended.reason.endswith(r"Which warehouse?\x1b[2J")


@pytest.mark.parametrize("empty", [Turn(), Turn(say(" "))])
async def test_an_empty_reply_is_not_sent_back(bench, empty):
    def script(model):
        yield browser("read_page")
        yield empty
        yield browser("screenshot")
        yield empty
        yield finish()

    assert (await bench.run(script)).summary == "Done."


async def test_silence_twice_fails(bench):
    def script(model):
        yield Turn()
        yield Turn()

    ended = await bench.fail(script)
    assert (ended.status, "said nothing" in ended.reason) == (Status.FAILED, True)


async def test_cancelling_in_mid_stream_runs_nothing_and_keeps_the_usage(bench):
    def script(model):
        yield browser("read_page")
        yield stall(browser("left_click", target=ORDER))

    run = asyncio.create_task(bench.run(script))
    while not (bench.api and len(bench.api.requests) == 2):
        assert not run.done()
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.5)  # For the start of the stream to arrive.
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    assert bench.browser.clicked == []
    assert len(bench.api.requests) == 2
    assert bench.usage.cache_read_tokens == bench.api.requests[1].usage["cache_read_input_tokens"] > 0
