import pytest

from tests.support.stand_in import Turn, browser, finish, say

CLICK = browser("left_click", target={"type": "ref", "ref": "ref_2"})
DISCARDED = {
    "max_tokens": "maximum length",
    "server_timeout": "timing out",
    "schema_enforcement_failed": "schema",
}
FATAL = {"refusal": "refused", "model_context_window_exceeded": "context window", "novel": "not know: novel"}


@pytest.mark.parametrize("reason", DISCARDED)
async def test_an_unfinished_reply_is_discarded_and_asked_for_again(bench, reason):
    def script(model):
        yield Turn(CLICK, stop_reason=reason)
        yield finish()

    await bench.run(script)
    first, second = (request.body for request in bench.api.requests)
    assert bench.browser.clicked == []
    assert second["messages"] == first["messages"]
    assert (second["max_tokens"] > first["max_tokens"]) == (reason == "max_tokens")


@pytest.mark.parametrize(("reason", "words"), {**DISCARDED, **FATAL}.items())
async def test_a_stop_that_persists_or_is_final_has_its_own_message(bench, reason, words):
    def script(model):
        while True:
            yield Turn(CLICK, finish(), stop_reason=reason)

    assert words in (await bench.fail(script)).reason
    assert bench.browser.clicked == []
    assert len(bench.api.requests) == (1 if reason in FATAL else 3)


async def test_a_refusal_gives_its_explanation(bench):
    def script(model):
        yield Turn(stop_reason="refusal", stop_details={"type": "refusal", "explanation": "Not this."})

    assert "(Not this.)" in (await bench.fail(script)).reason


@pytest.mark.parametrize("reason", ["pause_turn", "compaction"])
async def test_a_paused_turn_is_sent_back_as_it_is(bench, reason):
    def script(model):
        yield Turn(say("So far..."), stop_reason=reason)
        assert model.request["messages"][-1]["role"] == "assistant"
        yield finish()

    assert (await bench.run(script)).summary == "Done."
