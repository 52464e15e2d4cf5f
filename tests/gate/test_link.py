import asyncio
import json
import socket
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addons.link import Link
from proxy_addons.messages import Masked


async def joined(handle):
    caller, callee = Link(lambda _: None), Link(handle)
    for link, end in zip((caller, callee), socket.socketpair(), strict=True):
        await asyncio.get_running_loop().create_unix_connection(lambda link=link: link, sock=end)
    return caller, callee


@given(st.lists(st.text(st.characters()), max_size=5), st.sampled_from([1, 100_000]))
async def test_each_call_gets_its_own_reply(texts, repeats):
    caller, _ = await joined(lambda message: message.url)
    long = [text[:5] * repeats for text in texts]
    replies = await asyncio.gather(*(caller.call(Masked(text)) for text in long))
    caller.close()
    assert [reply.encode("utf-16", "surrogatepass") for reply in replies] == [
        text.encode("utf-16", "surrogatepass") for text in long
    ]


async def raises_later(_):
    raise OSError("disk full")


@pytest.mark.parametrize("handle", [lambda _: 1 / 0, raises_later])
async def test_a_handler_that_raises_never_replies(handle):
    caller, callee = await joined(handle)
    with pytest.raises(ConnectionError):
        await caller.call(Masked("url"))
    assert isinstance(callee.error, ZeroDivisionError | OSError)


ANY_JSON = st.recursive(
    st.none() | st.integers(0, 2) | st.sampled_from(["Masked", "url", "Link"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["url", "x"]), inner),
    max_leaves=5,
)


@given(st.binary() | st.tuples(ANY_JSON, ANY_JSON, ANY_JSON).map(lambda value: json.dumps(value).encode()))
async def test_whatever_arrives_is_a_known_message_or_closes_the_link(data):
    heard = []
    link, transport = Link(heard.append), Mock()
    link.connection_made(transport)
    link.data_received(len(data).to_bytes(4) + data)
    assert [type(message) for message in heard] == ([] if transport.abort.called else [Masked])
