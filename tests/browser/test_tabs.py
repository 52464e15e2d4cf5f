import asyncio

import pytest

from orchestrator.browser import tabs
from orchestrator.browser.tabs import MAX_TABS
from tests.browser.model import Refused
from tests.support.web import Reply, Website


def active(model):
    return next(tab for tab in model.tabs if tab["active"])


async def test_opening_switching_and_closing(model):
    await model.show("First")
    first = active(model)["tab_id"]
    await model.call("new_tab")
    second = active(model)["tab_id"]
    assert model.changes == [{"type": "tab_opened", "tab_id": second}]
    await model.show("Second")
    assert await model.read(tab_id=first) == '"First"'
    await model.call("switch_tab", tab_id=first)
    await model.call("close_tab", tab_id=first)
    assert await model.read() == '"Second"'
    await model.call("close_tab", tab_id=second)
    assert [tab["url"] for tab in model.tabs] == ["about:blank"]
    with pytest.raises(Refused, match=f"no tab {first}"):
        await model.call("switch_tab", tab_id=first)


@pytest.mark.parametrize(
    ("html", "member"),
    [
        ("<a href={} target=_blank>Open</a>", "left_click"),
        ("<a href={}>Open</a>", "middle_click"),
        ("<button onclick=\"window.open('{}', 'w', 'width=200,height=200')\">Open</button>", "left_click"),
    ],
)
async def test_a_popup_becomes_the_active_tab(model, other, html, member):
    url = other.page("/popup", "<title>Pop</title><button onclick=window.close()>Done</button>")
    await model.show(html.format(url))
    assert 'button "Done"' in await model.click("Open", member)
    assert (active(model)["url"], active(model)["title"]) == (url, "Pop")
    assert model.changes == [{"type": "tab_opened", "tab_id": active(model)["tab_id"]}]
    assert await model.call("javascript_exec", text="[innerWidth, innerHeight]") == "[1280,720]"
    assert await model.call("javascript_exec", text="document.hasFocus()") == "true"
    await model.click("Done")
    assert "Open" in await model.read()


@pytest.mark.parametrize("address", ["", "javascript:void(0)"])
async def test_a_popup_that_its_opener_writes(model, address):
    await model.show(
        f"<button onclick='window.open(`{address}`).document.write(`<h1>Receipt</h1>`)'>Open</button>"
    )
    assert 'heading "Receipt"' in await model.click("Open")
    await model.call("screenshot", tab_id=model.tabs[0]["tab_id"])
    assert model.content[0]["type"] == "image"


async def test_a_popup_on_an_unlisted_site_is_closed(model):
    with Website("unlisted.test") as unlisted:
        await model.show(f"<a href={unlisted.url()} target=_blank>Open</a>")
        with pytest.raises(Refused, match=r"unlisted\.test"):
            await model.click("Open")
        await model.call("list_tabs")
        assert len(model.tabs) == 1 and unlisted.connections == 0


async def test_tabs_are_bounded(model, site):
    site.page("/p", "p")
    await model.show(
        f"<button onclick='for (let n = 0; n < {MAX_TABS + 3}; n++) window.open(`/p`)'>Flood</button>"
    )
    await model.click("Flood")
    await model.call("wait", duration=1)
    assert len(model.tabs) <= MAX_TABS


async def test_a_popup_that_gets_no_page_is_closed(model, site, monkeypatch):
    monkeypatch.setattr(tabs, "EMPTY_POPUP_GRACE", 0.1)
    await model.show(f"<a href={site.page('/nothing', Reply(204))} target=_blank>Open</a>")
    assert await model.click("Open") == "Clicked."
    async with asyncio.timeout(10):
        while len((await model.driver.stage.browser.send("Target.getTargets"))["targetInfos"]) > 1:
            await asyncio.sleep(0.05)


async def test_the_console_shows_no_text_that_the_browser_has_cut(model):
    await model.show("<script>console.log({ short: 'kept', long: 'half of a secret'.padEnd(200) })</script>")
    assert "{short: kept, long: …}" in await model.call("read_console")


async def test_frames_within_a_sandboxed_frame_are_searched(model):
    await model.show(
        """<iframe sandbox srcdoc="<iframe srcdoc='<button>Deep</button>'></iframe>"></iframe>"""
    )
    assert 'button "Deep"' in await model.call("find", query="Deep")


DIALOGS = (
    "<button onclick='alert(`Hello`); this.after(`${confirm(`Sure?`)} ${prompt(`Name?`)}`)'>Ask</button>"
)


async def test_confirm_is_accepted_only_on_a_write_site(model, other):
    await model.show(DIALOGS)
    said = await model.click("Ask")
    assert all(part in said for part in ('"Hello"', '"Sure?" and was accepted', '"Name?"', "true null"))
    await model.go(other.page("/dialogs", DIALOGS))
    assert "false null" in await model.click("Ask")


async def test_dialogs_on_load_and_on_leaving_hold_nothing_up(model, site):
    trap = """<button>Touch</button>
        <script>for (let n = 0; n < 30; n++) alert(n); onbeforeunload = () => false</script>"""
    assert "more notices" in await model.go(site.page("/trap", trap))
    await model.click("Touch")
    assert await model.show("Out") == '"Out"'


async def test_permissions_printing_choosers_and_applications_are_refused(model):
    await model.show("""<button onclick=print()>Print</button><a href=mailto:a@b.test>Mail</a>
        <input type=file aria-label=Scan>
        <button onclick='navigator.geolocation.getCurrentPosition(() => {},
          (e) => alert(`code ${e.code}`))'>Where</button>""")
    assert "tried to print" in await model.click("Print")
    assert "file_upload" in await model.click("Scan")
    assert "code 1" in await model.click("Where") + await model.call("wait", duration=0.3)
    with pytest.raises(Refused, match="another application"):
        await model.click("Mail")


async def test_a_worker_is_not_left_waiting(model):
    await model.show("""<button onclick="new Worker(window.URL.createObjectURL(
        new Blob(['postMessage(`Worked`)'])))
        .onmessage = ({ data }) => this.after(data)">Start</button>""")
    await model.click("Start")
    assert await model.driver.has_text("Worked", wait=True)


async def test_a_confirm_in_a_frame_counts_for_the_frames_site(model, other):
    asks = "<button onclick='this.after(`${confirm(`Sure?`)}`)'>Ask</button>"
    await model.show(f'<iframe srcdoc="{asks}"></iframe>')
    assert "was accepted" in await model.click("Ask")
    inside = other.page("/holds", f'<iframe srcdoc="{asks}"></iframe>')
    await model.show(f"<iframe src={inside}></iframe>")
    assert "was dismissed" in await model.click("Ask")


async def test_a_popup_keeps_the_locale_without_its_opener(open_model, site, other):
    figure = "<button onclick='this.after((1234.5).toLocaleString())'>Show</button>"
    async with open_model(browser={"locale": "de-DE"}) as model:
        await model.show(f"<button onclick='window.open(`{site.page('/figure', figure)}`)'>Open</button>")
        await model.click("Open")
        await model.call("close_tab", tab_id="tab_1")
        await model.call("wait", duration=0.3)
        assert "1.234,5" in await model.click("Show")
        await model.go(other.page("/figure", figure))
        assert "1.234,5" in await model.click("Show")
