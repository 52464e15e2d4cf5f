import struct
from unittest.mock import Mock

from hypothesis import given
from hypothesis import strategies as st

from proxy_addons.wire import Wire
from sandbox_image.framing import Mux


def record(channel, data):
    return struct.pack(">BxxxI", channel, len(data)) + data


@given(st.binary(min_size=1, max_size=300), st.integers(1, 30), st.integers(1, 30))
async def test_dockers_records_are_unwrapped_however_they_are_cut(data, record_size, piece):
    relay, streams, endings = Mux(opens_odd_streams=True), [], []
    relay.send(relay.open(b"proxy"), data)
    parts = [
        bytes(relay.output[start : start + record_size]) for start in range(0, len(relay.output), record_size)
    ]
    attached = b"".join(record(1, part) + record(2, b"!") for part in parts)
    wire = Wire(streams.append, endings.append)

    for start in range(0, len(attached), piece):
        wire.data_received(attached[start : start + piece])
    wire.connection_lost(None)

    assert await streams[0].read() == data
    assert endings == ["the browser stopped, or Docker's connection was lost\n" + "!" * len(parts)]


async def test_garbage_from_the_container_ends_the_gate():
    on_end = Mock()
    Wire(Mock(), on_end).data_received(record(1, b"this is not a frame"))
    assert "broke the wire's protocol" in on_end.call_args.args[0]
