from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.browser.keys import parse_keys
from orchestrator.errors import ActionError


@pytest.mark.parametrize(
    ("text", "chords"),
    [
        ("Return", [("Enter",)]),
        ("cmd+A  BackSpace", [("Control", "a"), ("Backspace",)]),
        ("ctrl+shift+p", [("Control", "Shift", "P")]),
        ("Page_Down down f5", [("PageDown",), ("ArrowDown",), ("F5",)]),
        ("+ ctrl++", [("+",), ("Control", "+")]),
    ],
)
def test_spellings(text, chords):
    assert parse_keys(text) == chords


@given(
    st.lists(st.sampled_from(["ctrl", "shift", "+", " ", "a", "Z", "tab", "é"]) | st.text(max_size=2)).map(
        "".join
    )
)
def test_any_text_is_refused_or_means_the_same_when_written_out_again(text):
    with suppress(ActionError):
        chords = parse_keys(text)
        assert parse_keys(" ".join("+".join(chord) for chord in chords)) == chords
