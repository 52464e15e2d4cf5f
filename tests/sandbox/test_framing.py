import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandbox_image import framing
from sandbox_image.framing import DATA, FIN, HEADER, SYN, WINDOW, WINDOW_UPDATE, Mux, WireError


def pair():
    return Mux(opens_odd_streams=True), Mux(opens_odd_streams=False)


def carry(sender, receiver, piece=1 << 30):
    data = bytes(sender.output)
    sender.output.clear()
    return [
        event
        for start in range(0, len(data), piece)
        for event in receiver.receive(data[start : start + piece])
    ]


def frame(kind, flags, stream, length, body=b""):
    return HEADER.pack(0, kind, flags, stream, length) + body


@given(st.lists(st.tuples(st.integers(0, 2), st.binary(max_size=200))), st.integers(1, 40))
def test_each_stream_arrives_whole_however_the_wire_is_cut(sends, piece):
    relay, gate = pair()
    streams = [relay.open(b"proxy") for _ in range(3)]
    for index, data in sends:
        relay.send(streams[index], data)
    for stream in streams:
        relay.finish(stream)

    events = carry(relay, gate, piece)

    for index, stream in enumerate(streams):
        own = [(kind, data) for kind, stream_id, data in events if stream_id == stream]
        assert own[0] == (framing.OPENED, b"proxy")
        assert own[-1] == (framing.FINISHED, b"")
        assert b"".join(data for _, data in own[1:]) == b"".join(data for i, data in sends if i == index)


def test_a_stream_that_nobody_reads_holds_up_only_itself():
    relay, gate = pair()
    slow, quick = relay.open(b"proxy"), relay.open(b"proxy")
    relay.send(slow, bytes(WINDOW + 10))
    relay.finish(slow)
    relay.send(quick, b"hello")

    events = carry(relay, gate)

    assert (
        sum(len(data) for kind, stream, data in events if (kind, stream) == (framing.RECEIVED, slow))
        == WINDOW
    )
    assert (framing.RECEIVED, quick, b"hello") in events
    assert relay.is_blocked(slow)

    gate.consumed(slow, WINDOW)
    assert carry(gate, relay) == [(framing.WRITABLE, slow, b"")]
    assert carry(relay, gate) == [(framing.RECEIVED, slow, bytes(10)), (framing.FINISHED, slow, b"")]


def test_streams_that_both_ends_finished_are_forgotten():
    relay, gate = pair()
    for _ in range(2 * framing.MAX_STREAMS):
        stream = relay.open(b"proxy")
        relay.finish(stream)
        carry(relay, gate)
        gate.finish(stream)
        assert carry(gate, relay) == [(framing.FINISHED, stream, b"")]
    assert not relay.is_full


OPEN = frame(DATA, SYN, 1, 0)
FULL_FRAME = frame(DATA, 0, 1, framing.MAX_FRAME, bytes(framing.MAX_FRAME))


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"\x01" + bytes(11), "unknown frame"),
        (frame(9, 0, 1, 0), "unknown frame"),
        (frame(DATA, 0, 1, 2**32 - 1), "a frame of"),
        (frame(DATA, SYN, 2, 0), "not the other end's"),
        (OPEN + OPEN, "not the other end's"),
        (b"".join(frame(DATA, SYN, 2 * n + 1, 0) for n in range(framing.MAX_STREAMS + 1)), "more than"),
        (OPEN + FULL_FRAME * (WINDOW // framing.MAX_FRAME + 1), "more than it may"),
        (OPEN + frame(WINDOW_UPDATE, FIN, 1, 0) + frame(DATA, 0, 1, 1, b"x"), "more than it may"),
        (OPEN + frame(WINDOW_UPDATE, 0, 1, 1), "more than was sent"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_hostile_container_is_cut_off(data, complaint):
    with pytest.raises(WireError, match=complaint):
        pair()[1].receive(data)


@given(st.lists(st.builds(frame, *[st.integers(0, 15)] * 4, st.binary(max_size=8))))
def test_no_bytes_give_another_error_or_an_event_for_an_unopened_stream(frames):
    gate, opened = pair()[1], set()
    with contextlib.suppress(WireError):
        for kind, stream, _ in (event for data in frames for event in gate.receive(data)):
            assert (stream in opened) != (kind == framing.OPENED)
            opened.add(stream)
