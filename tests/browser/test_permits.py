"""A job's `actions` and `confirm()` go by the site of the frame, and hold for the keyboard too."""

import pytest

from tests.browser.model import Refused, target

BUTTON = "<button onclick='fetch(`/hit`)' style='width:200px;height:100px'>Go</button>"
FORM = f"{BUTTON}<form action=/search><input aria-label=Name name=q></form>"


def hits(site):
    return sum(request.path == "/hit" for request in site.requests)


@pytest.fixture(scope="module")
async def model(open_model, site, other):
    sites = {site.origin: "write", other.origin: {"access": "read", "actions": {"deny": ["click", "drag"]}}}
    async with open_model(sites=sites) as model:
        yield model


@pytest.mark.parametrize("content", [FORM, f'<iframe srcdoc="{FORM}"></iframe>'])
async def test_a_frame_of_a_site_that_denies_clicks_is_not_clicked(model, site, other, content):
    await model.show(f"<iframe src={site.page('/framed', content)}></iframe>")
    before = hits(site)
    await model.click("Go")
    assert hits(site) == before + 1

    await model.show(f"<iframe src={other.page('/framed', content)}></iframe>")
    before = hits(other)
    for where in "Go", (80, 80):
        with pytest.raises(Refused, match="do not allow `click`"):
            await model.click(where)
    with pytest.raises(Refused, match="do not allow `drag`"):
        await model.call("left_mouse_down", target=target((80, 80)))
    await model.fill("Name", "Ada")
    assert hits(other) == before


async def press_the_button(model, member, given):
    await model.fill("Name", "Ada")
    await model.call("key", text="shift+Tab")
    await model.call(member, **given)


@pytest.mark.parametrize(
    ("member", "given"),
    [
        ("key", {"text": "Enter"}),
        ("key", {"text": "Tab shift+Tab Space"}),
        ("hold_key", {"text": "Space", "duration": 0}),
    ],
)
async def test_keys_press_no_button_where_clicks_are_denied(model, site, other, member, given):
    await model.show(FORM)
    before = hits(site)
    await press_the_button(model, member, given)
    assert hits(site) == before + 1

    await model.go(other.page("/keys", FORM))
    before = hits(other)
    with pytest.raises(Refused, match="do not allow `click`"):
        await press_the_button(model, member, given)
    assert hits(other) == before


async def test_enter_in_a_field_is_typing_but_after_a_tab_it_is_a_click(model, other):
    await model.go(other.page("/search", FORM + BUTTON))
    await model.fill("Name", "")
    with pytest.raises(Refused, match="do not allow `click`"):
        await model.call("type", text="Ada\t\n")
    await model.fill("Name", "")
    assert "/search?q=Ada+L" in await model.call("type", text="Ada L\n")


ASKS = "<button onclick='this.after(confirm(`Sure?`))'>Ask</button>"


@pytest.mark.parametrize("content", [ASKS, f'<iframe srcdoc="{ASKS}"></iframe>'])
async def test_confirm_is_judged_by_the_frame_that_asks(open_model, site, other, content):
    async with open_model() as model:
        await model.show(f"<iframe src={other.page('/asks', content)}></iframe>")
        assert '"false"' in await model.click("Ask")
        await model.go(other.page("/holds", f"<iframe src={site.page('/asks', content)}></iframe>"))
        assert '"true"' in await model.click("Ask")
