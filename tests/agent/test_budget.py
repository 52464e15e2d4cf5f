from itertools import count

import pytest
from anthropic.types.beta import BetaUsage

from orchestrator.agent import budget
from orchestrator.agent.prices import is_priced, price_of
from orchestrator.errors import RunEnded
from orchestrator.outcome import Usage
from tests.support.stand_in import Turn, browser, finish


def used(fresh=0, output=0, written=0, read=0):
    return BetaUsage(
        input_tokens=fresh,
        output_tokens=output,
        cache_creation_input_tokens=written,
        cache_read_input_tokens=read,
    )


@pytest.mark.parametrize(
    ("model", "tokens", "dollars"),
    [
        ("claude-opus-5-5", used(1000, 2000, 10_000, 100_000), 0.004 + 0.04 + 0.05 + 0.02),
        ("claude-haiku-5-5", used(0, 1000, 0, 100_000), 0.0005 + 0.001),
        ("claude-haiku-5-5", used(0, 1000, 1000, 100_000), 0.0025 + 0.000625 + 0.005),
    ],
)
def test_each_kind_of_token_has_its_price(model, tokens, dollars):
    usage = Usage()
    budget.Budget(model, 1, usage).charge(tokens)
    assert usage.cost == pytest.approx(dollars)


@pytest.mark.parametrize(
    "spelling",
    [
        "anthropic.claude-sonnet-5-5",
        "us.anthropic.claude-sonnet-5-5-20260901-v1:0",
        "arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-sonnet-5-5-v1",
        "claude-sonnet-5-5@20260901",
        "publishers/anthropic/models/claude-sonnet-5-5",
    ],
)
def test_cloud_spellings_have_the_models_price(spelling):
    assert price_of(spelling, 0) == (2, 10, 2.5, 0.1)


@pytest.mark.parametrize(
    "model", ["claude-haiku-5-55", "claude-haiku-5-5-max", "claude-opus-5", "my-deployment"]
)
def test_an_unknown_model_is_dearer_than_any_known_one(model):
    assert not is_priced(model)
    assert all(a > b for a, b in zip(price_of(model, 0), price_of("claude-fable-5-2", 0), strict=True))


def test_a_lapsed_cache_is_priced_as_a_rewrite(monkeypatch):
    spent = budget.Budget("claude-opus-5-5", 0.6, Usage())
    spent.charge(used(written=100_000))
    assert spent.affordable_reply(1000) == 1000
    later = budget.monotonic() + 301
    monkeypatch.setattr(budget, "monotonic", lambda: later)
    with pytest.raises(RunEnded, match="cost limit"):
        spent.affordable_reply(1000)


def test_the_cache_lapses_five_minutes_after_the_request_began(monkeypatch):
    times = iter([0, 0, 310])
    monkeypatch.setattr(budget, "monotonic", lambda: next(times))
    spent = budget.Budget("claude-opus-5-5", 0.6, Usage())
    spent.affordable_reply(1000)
    spent.charge(used(written=100_000))
    with pytest.raises(RunEnded, match="cost limit"):
        spent.affordable_reply(1000)


def test_inference_in_the_us_alone_costs_a_tenth_more():
    in_the_us = used(written=100_000).model_copy(update={"inference_geo": "us"})
    assert budget.Budget("claude-opus-5-5", 1, Usage()).charge(in_the_us)["cost"] == 0.55


@pytest.mark.parametrize(("page", "reply"), [(40_000, 50), (10, 3000), (10, 100_000)])
async def test_the_run_stops_short_of_the_cost_limit(bench, page, reply):
    def script(model):
        for number in count():
            bench.browser.text = str(number).ljust(page, "x")
            yield Turn(browser("read_page"), output_tokens=reply)

    assert "limits.cost" in (await bench.fail(script, limits={"cost": 0.25})).reason
    assert 0.17 < bench.usage.cost <= 0.25
    assert bench.usage.output_tokens == sum(request.usage["output_tokens"] for request in bench.api.requests)


async def test_no_request_is_made_that_the_limit_cannot_cover(bench):
    def script(model):
        yield finish()

    ended = await bench.fail(script, model="claude-opus-5", limits={"cost": 0.1})
    assert "no price for claude-opus-5" in ended.reason
    assert bench.api.requests == []
