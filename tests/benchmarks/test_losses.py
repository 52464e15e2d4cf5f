"""The benchmarks' checks must be able to fail. Nothing here is timed."""

import pytest

from benchmarks.losses import Element, floor, lost_controls, lost_rows

ROWS = [("P-1", "Bolt", "7"), ("P-2", "Bolt", "7"), ("P-3", "Nut", "70")]


@pytest.mark.parametrize(
    ("reading", "lost"),
    [
        ("P-1 | Bolt | 7\nP-2 | Bolt | 7\nP-3 | Nut | 70", []),
        ("P-1 | Bolt | 7\nP-3 | Nut | 70", [ROWS[1]]),
        ("P-1 | 7\nP-2 | Bolt | 7\nP-3 | Nut | 70", [ROWS[0]]),
        ("P-1 | Bolt | 7\nP-2 | Bolt [ref_7]\nP-3 | Nut | 70", [ROWS[1]]),
        ("P-1 | Bolt | 7\nP-2 | Bolt | 7\nP-3 | Nut | 700", [ROWS[2]]),
        ("", ROWS),
    ],
)
def test_a_row_is_lost_with_any_of_its_cells(reading, lost):
    assert lost_rows(ROWS, reading) == lost


def test_each_control_needs_a_ref_of_its_own():
    button, field = {"role": "button", "names": ["Search"]}, {"role": "textbox", "names": []}
    shown = [
        Element("textbox", "Search", "1"),
        Element("button", "SEARCH", "2"),
        Element("cell", "Search", "3"),
    ]
    assert lost_controls([field, button], shown) == []
    assert lost_controls([field, field, button], shown) == [field]
    assert lost_controls([button], shown[2:]) == [button]


def test_the_floor_counts_each_control_and_cell_once():
    shown = [Element("link", "P-1", "ref_1"), Element("checkbox", "", "ref_2"), Element("table", "", "ref_3")]
    assert floor(ROWS[:1], shown, "") == len('link "P-1" [ref_1] checkbox [ref_2] Bolt 7')
