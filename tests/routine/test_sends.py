from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest

from orchestrator.routine.sends import fits, pattern_of


def write(target):
    path, _, fields = target.partition(" ")
    pairs = [(name, value, None) for name, value in parse_qsl(fields, keep_blank_values=True)]
    return SimpleNamespace(method="POST", url=f"https://a.test{path}", fields=pairs)


@pytest.mark.parametrize(
    ("learned", "pattern", "alike", "other"),
    [
        ("/orders/7 n=1", "/orders/*", "/orders/8 n=2", "/orders/7/cancel n=1"),
        (
            "/ _task=mail&_action=send&_draft=1&_to=a",
            "/?_task=mail&_action=send&_draft=1",
            "/ _task=mail&_action=send&_draft=1&_to=b",
            "/ _task=mail&_action=send&_draft=&_to=a",
        ),
        (
            "/doku.php do=edit&do[save]=Save&id=a",
            "/doku.php?do=edit&do[save]=*",
            "/doku.php do=edit&do[save]=Speichern&id=b",
            "/doku.php do=edit&do[preview]=Preview&id=a",
        ),
        (
            "/a.aspx __EVENTTARGET=grid$ctl03$pay",
            "/a.aspx?__EVENTTARGET=grid$ctl*$pay",
            "/a.aspx __EVENTTARGET=grid$ctl04$pay",
            "/a.aspx __EVENTTARGET=grid$ctl03$delete",
        ),
        ("/ op=save", "/?op=save", "/ op=save&op=save", "/ op=save&op=delete"),
        ("/ mode=Express", "/?mode=*", "/ mode=slow", "/ n=1"),
    ],
)
def test_a_write_is_known_by_the_fields_that_choose_its_action(learned, pattern, alike, other):
    pattern = f"POST {pattern}"
    assert pattern_of(write(learned), ["express", "1"]) == pattern
    assert [fits(write(sent), pattern) for sent in (learned, alike, other)] == [True, True, False]
