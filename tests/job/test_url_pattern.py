import pytest


@pytest.mark.parametrize(
    ("pattern", "url", "matches"),
    [
        ("/orders/*", "https://a.test/orders/7/view?x=1#top", True),
        ("/orders", "https://a.test/orders/", True),
        ("/orders", "https://a.test/orders/7", False),
        ("*/done", "https://a.test/login?next=/done", False),
        ("https://a.test/*", "https://a.test/x", True),
        ("https://a.test/*", "https://b.test/x", False),
        ("/list?page=*", "https://a.test/list?page=2", True),
        ("/list?page=*", "https://a.test/listxpage=2", False),
        ("/#/inbox", "https://a.test/#/inbox", True),
        ("/#/inbox", "https://a.test/#/login", False),
        ("/größe [1]", "https://a.test/gr%C3%B6%C3%9Fe%20[1]", True),
        ("/p/{{ x }}", "https://a.test/p/a*", True),
        ("/p/{{ x }}", "https://a.test/p/ab", False),
        ("/*", "not a URL", False),
    ],
)
def test_matching(plan_of, pattern, url, matches):
    [check] = plan_of(f"verify: [{{url: '{pattern}'}}]\ninputs: {{x: a*}}").verify
    assert check.pattern.matches(url) == matches
