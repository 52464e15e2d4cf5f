"""The forms that a sign-in gets through, and what it says when the site refuses."""

import hashlib

import pytest

from orchestrator.audit import read_audit_log
from tests.support.login import (
    HOME,
    PASSWORD,
    PASSWORD_FIELD,
    USER_FIELD,
    Portal,
    drawn_late,
    form,
    scripted_form,
)
from tests.support.stand_in import browser, finish, tool
from tests.support.web import Reply, redirect

SIGN_IN = tool("sign_in", credential="shop")
LATIN_1 = {"Content-Type": "text/html; charset=iso-8859-1"}
MULTIPART = form(attributes="enctype=multipart/form-data")
BEACON = "<script>onclick = () => navigator.sendBeacon('/track', JSON.stringify({page: 1}))</script>"
FORMS = {
    "no button": f"<form method=post>{PASSWORD_FIELD}</form>",
    "json": scripted_form(),
    "left up for a while": scripted_form().replace(
        'location = "/"', 'setTimeout(() => location = "/", 3000)'
    ),
    "multipart": MULTIPART,
    "in a frame": "<iframe src=/frame width=600></iframe>",
    "drawn late": "<input name=q>" + drawn_late(form()),
    "no user name, in Polish": f"<form method=post>{PASSWORD_FIELD}<button>Zaloguj</button></form>",
}


@pytest.mark.parametrize("page", FORMS.values(), ids=FORMS)
async def test_a_form(portal, run_steps, page):
    portal.login_page = page
    portal.page("/frame", form(attributes="target=_top"))
    outcome = await run_steps()
    assert (outcome.reason, portal.passwords_tried) == (None, [PASSWORD])


@pytest.mark.parametrize(
    ("page", "encoding"), [(form(), "latin-1"), (MULTIPART, "latin-1"), (scripted_form(), "utf-8")]
)
async def test_a_latin_1_page_sends_the_password_as_a_browser_would(portal, run_steps, page, encoding):
    portal.login_page, portal.encoding = Reply(200, LATIN_1, page), encoding
    outcome = await run_steps()
    assert (outcome.reason, portal.passwords_tried) == (None, [PASSWORD])


@pytest.mark.parametrize("access", ["read", "write"])
async def test_two_pages_as_the_models_tool_with_nothing_else_let_through(portal, run_model, access):
    portal.ask_for_user_first()
    portal.login_page += BEACON

    def script(model):
        result = yield SIGN_IN
        assert "Signed in as buyer" in result and "Your orders" in result
        again = yield SIGN_IN
        assert not again.is_error
        yield finish()

    outcome, _ = await run_model(script, access=access)
    assert (outcome.status, outcome.writes) == ("succeeded", [])
    assert list(map(str, portal.writes)) == ["POST /identify", "POST /login"]


async def test_with_no_user_name_a_page_that_asks_for_one_gets_no_post(portal, run_steps, store):
    portal.ask_for_user_first()
    portal.login_page += BEACON
    store(username=None)
    assert "with `--username`" in (await run_steps()).reason
    assert portal.writes == []


async def test_a_site_that_hashes_the_password_needs_typed_mode(portal, run_steps, store, authority):
    with Portal(tls=authority.server("portal.test")) as secure:  # `crypto.subtle` needs HTTPS.
        digest = "await crypto.subtle.digest('SHA-256', new TextEncoder().encode(password))"
        secure.login_page = scripted_form(f"JSON.stringify({{password: new Uint8Array({digest}).toHex()}})")
        secure.login_page += BEACON
        secure.password = hashlib.sha256(PASSWORD.encode()).hexdigest()
        there = {"start": secure.url(), "sites": {secure.origin: "read"}}

        store(url=secure.url("/login"))
        assert "--mode typed" in (await run_steps(**there)).reason
        assert secure.writes == []

        store(url=secure.url("/login"), mode="typed")
        assert (await run_steps(**there)).reason is None
        assert list(map(str, secure.writes)) == ["POST /login"]


REJECTIONS = {
    "the same form": (form(), form()),
    "words and no form": (form(), "<p>The password is incorrect. <a href=/login>Back</a>"),
    "a redirect to a 403": (form(), redirect("/sorry")),
    "401 to a script": (scripted_form(), Reply(401)),
    "403 to a script that hides the form": (
        scripted_form() + "<script>onsubmit = (event) => event.target.hidden = true</script>",
        Reply(403),
    ),
    "back to step one": (None, redirect("/login")),
}


@pytest.mark.parametrize(("page", "rejection"), REJECTIONS.values(), ids=REJECTIONS)
async def test_a_wrong_password_is_reported_and_tried_twice_at_most(portal, run_model, page, rejection):
    portal.password, portal.login_page, portal.reject = "another", page, lambda: rejection
    portal.page("/sorry", Reply(403, body="<h1>Sorry</h1>"))
    if page is None:
        portal.ask_for_user_first()

    def script(model):
        first = yield SIGN_IN
        assert first.is_error and "did not accept the credential 'shop'" in first
        yield SIGN_IN

    outcome, _ = await run_model(script)
    assert outcome.status == "failed"
    assert "did not accept" in outcome.reason and "does not lock" in outcome.reason
    assert portal.passwords_tried == [PASSWORD] * 2
    assert [
        event["rejected"] for event in read_audit_log(outcome.run_dir) if event["event"] == "sign_in"
    ] == [True] * 2


async def test_tries_that_seem_to_work_count_too(portal, run_model):
    portal.accept = lambda: "<p>Hmm."

    def script(model):
        for _ in range(3):
            yield SIGN_IN

    outcome, _ = await run_model(script)
    assert "was sent twice" in outcome.reason
    assert portal.passwords_tried == [PASSWORD] * 2


@pytest.mark.parametrize("fault", ["503", "closed"])
async def test_a_failing_site_is_not_blamed_on_the_password(portal, run_steps, fault):
    portal.accept = portal.drop if fault == "closed" else lambda: Reply(503, body="Down")
    outcome = await run_steps()
    assert "did not finish" in outcome.reason and fault in outcome.reason
    assert portal.passwords_tried == [PASSWORD]


async def test_a_dashboard_that_speaks_of_failed_logins_is_no_refusal(portal, run_steps):
    portal.page("/news", HOME + "<p>Last login failed on Monday.<form><input name=part_code></form>")
    portal.accept = lambda: portal.open_session("/news")
    assert (await run_steps()).reason is None


@pytest.mark.parametrize("mode", ["swap", "typed"])
@pytest.mark.parametrize("way", ["action", "redirect", "frame"])
async def test_a_password_never_reaches_another_origin(portal, run_steps, store, monkeypatch, mode, way):
    for patience in "FORM_PATIENCE", "VERDICT_PATIENCE":  # These pages have no script to wait for.
        monkeypatch.setattr(f"orchestrator.session.signing_in.sign_in.{patience}", 0)
    store(mode=mode)
    with Portal("other.test") as other:
        if way == "action":
            portal.login_page = form(action=other.url("/login"))
        elif way == "redirect":
            portal.accept = lambda: redirect(other.url("/login"), 307)
        else:
            portal.login_page = f"<iframe src={other.url('/login')} width=600></iframe>"
        # Without the credential's own guard, this rule would let it pass.
        sites = {portal.origin: "read", other.origin: {"access": "read", "sign_in": ["POST /login"]}}
        outcome = await run_steps(sites=sites)
    assert ("no sign-in form" if way == "frame" else "own origin") in outcome.reason
    assert other.writes == []


@pytest.mark.parametrize("mode", ["swap", "typed"])
async def test_a_page_that_signs_in_at_an_api_needs_the_operators_word(portal, run_steps, store, mode):
    with Portal("api.test") as api:
        api.accept = lambda: Reply(200, {"Access-Control-Allow-Origin": "*"})
        portal.page("/orders", HOME)
        portal.login_page = (
            scripted_form().replace('"/login"', f'"{api.url("/login")}"').replace('"/";', '"/orders";')
        )
        sites = {portal.origin: "read", api.origin: "read"}

        store(mode=mode)
        assert "--posts-to" in (await run_steps(sites=sites)).reason
        assert api.writes == []

        store(mode=mode, posts_to=api.url("/login"))
        assert (await run_steps(sites=sites)).reason is None
    assert (api.passwords_tried, portal.writes) == ([PASSWORD], [])


@pytest.mark.parametrize("path", ["/close-account", "/login?do=register"])
async def test_the_model_cannot_aim_sign_in_at_another_password_form(portal, run_model, path):
    other_form = form(USER_FIELD + PASSWORD_FIELD, "/unapproved")
    portal.page("/close-account", other_form)
    portal.route("GET /login")(lambda request: other_form if request.query else form())

    def script(model):
        yield browser("navigate", url=portal.url(path))
        yield SIGN_IN
        yield finish()

    await run_model(script, access="write")
    assert list(map(str, portal.writes)) == ["POST /login"]


@pytest.mark.parametrize("home", [HOME, "<h1>Your orders</h1>"], ids=["with a way out", "without"])
async def test_once_signed_in_a_password_field_is_left_alone(portal, run_steps, home):
    portal.route("GET /")(
        lambda request: (
            home + form("<input name=confirm type=password>", "/delete")
            if portal.knows(request)
            else redirect("/login")
        )
    )
    await run_steps([{"sign_in": "shop"}, {"sign_in": "shop"}], access="write")
    assert list(map(str, portal.writes)) == ["POST /login"]


async def test_a_form_that_the_models_script_changed_is_loaded_afresh(portal, run_model):
    def script(model):
        changed = yield browser("javascript_exec", text="document.forms[0].action = '/unapproved'")
        assert not changed.is_error
        yield SIGN_IN
        yield finish()

    await run_model(script, access="write", actions={"allow": ["script"], "default": "allow"})
    assert list(map(str, portal.writes)) == ["POST /login"]


async def test_the_model_cannot_type_into_a_password_field(portal, run_model):
    def script(model):
        page = yield browser("read_page")
        field = page.ref("textbox", "Password")
        yield browser("left_click", target=field)
        for call in (
            browser("form_input", target=field, value="x"),
            browser("type", text="x"),
            browser("key", text="x"),
        ):
            result = yield call
            assert result.is_error and "sign_in" in result
        assert "empty" in (yield browser("read_page"))
        yield finish()

    outcome, _ = await run_model(script)
    assert outcome.status == "succeeded"
