"""A strict stand-in for the Messages API on loopback, with a script in the model's place.

    def script(model):
        page = yield browser("read_page")
        _, page = yield [browser("left_click", target=page.ref("button", "Search")), browser("get_page_text")]
        yield finish({"days": int(page.search(r"(\\d+) working days"))}, "Found it.")

    with StandIn(script) as api:
        await run_job(job, client=api.client())  # or a subprocess with `api.env`

Yielding a call gives its `Result`, and yielding a list gives a list. A fault, or a turn that the client
discards or that holds no call, gives None. Each conversation runs the script afresh. Code after the last
yield never runs, so assert before it. Leaving the block raises whatever the script raised, and fails if the
script ran out or the API's rules rejected a request.
"""

from tests.support.stand_in.script import (
    Result,
    Turn,
    browser,
    cut_stream,
    endless_pings,
    finish,
    garbled,
    give_up,
    half_of,
    http_error,
    no_answer,
    say,
    stall,
    stream_error,
    tool,
)
from tests.support.stand_in.server import StandIn

__all__ = [
    "Result",
    "StandIn",
    "Turn",
    "browser",
    "cut_stream",
    "endless_pings",
    "finish",
    "garbled",
    "give_up",
    "half_of",
    "http_error",
    "no_answer",
    "say",
    "stall",
    "stream_error",
    "tool",
]
