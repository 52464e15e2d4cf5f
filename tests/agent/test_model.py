import socket

import pytest
from anthropic.lib.credentials import AccessToken

from orchestrator.agent import AccountProblem, model
from tests.support.stand_in import (
    browser,
    cut_stream,
    endless_pings,
    finish,
    garbled,
    half_of,
    http_error,
    no_answer,
    stall,
    stream_error,
)
from tests.support.stand_in.server import KEY

CLICK = browser("left_click", target={"type": "ref", "ref": "ref_2"})
STALLS = [no_answer(), stall(CLICK), endless_pings(CLICK)]


def lose_patience(monkeypatch):
    monkeypatch.setattr(model, "LONGEST_SILENCE", 0.7)
    monkeypatch.setattr(model, "SECONDS_A_TOKEN", 1e-5)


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
        half_of(CLICK),
        half_of(CLICK, then="drop"),
        garbled({"type": "content_block_stop", "index": 7}),
        garbled({"type": "content_block_start", "index": 0}),
        garbled({"type": "message_delta"}),
        *STALLS,
    ],
    ids=repr,
)
async def test_a_passing_fault_is_retried_and_its_calls_never_run(bench, monkeypatch, fault):
    def script(model):
        yield fault
        yield finish()

    if fault in STALLS:
        lose_patience(monkeypatch)
    await bench.run(script)
    first, second = bench.api.requests
    assert first.body["messages"] == second.body["messages"]
    assert bench.browser.clicked == []
    assert len(bench.recorded("model_retry")) == bench.usage.turns == 1
    reported = [second.usage] if fault == no_answer() else list(filter(None, [first.usage, second.usage]))
    assert bench.usage.cache_read_tokens == sum(usage["cache_read_input_tokens"] for usage in reported)
    assert bench.usage.cache_write_tokens == sum(usage["cache_creation_input_tokens"] for usage in reported)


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
        (http_error(503, headers={"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}), "a wait of", 1, False),
        (http_error(429), "rate", 6, False),
        (http_error(500), "failing", 6, False),
        (http_error(500, headers={"x-should-retry": "false"}), "failing", 1, False),
        (http_error(529), "overloaded", 6, False),
        (stream_error(), "overloaded", 6, False),
        (stream_error(status=402), "billing", 1, True),
        (cut_stream(), "connection", 6, False),
        (cut_stream(cleanly=True), "broke off", 6, False),
        (half_of(CLICK), "broke off", 6, False),
        *((fault, "timed out", 1, False) for fault in STALLS),
    ],
    ids=repr,
)
async def test_a_lasting_fault_is_one_clear_message(bench, monkeypatch, fault, words, requests, is_account):
    def script(model):
        while True:
            yield fault

    if fault in STALLS:
        lose_patience(monkeypatch)
        monkeypatch.setattr(model, "ATTEMPTS", 1)
    ended = await bench.fail(script)
    assert words in ended.reason
    assert "\n" not in ended.reason
    assert len(bench.api.requests) == requests
    assert isinstance(ended, AccountProblem) == is_account


@pytest.mark.parametrize("headers", [{"retry-after": 0.3}, {"retry-after": 1, "retry-after-ms": 300}])
async def test_a_reasonable_retry_after_is_obeyed(bench, headers):
    def script(model):
        yield http_error(429, headers=headers)
        yield finish()

    await bench.run(script)
    assert [retry["wait"] for retry in bench.recorded("model_retry")] == [0.3]


async def test_a_bad_key_is_an_account_problem(bench):
    ended = await bench.fail(None, client={"api_key": "sk-ant-wrong"})
    assert isinstance(ended, AccountProblem)
    assert "ANTHROPIC_API_KEY" in ended.reason
    assert "sk-ant-wrong" not in ended.reason


async def test_a_refused_token_is_renewed_once(bench):
    def script(model):
        yield finish()

    def signed_in_with(*tokens):
        left = iter(tokens)
        return {"api_key": None, "credentials": lambda **_: AccessToken(next(left), None)}

    await bench.run(script, client=signed_in_with("revoked", KEY))
    assert isinstance(await bench.fail(script, client=signed_in_with("one", "two", KEY)), AccountProblem)


async def test_an_unreachable_api_is_named(bench):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        assert address in (await bench.fail(None, client={"base_url": f"http://{address}"})).reason
