import json
import pickle
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from proxy_addons.policy import ANY_FIELDS, Cause, PolicyError, Request, Verdict
from tests.support.policies import FORM, JSON, ORIGIN, get, portal, post, rule, site

PAGE = ("Sec-Fetch-Mode", "navigate")
UPGRADE = ("Upgrade", "WebSocket")


def destination(name):
    return ("Sec-Fetch-Dest", name)


def outcome(decision):
    return decision.verdict, decision.cause


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("about:blank", Cause.READ),
        (f" {ORIGIN}/a?b#c", Cause.READ),
        *(
            (url, Cause.SCHEME)
            for url in (
                *("file:///etc/os-release", "java\nscript:alert(1)", "data:text/html,x", f"blob:{ORIGIN}/1"),
                *("chrome://version", f"view-source:{ORIGIN}", "about:version", "wss://portal.example.com/"),
            )
        ),
        ("portal.example.com/orders", Cause.MALFORMED),
        ("https://ann:hunter2@portal.example.com/", Cause.MALFORMED),
        ("https://ann:hunter2@other.example.com/", Cause.UNLISTED),
    ],
)
def test_navigations(url, cause):
    decision = portal().decide_navigation(url)
    assert (decision.allowed, decision.cause) == (cause is Cause.READ, cause)
    assert "hunter2" not in decision.reason


@pytest.mark.parametrize(
    ("request_", "is_write"),
    [
        *((get("/", method=method), False) for method in ("GET", "HEAD", "OPTIONS")),
        *((get("/", method=method), True) for method in ("POST", "PUT", "DELETE", "TRACE", "get")),
        (get("/?method=delete&_method=get"), False),
        (get("/?_method=DELETE"), True),
        (get("/?a#&_method=DELETE"), True),
        (get("/", ("X-HTTP-Method-Override", "PUT")), True),
        (post("/", "a=1", method="GET"), True),
        (post("/", "_method=GET", FORM, ("X-HTTP-Method-Override", "GET")), True),
    ],
)
def test_a_write_is_held_or_refused_by_the_sites_access(request_, is_write):
    read = (Verdict.ALLOWED, Cause.READ)
    assert outcome(portal("write").decide(request_)) == ((Verdict.HELD, Cause.WRITE) if is_write else read)
    assert outcome(portal("read").decide(request_)) == (
        (Verdict.BLOCKED, Cause.READ_ONLY) if is_write else read
    )


def test_block_wins_over_confirm_which_wins_over_reads():
    request, rules = post("/x"), ["POST /x"]
    assert portal(reads=rules).decide(request).allowed
    confirmed = {"reads": rules, "confirm": rules}
    assert outcome(portal(**confirmed).decide(request)) == (Verdict.HELD, Cause.CONFIRM_RULE)
    assert outcome(portal("read", **confirmed).decide(request)) == (Verdict.BLOCKED, Cause.CONFIRM_RULE)
    assert outcome(portal(**confirmed, block=rules).decide(request)) == (Verdict.BLOCKED, Cause.BLOCK_RULE)


def test_a_confirmed_link_is_held_as_a_navigation_too():
    policy = portal(confirm=["GET /doku.php?do=revert"])
    assert policy.decide_navigation(f"{ORIGIN}/doku.php?do=revert&rev=1").verdict is Verdict.HELD
    assert policy.decide_navigation(f"{ORIGIN}/doku.php?do=show#do=revert").allowed


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        *((get("/a", destination(name)), True) for name in ("script", "style", "image", "font")),
        *((get("/a.js", destination(name)), False) for name in ("document", "iframe", "empty", "worker")),
        (get("/a.js"), False),
        (get("/a.js", destination("script"), PAGE), False),
        (get("/a.js", destination("script"), method="POST"), False),
        (get("/a.js?_method=PUT", destination("script")), False),
    ],
)
def test_an_assets_site_serves_only_assets(request_, expected):
    assert portal("assets").decide(request_).cause is (Cause.READ if expected else Cause.ASSETS_ONLY)


def test_paths_narrow_a_site():
    policy = portal("read", paths=["/ours/*"])
    assert policy.decide(get("/ours/2026/a.pdf?x=/theirs")).allowed
    assert policy.decide(get("/theirs/../ours/a.pdf")).cause is Cause.PATH
    assert policy.decide_navigation(f"{ORIGIN}/ours/../theirs/a.pdf").cause is Cause.PATH


def test_a_websocket_opens_only_where_it_is_listed():
    policy = portal("read", websockets=["/live"])
    assert policy.decide(get("/live?session=1", UPGRADE)).allowed
    assert "`websockets: [/other]`" in policy.decide(get("/other", UPGRADE)).reason
    assert policy.decide(Request("GET", "wss://portal.example.com/other")).cause is Cause.WEBSOCKET
    assert policy.decide(Request("GET", "ws://portal.example.com/live")).cause is Cause.UNLISTED


def test_sign_in_rules_pass_only_while_signing_in():
    policy = portal("read", sign_in=["POST /saml/*"], block=["POST /saml/admin"])
    assert outcome(policy.decide(post("/saml/acs"), signing_in=True)) == (Verdict.ALLOWED, Cause.SIGN_IN)
    assert policy.decide(post("/saml/acs")).cause is Cause.READ_ONLY
    assert policy.decide(post("/orders"), signing_in=True).cause is Cause.READ_ONLY
    assert policy.decide(post("/saml/admin"), signing_in=True).cause is Cause.BLOCK_RULE


@pytest.mark.parametrize(
    ("request_", "is_write"),
    [
        (get("/delete?id=1"), True),
        (post("/search"), True),
        (get("/delete", destination("image")), True),
        (get("/delete.php/a.png"), True),
        (get("/delete;a.png"), True),
        (get("/a.png", PAGE), True),
        (get("/a.png", destination("empty")), True),
        (get("/spinner.GIF?v=2", destination("image")), False),
        (get("/a.css"), False),
    ],
)
def test_what_follows_a_confirm_dialog_is_a_write(request_, is_write):
    for access, verdict in (("write", Verdict.HELD), ("read", Verdict.BLOCKED)):
        decision = portal(access, reads=["POST /search"]).decide(request_, after_confirm=True)
        assert outcome(decision) == (
            (verdict, Cause.AFTER_CONFIRM) if is_write else (Verdict.ALLOWED, Cause.READ)
        )


@pytest.mark.parametrize(
    ("request_", "write"),
    [
        (post("/search", "q=hunter2"), post("/orders", "q=a")),
        (post("/ajax.php", "call=suggest&q=hunter2"), post("/ajax.php", "call=lock&q=a")),
        (post("/?_task=mail&_action=refresh&17", "a[0]=hunter2"), post("/?_task=mail&_action=send")),
        (post("/a,b:[*]", "<hunter2/>", "text/xml"), post("/a,b:[x]")),
    ],
)
def test_a_refusal_names_the_rule_that_would_pass_it(request_, write):
    reason = portal("read").decide(request_).reason
    assert "hunter2" not in reason
    (entry,) = YAML(typ="safe").load(reason.split("`")[1])["reads"]
    entry = {"request": entry} if isinstance(entry, str) else entry
    policy = portal(
        "read", reads=[rule(entry["request"], entry.get("fields"), ignore=entry.get("ignore", ()))]
    )
    assert policy.decide(request_).allowed
    assert not policy.decide(write).allowed


def test_standing_approvals_and_the_nearest_miss():
    draft = rule("POST /mail", {"_draft": "1", "to": "ann"}, source="job.yaml:9")
    policy = portal(allow=[rule("POST /mail", {"a": "1", "b": "2"}), draft, rule("PUT /x", ANY_FIELDS)])
    saved, sent = post("/mail", "_draft=1&to=ann"), post("/mail", "_draft=hunter2&to=ann")
    assert policy.decide(saved).verdict is Verdict.HELD
    assert (policy.standing_approvals(saved), policy.explain_unapproved(saved)) == ((draft,), None)
    assert policy.standing_approvals(sent) == ()
    assert policy.explain_unapproved(sent) == (
        "the `allow` rule POST /mail (job.yaml:9) does not cover it: '_draft' has another value"
    )
    assert policy.explain_unapproved(post("/y")) == "no `allow` rule is for POST /y"
    assert policy.standing_approvals(Request("PUT", "https://other.example.com/x")) == ()
    assert portal().explain_unapproved(sent) is None


def graphql(text, part):
    return post("/graphql", json.dumps({"query": text, "variables": {"part": part}}), JSON)


@pytest.mark.parametrize(
    ("marked", "alike", "different"),
    [
        (post("/a", "call=suggest&q=bo"), post("/a", "call=suggest&q=nut"), post("/a", "call=lock&q=bo")),
        (post("/a", "part=X-42&go=Find"), post("/a", "part=Y-7&go=Find"), post("/a", "part=X-42&go=Delete")),
        (post("/a?17", "op=12"), post("/a?18", "op=12"), post("/a?17", "op=13")),
        (post("/a", "_draft=1&id=12"), post("/a", "_draft=1&id=13"), post("/a", "_draft=0&id=12")),
        (post("/a", "q=a"), post("/a", "q=b"), post("/a", "q=a&save=1")),
        (post("/*", "q=a"), post("/*", "q=b"), post("/orders", "q=a")),
        (
            post("/a", "<get/>", "text/xml"),
            post("/a", "<get/>", "text/xml"),
            post("/a", "<set/>", "text/xml"),
        ),
        (graphql("{ a }", "X-42"), graphql("{ a }", "Y-7"), graphql("mutation { a }", "X-42")),
    ],
)
def test_marking_a_read_covers_its_like_and_no_more(marked, alike, different):
    before = portal()
    after = pickle.loads(pickle.dumps(before.with_read(marked)))
    assert [after.decide(request).allowed for request in (marked, alike, different)] == [True, True, False]
    assert not before.decide(marked).allowed


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: site("http://cdn.example.com", "assets"), "needs HTTPS"),
        (lambda: site(access="assets", reads=["POST /x"]), "no effect"),
        (lambda: site(access="read", allow=[rule("POST /x", ANY_FIELDS)]), "`access: write`"),
        (lambda: site(allow=["POST /x"]), "`fields: any`"),
        (lambda: site(reads=["/x"]), "needs a method"),
    ],
)
def test_a_site_that_cannot_mean_what_it_says_is_an_error(make, cause):
    with pytest.raises(PolicyError, match=cause):
        make()


def test_the_parsers_are_imported_only_when_needed():
    script = """
import sys
from proxy_addons.policy import *
site = Site(SitePattern.parse("a.example"), Access.READ)
assert Policy((site,)).decide_navigation("https://a.example/?q=1").allowed
print(*sorted({"graphql", "publicsuffixlist", "python_multipart"} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout == b"\n"
