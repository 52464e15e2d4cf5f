import socket

import anthropic
import pytest

from orchestrator.agent import AccountProblem, model
from tests.support.stand_in import browser, cut_stream, finish, http_error, stall, stream_error

CLICK = browser("left_click", target={"type": "ref", "ref": "ref_2"})


@pytest.mark.parametrize(
    "fault",
    [
        *(http_error(status) for status in (408, 409, 429, 500, 504, 529)),
        http_error(429, headers={"retry-after": "soon"}),
        http_error(200, "A proxy's own page, and no stream."),
        stream_error(CLICK),
        stream_error(CLICK, status=500),
        cut_stream(CLICK),
        cut_stream(CLICK, cleanly=True),
        stall(CLICK),
    ],
    ids=repr,
)
async def test_a_passing_fault_is_retried_and_its_calls_never_run(bench, monkeypatch, fault):
    def script(model):
        yield fault
        yield finish()

    monkeypatch.setattr(model, "TIMEOUT", anthropic.Timeout(2))
    await bench.run(script)
    first, second = bench.api.requests
    assert first.body["messages"] == second.body["messages"]
    assert bench.browser.clicked == []
    assert len(bench.recorded("model_retry")) == bench.usage.turns == 1
    assert bench.usage.cache_read_tokens == second.usage["cache_read_input_tokens"]
    assert bench.usage.cache_write_tokens == (first.usage or second.usage)["cache_creation_input_tokens"]


@pytest.mark.parametrize(
    ("fault", "words", "requests", "is_account"),
    [
        (http_error(400, "tools.0: no"), "rejected the request", 1, False),
        (http_error(400, "prompt is too long: 2 > 1"), "too large", 1, False),
        (http_error(400, "You have reached your specified API usage limits."), "spend limit", 1, True),
        (http_error(402), "billing", 1, True),
        (http_error(403), "model access", 1, True),
        (http_error(404), "does not know the model claude-opus-5-5", 1, False),
        (http_error(413), "too large", 1, False),
        (http_error(429, code="enforced_spend_limit_reached"), "spend limit", 1, True),
        (http_error(429, headers={"retry-after": 86400}), "86,400 seconds", 1, False),
        (http_error(429), "rate", 6, False),
        (http_error(500), "failing", 6, False),
        (http_error(500, headers={"x-should-retry": "false"}), "failing", 1, False),
        (http_error(529), "overloaded", 6, False),
        (stream_error(), "overloaded", 6, False),
        (stream_error(status=402), "billing", 1, True),
        (cut_stream(), "connection", 6, False),
        (cut_stream(cleanly=True), "broke off", 6, False),
        (stall(), "timed out", 1, False),
    ],
    ids=repr,
)
async def test_a_lasting_fault_is_one_clear_message(bench, monkeypatch, fault, words, requests, is_account):
    def script(model):
        while True:
            yield fault

    if fault == stall():
        monkeypatch.setattr(model, "TIMEOUT", anthropic.Timeout(2))
        monkeypatch.setattr(model, "ATTEMPTS", 1)
    ended = await bench.fail(script)
    assert words in ended.reason
    assert "\n" not in ended.reason
    assert len(bench.api.requests) == requests
    assert isinstance(ended, AccountProblem) == is_account


async def test_a_reasonable_retry_after_is_obeyed(bench):
    def script(model):
        yield http_error(429, headers={"retry-after": 0.3})
        yield finish()

    await bench.run(script)
    assert [retry["wait"] for retry in bench.recorded("model_retry")] == [0.3]


async def test_a_bad_key_is_an_account_problem(bench):
    ended = await bench.fail(None, client={"api_key": "sk-ant-wrong"})
    assert isinstance(ended, AccountProblem)
    assert "ANTHROPIC_API_KEY" in ended.reason
    assert "sk-ant-wrong" not in ended.reason


async def test_an_unreachable_api_is_named(bench):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        assert address in (await bench.fail(None, client={"base_url": f"http://{address}"})).reason
