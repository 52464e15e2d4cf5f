import base64
import io
import json
from typing import get_args

import pytest
from anthropic.types.beta import BetaBrowserMemberName
from PIL import Image

from orchestrator.browser.toolset import BrowserToolset
from tests.browser.model import Refused, target

CORNER = target((1, 1))


def picture(model):
    return Image.open(io.BytesIO(base64.b64decode(model.content[0]["source"]["data"]))).convert("RGB")


def test_every_member_is_served():
    assert set(get_args(BetaBrowserMemberName)) <= set(vars(BrowserToolset))


@pytest.mark.parametrize(
    ("member", "given", "complaint"),
    [
        ("wait", {"duration": 31}, "from 0 to 30"),
        ("hold_key", {"text": "a", "duration": -1}, "from 0 to 30"),
        ("key", {"text": "a", "repeat": 101}, "from 1 to 100"),
        ("key", {"text": "Hyperdrive"}, "no key"),
        ("scroll", {"target": CORNER, "scroll_direction": "up", "scroll_amount": 11}, "from 1 to 10"),
        ("read_page", {"depth": 0}, "from 1"),
        ("left_click", {"target": target((-1, 5))}, "outside the 1280x720 viewport"),
        ("left_click", {"target": CORNER, "modifiers": "x"}, "Modifiers are"),
        ("left_click_drag", {"from": CORNER, "target": target((5, 720))}, "outside"),
        ("zoom", {"region": [10, 10, 5, 20]}, "x0 < x1"),
        ("screenshot", {"tab_id": "tab_99"}, "no tab"),
    ],
)
async def test_bounds(model, member, given, complaint):
    with pytest.raises(Refused, match=complaint):
        await model.call(member, **given)


async def test_screenshot_and_zoom_show_the_viewport(model):
    await model.show("""<body style='margin:0;height:3000px'><script>onload = () => scrollTo(0, 1000)</script>
        <div style='position:absolute;top:1100px;left:100px;width:160px;height:90px;background:red'></div>""")
    await model.call("screenshot")
    assert picture(model).size == (1280, 720) and picture(model).getpixel((150, 150)) == (255, 0, 0)
    await model.call("zoom", region=[100, 100, 260, 190])
    assert picture(model).getcolors() == [(1280 * 720, (255, 0, 0))]


async def test_console_and_network_give_each_entry_once(model, site):
    site.page("/data", "x")
    await model.call("read_console")
    await model.show("<script>console.warn('low\\nstock'); fetch('/data?token=abc123'); missing()</script>")
    console, network = await model.call("read_console"), await model.call("read_network")
    assert "warning: low stock" in console and "missing is not defined" in console
    assert f"GET {site.url('/data')}?token=… 200 text/html" in network
    assert await model.call("read_console") == await model.call("read_network") == "(empty)"


@pytest.mark.parametrize(
    ("script", "value"),
    [
        ("1 + 1", "2"),
        ("({a: [1]})", '{"a":[1]}'),
        ("await Promise.resolve('x')", "x"),
        ("Promise.resolve(null)", "null"),
    ],
)
async def test_javascript(model, script, value):
    assert await model.call("javascript_exec", text=script) == value


async def test_a_script_that_throws(model):
    with pytest.raises(Refused, match="ReferenceError"):
        await model.call("javascript_exec", text="nothing")


async def test_actions_apply_per_site_and_every_call_is_recorded(open_model, site, other):
    look_only = {"access": "read", "actions": {"default": "deny", "allow": ["navigate", "read"]}}
    page = "<button onclick='this.after(`Hit`)'>Go</button>"
    async with open_model(sites={site.origin: "read", other.origin: look_only}) as model:
        await model.show(page)
        assert "Hit" in await model.click("Go")
        for member, given in ("javascript_exec", {"text": "1"}), ("file_upload", {"target": target("ref_1")}):
            with pytest.raises(Refused, match="not permitted"):
                await model.call(member, **given)
        await model.go(other.page("/look", page))
        with pytest.raises(Refused, match="click"):
            await model.click("Go")
        assert "Hit" not in await model.read()
    events = [json.loads(line) for line in (model.session.run_dir / "audit.jsonl").read_text().splitlines()]
    calls = [(event["event"], event["tool"]) for event in events if event["event"].startswith("tool_")]
    assert ("tool_error", "javascript_exec") in calls
    assert [kind for kind, tool in calls if tool == "left_click"] == ["tool_call", "tool_call", "tool_error"]
    kinds = [event["event"] for event in events]
    assert kinds.index("tool_call") < kinds.index("request")
    assert [event["url"] for event in events if event["event"] == "navigation"][1:] == [other.url("/look")]
