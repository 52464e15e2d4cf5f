import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addons.inflating import UnreadableBody, inflater_for

GZIP, ZLIB, RAW = 31, 15, -15


def inflated(coding, data, piece):
    inflater = inflater_for(coding)
    return [out for start in range(0, len(data), piece) for out in inflater.feed(data[start : start + piece])]


@given(
    st.binary(),
    st.sampled_from([("gzip", GZIP), ("GZIP, identity", GZIP), ("deflate", ZLIB), ("deflate", RAW)]),
    st.integers(0, 9),
    st.integers(1, 40),
)
def test_a_body_inflates_however_it_is_cut(body, coding, level, piece):
    name, bits = coding
    assert b"".join(inflated(name, zlib.compress(body, level, bits) + b"after the end", piece)) == body


def test_a_bomb_comes_in_small_pieces():
    pieces = list(map(len, inflated("gzip", zlib.compress(bytes(10**7), 9, GZIP), 10**6)))
    assert (sum(pieces), max(pieces)) == (10**7, 2**20)


@pytest.mark.parametrize("coding", ["", "identity", "none", "utf-8"])
def test_what_a_browser_would_not_inflate_is_left_as_it_is(coding):
    assert inflater_for(coding) is None


@pytest.mark.parametrize("coding", ["br", "zstd", "gzip, gzip", "identity, br", "gzip"])
def test_what_cannot_be_searched_is_refused(coding):
    with pytest.raises(UnreadableBody):
        inflated(coding, b"\xff" * 20, 20)
