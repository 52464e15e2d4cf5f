"""The browser may send anything. The worst that it can do is to end its own connection."""

import asyncio
import json
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.browser.devtools import MAX_SESSIONS, Connection, DevToolsError
from orchestrator.browser.frames import Frames

JSON = st.recursive(
    st.none() | st.integers(0, 3) | st.sampled_from(["", "A", "Target.attachedToTarget", "Seen"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["id", "method", "params", "sessionId", "error", "result"]), inner)
    ),
)


class Transport:
    is_aborted = False

    def abort(self):
        self.is_aborted = True


def framed(*messages):
    return b"".join(json.dumps(message).encode() + b"\0" for message in messages)


def attached(session_id):
    return {"method": "Target.attachedToTarget", "params": {"sessionId": session_id, "targetInfo": {}}}


def offline():
    connection = Connection()
    connection.connection_made(transport := Transport())
    return connection, transport


@pytest.fixture
async def ends():
    ours, browsers = socket.socketpair()
    with ours, browsers:
        connection = await Connection.over(ours)
        yield connection, browsers
        connection.close()


@given(st.lists(st.text()), st.integers(1, 9))
def test_events_are_whole_however_the_stream_is_cut(texts, piece):
    (connection, _), seen = offline(), []
    connection.browser.on("Seen", lambda event: seen.append(event["text"]))
    data = framed(*({"method": "Seen", "params": {"text": text}} for text in texts))
    for start in range(0, len(data), piece):
        connection.data_received(data[start : start + piece])
    assert seen == texts


@given(st.binary() | JSON.map(framed) | st.just(b"[" * 100_000 + b"\0"))
def test_nonsense_is_ignored_or_ends_the_connection(data):
    connection, transport = offline()
    connection.data_received(data)
    assert transport.is_aborted == (connection.fault is not None)


@pytest.mark.parametrize(
    "messages",
    [[[]], [attached("A")] * 2, [attached("")], [attached(str(n)) for n in range(MAX_SESSIONS + 1)]],
    ids=["no object", "a session twice", "the browser's own session", "too many sessions"],
)
def test_what_ends_the_connection(messages):
    connection, transport = offline()
    connection.data_received(framed(*messages))
    assert transport.is_aborted


async def test_a_reply_goes_to_its_own_command_and_a_closed_tab_fails_the_rest(ends):
    connection, browser = ends
    connection.data_received(framed(attached("A")))
    first, second, third = (connection.sessions["A"].send("Do") for _ in range(3))
    browser.sendall(
        framed(
            {"id": 3, "result": {"from": "another session"}},
            {"id": 2, "sessionId": "A", "error": {"message": "No"}},
            {"id": 1, "sessionId": "A", "result": {"value": 1}},
            {"method": "Target.detachedFromTarget", "params": {"sessionId": "A"}},
        )
    )
    assert await first == {"value": 1}
    with pytest.raises(DevToolsError, match="No"):
        await second
    with pytest.raises(DevToolsError, match="closed"):
        await third


async def test_a_command_fails_when_the_browser_goes(ends):
    connection, browser = ends
    waiting = connection.browser.send("Do")
    browser.close()
    with pytest.raises(DevToolsError):
        await asyncio.wait_for(waiting, 10)


FRAME = st.sampled_from("TABC")


@given(st.lists(st.tuples(st.sampled_from(["attach", "arrive", "remove"]), FRAME, FRAME)))
def test_every_frame_has_an_address_whatever_the_order_of_events(events):
    frames = Frames("T")
    for kind, frame, other in events:
        details = {"attach": [other], "arrive": [f"https://{other}/"], "remove": []}[kind]
        getattr(frames, kind)(frame, *details)
        assert all(frames.address_of(each).startswith(("https://", "about:blank")) for each in "TABC")
