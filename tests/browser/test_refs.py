import pytest

from tests.browser.model import Refused, ref_in

# Draws the same nodes again for other records, as a virtual list or an index-keyed framework does.
RECYCLING = """<div id=list>{rows}</div><p id=log></p><script>
    const names = ["Ada", "Bob", "Cy"], rows = list.querySelectorAll(".row");
    const draw = () => rows.forEach((row, i) => row.querySelector(".name").textContent = names[i]);
    rows.forEach((row, i) => row.querySelector("button").onclick = () =>
        {{ log.append(names.splice(i, 1)); draw() }});
    draw()</script>"""


@pytest.mark.parametrize(
    "rows",
    [
        "<table>" + "<tr class=row><td class=name><td><button>Delete</button>" * 2 + "</table>",
        "<ul>" + "<li class=row><span class=name></span><button>Delete</button>" * 2 + "</ul>",
        "<div class=row><div class=name></div><div><button>Delete</button></div></div>" * 2,
        "<div class=row><button class=name></button></div>" * 2,
    ],
)
async def test_a_recycled_node_is_not_clicked(model, rows):
    first = ref_in(await model.show(RECYCLING.format(rows=rows)), "button")
    await model.click(first)
    with pytest.raises(Refused, match=rf"{first} is stale.*Bob") as refusal:
        await model.click(first)
    assert await model.call("javascript_exec", text="log.textContent") == "Ada"
    await model.click(ref_in(str(refusal.value), "is now"))
    assert await model.call("javascript_exec", text="log.textContent") == "AdaBob"


async def test_refs_are_stable_until_the_page_is_left_and_never_reused(model):
    page = await model.show("<button>One</button>")
    assert await model.read() == page
    await model.go("reload")
    assert ref_in(await model.read(), "One") != ref_in(page, "One")
    with pytest.raises(Refused, match=r"stale.*Read the page again"):
        await model.click(ref_in(page, "One"))


async def test_a_removed_or_unknown_element_is_an_error(model):
    ref = ref_in(
        await model.show("<button onclick='this.outerHTML = this.outerHTML'>Again</button>"), "Again"
    )
    await model.click(ref)
    with pytest.raises(Refused, match="has left the page"):
        await model.click(ref)
    with pytest.raises(Refused, match="There is no ref_0"):
        await model.click("ref_0")


async def test_a_ref_belongs_to_its_tab(model):
    ref = ref_in(await model.show("<button onclick='this.after(1)'>One</button>"), "One")
    home = model.tabs[0]["tab_id"]
    await model.call("new_tab")
    with pytest.raises(Refused, match=f"belongs to {home}"):
        await model.click(ref)
    assert '"1"' in await model.click(ref, tab_id=home)


async def test_a_row_whose_total_follows_a_field_keeps_its_refs(model):
    page = await model.show("""<table><tr><td>Bolt<td><input oninput='t.textContent = this.value * 2'>
        <td id=t>0<td><button onclick='this.after("Saved")'>Save</button></table>""")
    await model.fill(ref_in(page, "textbox"), 21)
    assert "42 | button" in (said := await model.click(ref_in(page, '"Save"'))) and "Saved" in said


async def test_pages_that_were_left_are_forgotten(model, site):
    html = f"<button>One</button><iframe src={site.page('/inner', '<button>Two</button>')}></iframe>"
    await model.show(html)
    refs, tab = model.driver.stage.tabs.refs, model.driver.stage.tabs.active
    held = len(refs._handles), len(tab._worlds)
    for _ in range(3):
        await model.show(html)
    assert (len(refs._handles), len(tab._worlds)) == held
