"""From a held request to the lines that a person reads."""

import re
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.approval.approval import Approval, LabelledField, describe
from orchestrator.approval.card import CONTINUED, card
from orchestrator.approval.gesture import Entry, Gesture
from orchestrator.text import plain_ascii
from proxy_addons.messages import Held

URL = "https://shop.example.com/orders"
QUANTITY = Entry("Quantity", "qty", "50", "50")


def approval_of(fields, *entries, dialog=None, is_repeat=False, **changes):
    request = {"request_id": "1", "method": "POST", "url": URL, "cause": "write", "reason": ""}
    request |= {"is_navigation": True, "referrer": None, "unparsed": None, "body_size": 0, "fingerprint": ""}
    request |= {"covered_by": [], "not_covered_because": None, "fits": []}
    held = Held(**request | changes, fields=[(*field, None)[:3] for field in fields])
    gesture = Gesture(URL, 'button "Order"', entries)
    return describe(held, gesture, dialog=dialog, is_repeat=is_repeat, sent_here_before=False)


def lines(approval, width=80, unfolded=False):
    return [text for text, _ in card(approval, width, unfolded=unfolded)]


def test_what_was_entered_comes_first_and_the_rest_is_folded():
    fields = [
        ("csrf", "abc"),
        ("part", "X-42"),
        ("qty", "50"),
        ("to", "2"),
        ("scan", "a.pdf", 12_000),
        ("photo", "", 0),
    ]
    approval = approval_of(fields, QUANTITY, Entry("Warehouse", "to", "2", "North"), dialog="Sure?")

    assert lines(approval) == [
        "Send this write?",
        f"  POST {URL}",
        '  from button "Order"',
        '  the page asked "Sure?"',
        "",
        "    File       a.pdf (12 kB)",
        "    Quantity   50",
        "    Warehouse  North (sent as 2)",
        "    and 3 more: part=X-42  csrf  photo",
    ]


def test_the_value_shown_is_the_one_sent():
    approval = approval_of([("order.qty", "5000")], QUANTITY)

    assert approval.entered == [LabelledField("Quantity", "5000", "5000")]
    assert approval.warnings == ['"50" was entered as "Quantity", but another value is sent.']


def test_a_doubled_field_shows_twice():
    approval = approval_of([("qty", "50"), ("qty", "5000")], QUANTITY)
    assert [(field.label, field.shown) for field in approval.entered] == [
        ("Quantity", "50"),
        ("Quantity", "5000"),
    ]


def test_a_value_sent_under_another_name_shows_both_names():
    assert approval_of([("n", "50")], QUANTITY).entered == [LabelledField("Quantity (n)", "50", "50")]


def test_boxes_that_share_a_name_and_a_multiple_choice_raise_no_warning():
    boxes = Entry("Bolts", "pick", "1", "checked"), Entry("Nuts", "pick", "2", "checked")
    fields = [("pick", "1"), ("pick", "2"), ("tag", "a"), ("tag", "b")]
    approval = approval_of(fields, *boxes, Entry("Tags", "tag", "a, b", "A, B"))

    assert [field.label for field in approval.entered] == ["Bolts", "Nuts", "Tags", "Tags"]
    assert approval.warnings == []


def test_a_long_option_text_cannot_hide_its_value():
    approval = approval_of([("to", "9")], Entry("To", "to", "9", "North" + " " * 5000))
    assert "(sent as 9)" in "".join(lines(approval, 1000))


def test_a_body_without_fields_is_shown_as_it_starts():
    approval = approval_of([], unparsed="it is XML", body_size=8, body_start="<order/>")
    assert "    Body  <order/>" in lines(approval)


def test_a_repeat_is_said_and_cannot_be_called_a_read():
    approval = approval_of([], is_repeat=True)
    assert lines(approval)[-1].startswith("  ! This is a repeat") and not approval.may_be_a_read


def test_an_action():
    assert lines(Approval(url=URL, action="upload a.pdf")) == [
        "Allow this action?",
        "  upload a.pdf",
        f"  on {URL}",
    ]


def test_a_padded_value_cannot_imitate_a_row():
    for padding in range(200):
        approval = approval_of([("qty", "1" + " " * padding + "Price     0")], QUANTITY)
        assert not any(line.lstrip().startswith("Price") for line in lines(approval))


def test_a_flood_of_fields_stays_a_short_card():
    assert len(lines(approval_of([("qty", "50")] * 100_000, QUANTITY))) < 24


names = st.sampled_from(["", "a", "b", "x.a", "qty"]) | st.text(max_size=40)
values = st.sampled_from(["", "1", "2", "a\r\nb", "a\nb"]) | st.text(max_size=400)
sent = st.lists(st.tuples(names, values, st.none() | st.integers(0, 2)), max_size=15)
entries = st.lists(st.builds(Entry, names, names, values, values), max_size=5)


@given(sent, entries)
def test_every_sent_field_appears_exactly_once(fields, entries):
    approval = approval_of(fields, *entries)
    shown = [field.value for field in approval.entered]
    shown += [name for name, _ in approval.files] + [value for _, value in approval.other_fields]

    assert Counter(shown) == Counter(value for _, value, _ in fields)
    assert approval.fields == [(name, value) for name, value, _ in fields]


@given(sent, entries, st.text(), st.integers(20, 120), st.booleans())
def test_every_line_is_printable_ascii_and_fits(fields, entries, dialog, width, unfolded):
    for line in lines(approval_of(fields, *entries, dialog=dialog), width, unfolded):
        assert line.isascii() and line.isprintable() and len(line) <= width


@given(sent, entries, st.integers(20, 120))
def test_unfolded_it_shows_every_value_in_full(fields, entries, width):
    text = "\n".join(lines(approval_of(fields, *entries), width, unfolded=True))
    unwrapped = re.sub(rf"\n +{re.escape(CONTINUED)}", "", text)
    for _, value, _ in fields:
        assert plain_ascii(value) in unwrapped
