import time

import pytest

from tests.browser.model import Refused, ref_in, target, without_refs
from tests.support.web import Reply, Website, redirect


@pytest.fixture(scope="module", autouse=True)
def routes(site):
    site.route("GET /slow*")(lambda _: time.sleep(0.3) or "Slow answer")
    site.route("GET /never*")(site.hang)
    site.page("/tick", "tick")


@pytest.mark.parametrize(
    "script",
    [
        "fetch('/slow').then((r) => r.text()).then(show)",
        "fetch('/tick').then(() => fetch('/slow')).then((r) => r.text()).then(show)",
        "const x = new XMLHttpRequest(); x.open('GET', '/slow'); x.onload = () => show(x.response); x.send()",
        "setTimeout(() => fetch('/slow').then((r) => r.text()).then(show), 400)",
        "requestAnimationFrame(() => requestAnimationFrame(() => show('Slow answer')))",
        "show('Slow answer'); out.animate([{opacity: 0}, {opacity: 0}], 800)",
    ],
)
async def test_a_click_returns_when_what_it_caused_has_settled(model, script):
    await model.show(f"""<button onclick="{script}">Load</button><p id=out></p>
        <script>const show = (text) => out.textContent = text</script>""")
    assert await model.click("Load") == 'Clicked.\nNew: "Slow answer"'


@pytest.mark.parametrize(
    "polling",
    [
        "setInterval(() => fetch('/slow'), 50)",
        "(function again() { fetch('/tick?' + Date.now()).then(again) })()",
        "(function again() { setTimeout(() => fetch('/tick').then(again), 50) })()",
        "(function again() { requestAnimationFrame(again) })()",
    ],
)
async def test_endless_polling_is_not_waited_for(model, polling):
    await model.show(
        f"""<button onclick="{polling}; this.after('Done')">Go</button><script>{polling}</script>"""
    )
    assert await model.click("Go") == 'Clicked.\nNew: "Done"'


async def test_a_request_that_never_ends_is_mentioned_only_by_the_action_that_made_it(model, site):
    said = await model.go(site.page("/polls", "<button>Go</button><script>fetch('/never')</script>"))
    assert f"still waiting for {site.url('/never')}" in said
    assert await model.click("Go") == "Clicked.\nNo change has shown so far."


async def test_a_click_tells_where_it_led(model, site):
    site.page(
        "/moved", redirect(site.page("/there", "<title>There</title><h1>Order 7</h1><a href=/>Home</a>"))
    )
    await model.show("<a href=/moved>Go</a><a href=/missing>Broken</a><a href=#part>Part</a>")
    said = without_refs(await model.click("Go"))
    assert (
        said == f'Clicked.\nNow at {site.url("/there")} — There. Shows: heading "Order 7"; link "Home" [ref]'
    )
    await model.go("back")
    assert "#part" in await model.click("Part")
    assert "(HTTP 404)" in await model.click("Broken")


async def test_history_and_script_redirects(model, site):
    first, last = (
        site.page("/first", "First"),
        site.page("/last", "<button onclick=history.back()>Back</button>"),
    )
    await model.go(first)
    assert last in await model.go(site.page("/hop", "<script>location.replace('/last')</script>"))
    assert first in await model.click("Back")
    assert last in await model.go("forward")
    with pytest.raises(Refused, match="no page to go forward"):
        await model.go("forward")
    assert "First" in await model.go("/first")
    assert "#x" in await model.go("/first#x")


async def test_a_route_within_the_document_is_waited_for(model):
    await model.show("""<p id=view></p><script>
        onhashchange = () => fetch('/slow').then(() => view.textContent = `View ${location.hash}`)
        </script>""")
    assert '"View #orders"' in await model.go("#orders")
    assert '"View"' in await model.go("back")


async def test_what_a_style_rule_reveals_is_told(model):
    await model.call("mouse_move", target=target((600, 600)))
    await model.show("""<style>ul { display: none } div:hover ul { display: block }</style>
        <div><button>Menu</button><ul><li><a href=/x>Export</a></ul></div>""")
    assert 'link "Export"' in await model.click("Menu", "hover")


async def test_a_form_that_the_browser_will_not_send_says_why(model):
    await model.show("<form><input aria-label=Part required><button>Send</button></form>")
    assert 'The form was not sent: textbox "Part"' in await model.click("Send")


COVER = (
    "<div id=cover style='position:fixed;inset:0;background:#0008' {}>Cookies? <button>Accept</button></div>"
)


@pytest.mark.parametrize(
    ("html", "complaint"),
    [
        ("<button {} disabled>Pay</button>", "is disabled"),
        ("<a href=# {} aria-disabled=true>Pay</a>", "is disabled"),
        ("<button {}>Pay</button>" + COVER.format(""), 'covered by "Cookies\\?"; button "Accept"'),
        (
            "<button {} onpointerover='cover.hidden = false'>Pay</button>" + COVER.format("hidden"),
            "nothing was clicked",
        ),
    ],
)
async def test_a_click_that_cannot_land_is_an_error(model, html, complaint):
    await model.call("mouse_move", target=target((600, 600)))
    await model.show(html.replace("{}", "") + "<script>n = 0; document.onclick = () => n++</script>")
    with pytest.raises(Refused, match=complaint):
        await model.click("Pay")
    assert await model.call("javascript_exec", text="n") == "0"


async def test_a_click_finds_its_way_past_a_sticky_header_and_an_inner_control(model):
    await model.show("""<div style='position:fixed;top:0;height:420px;width:100%;background:red'></div>
        <div style='margin:2000px 0;cursor:pointer;text-align:center'
        onclick='this.after(event.target.localName)'>
        Row <button style=width:600px>Delete</button></div>""")
    assert 'New: "div"' in await model.click('clickable "Row"')


async def test_buttons_counts_and_modifiers(model):
    await model.show("""<button>B</button><script>seen = [];
        onmouseup = (e) => last = [e.button, e.detail, e.ctrlKey, e.shiftKey].join()</script>""")
    for member, given, expected in [
        ("right_click", {}, "2,1,false,false"),
        ("middle_click", {}, "1,1,false,false"),
        ("double_click", {"modifiers": "ctrl+shift"}, "0,2,true,true"),
        ("triple_click", {}, "0,3,false,false"),
    ]:
        await model.click("button", member, **given)
        assert await model.call("javascript_exec", text="last") == expected


async def test_dragging_by_events_and_by_the_browsers_own_drag(model):
    await model.show("""<body style=margin:0><div draggable=true style=height:100px>Card</div>
        <div style=height:100px ondragover='return false' ondrop='this.append("Dropped")'></div>
        <div style=height:300px onmousedown='y = event.y' onmouseup='this.append(event.y - y)'></div>""")
    assert "Dropped" in await model.call(
        "left_click_drag", **{"from": target((50, 50))}, target=target((50, 150))
    )
    await model.call("left_mouse_down", target=target((50, 250)))
    assert '"70"' in await model.call("left_mouse_up", target=target((50, 320)))


async def test_scrolling_tells_the_position_and_what_it_loaded(model):
    page = await model.show("""<p style=height:3000px>Top</p><button id=end>End</button><script>
        new IntersectionObserver(([e]) => e.isIntersecting &&
          fetch('/slow').then(() => end.after('More'))).observe(end)</script>""")
    at = target((100, 100))
    assert "Nothing moved" in await model.call("scroll", target=at, scroll_direction="up")
    assert "Now 500 of" in await model.call("scroll", target=at, scroll_direction="down", scroll_amount=5)
    assert "More" in await model.call("scroll_to", target=target(ref_in(page, "End")))
    assert "End" in await model.call("read_page")


async def test_keys(model):
    await model.show("<input value=old onkeyup='held = event.key'>")
    await model.click("textbox")
    await model.call("key", text="cmd+A BackSpace a shift+b plus")
    assert 'value="aB+xxx"' in await model.call("key", text="x", repeat=3)
    await model.call("hold_key", text="shift", duration=0.05)
    assert await model.call("javascript_exec", text="held") == "Shift"


async def test_a_step_can_focus_without_clicking(model):
    await model.show("<input><button onclick='this.after(event.detail)'>Go</button>")
    assert await model.driver.focus(await model.ref("Go")) == ""
    assert await model.driver.press("Enter") == 'New: "0"'


async def test_wait_tells_what_happened_meanwhile(model):
    await model.show("<p id=p></p><button onclick='setTimeout(() => p.append(`Ready`), 800)'>Go</button>")
    await model.click("Go")
    assert "Ready" in await model.call("wait", duration=1)


async def test_a_pages_own_javascript_links_and_blobs_work(model):
    await model.show("""<a href="javascript:void fetch(URL.createObjectURL(new Blob(['From a blob'])))
        .then((r) => r.text()).then((text) => document.body.append(text))">Run</a>""")
    assert "From a blob" in await model.click("Run")


@pytest.mark.parametrize(
    "url",
    [
        "file:///etc/passwd",
        "javascript:alert(1)",
        "data:text/html,x",
        "chrome://version",
        "localhost:80",
        "http://",
        " ",
    ],
)
async def test_addresses_that_are_refused(model, url):
    await model.show("Here")
    with pytest.raises(Refused, match="Blocked by policy"):
        await model.go(url)
    assert await model.read() == '"Here"'


async def test_a_link_or_redirect_to_an_unlisted_site_fails(model, site):
    with Website("unlisted.test") as unlisted:
        away = site.page("/away", redirect(unlisted.url()))
        with pytest.raises(Refused, match=r"unlisted\.test"):
            await model.go(away)
        await model.show(f"<a href={unlisted.url()}>Datasheet</a>")
        with pytest.raises(Refused, match=r"unlisted\.test"):
            await model.click("Datasheet")
        assert unlisted.connections == 0


async def test_an_answer_with_no_page_leaves_the_page(model, site):
    site.page("/empty", Reply(204))
    await model.show("<a href=/empty>Nothing</a>")
    assert await model.click("Nothing") == "Clicked."
    with pytest.raises(Refused, match="sent no page"):
        await model.go("/empty")


@pytest.mark.parametrize(
    "html",
    [
        "<form action=/x><button>Go</button></form><script>navigation.onnavigate = () => false</script>",
        "<form action=/never id=f></form><button onclick='f.submit(); stop()'>Go</button>",
        "<img src=/never-drawn><a href=/no-content>Go</a>",
        "<button onclick='document.write(`<button>Go</button>`)'>Go</button>",
    ],
)
async def test_a_navigation_that_ends_with_no_event_is_not_waited_for(model, site, html):
    site.page("/no-content", Reply(204))
    await model.show(html)
    await model.click('"Go"')
    assert '"Go"' in await model.read()


async def test_a_refused_write_fails_the_click_and_keeps_the_form(model, other):
    await model.go(other.page("/form", "<form method=post><input name=q><button>Send</button></form>"))
    await model.fill("textbox", "kept")
    with pytest.raises(Refused, match="POST"):
        await model.click("Send")
    assert not other.writes and 'value="kept"' in await model.read()


async def test_the_gate_is_told_the_gesture_and_which_requests_are_the_pages_own(open_model, site):
    site.route("POST /save")(lambda _: time.sleep(0.2) or "Saved")
    asked = []

    async def approve(approval):
        asked.append(approval)
        return True

    async with open_model(confirm=approve) as model:
        await model.show("""<label>Store <select name=s><option>-<option value=2>South</select></label>
            <input type=password>
            <button onclick="fetch('/save', {method: 'POST', body: new URLSearchParams('s=2')})">
            Save</button>
            <script>setInterval(() => fetch('/beat', {method: 'POST'}), 40)</script>""")
        await model.fill("Store", "South")
        await model.driver.fill(await model.ref("textbox"), "not-for-approvers", secret=True)
        await model.click('"Save"')
    assert [approval.url for approval in asked] == [site.url("/save")]
    assert (
        'button "Save"' in repr(asked) and "South" in repr(asked) and "not-for-approvers" not in repr(asked)
    )
    assert "/beat" not in {request.path for request in site.writes}


async def test_a_large_page_is_told_by_its_own_heading_and_not_by_the_logo(model, site):
    html = (
        f"<h2>Edit: parts</h2><p class=message>Saved.</p>{'<p>Filler</p>' * 300}<h1><a href=/>Logo</a></h1>"
    )
    said = await model.go(site.page("/large", html))
    assert "Edit: parts" in said and "Saved." in said and "Logo" not in said


async def test_a_click_waits_for_the_module_that_it_imports(model, site):
    @site.route("GET /lazy.js")
    def lazy(_):
        time.sleep(0.3)
        return Reply(headers={"Content-Type": "text/javascript"}, body="document.body.append('Route')")

    await model.show("<button onclick='import(`/lazy.js`)'>Open</button>")
    assert '"Route"' in await model.click("Open")


@pytest.mark.parametrize(
    "post",
    [
        "fetch(url, {method: 'POST'})",
        "fetch(new Request(url, {method: 'POST'}))",
        "new Promise((onload) => { const r = Object.assign(new XMLHttpRequest(), {onload}); "
        "r.open('POST', url); r.send() })",
    ],
    ids=["fetch", "request", "xhr"],
)
async def test_writes_in_a_row_to_like_addresses_are_not_taken_for_polling(model, site, post):
    for number in range(3):
        site.route(f"POST /items/{number}")(lambda _: time.sleep(0.05) or "Done")
    await model.show(f"""<button>Go</button><script>document.querySelector('button').onclick = async () => {{
        for (const url of ['/items/0', '/items/1', '/items/2']) await {post};
        document.body.append('All three') }}</script>""")
    before = len(site.writes)
    assert "All three" in await model.click("Go")
    assert len(site.writes) - before == 3
