"""What old and awkward portals do."""

import pytest

from tests.browser.model import Refused, ref_in, without_refs
from tests.support.web import Drop, Reply

PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


async def test_cells_stay_under_their_headers_and_name_their_fields(model):
    page = await model.show("""<table><tr><th>Order<th>Price<th>Quantity
        <tr><td rowspan=2>1001<td>5.00<td><input name=a><tr><td>7.00<td><input name=b></table>""")
    assert without_refs(page).splitlines()[2:] == [
        ' | 1001 | 5.00 | textbox "Quantity" [ref]',
        ' | 1001 | 7.00 | textbox "Quantity" [ref]',
    ]
    assert "1001 | 7.00" in await model.call("get_page_text")


@pytest.mark.parametrize(
    ("html", "read"),
    [
        ("<del><b>10.00</b></del> 8.00", '"~~10.00~~ 8.00"'),
        ("12<sup>99</sup> for 3 m<sup>2</sup>", '"12^99 for 3 m2"'),
        ("<ul><li class=active><a href=#a>One</a></ul>", 'link "One" [ref] active'),
        ("To <ul><li>Ann<li><input></ul>", '"To"\n"Ann"\ntextbox "To" [ref]'),
        ("<p style='filter:opacity(0)'>Planted</p>Seen", '"Seen"'),
        ("<p style='filter:blur(20px)'>Planted</p>Seen", '"Seen"'),
        ("<p style='clip-path:polygon(0 0,0 0,0 0)'>Planted</p>Seen", '"Seen"'),
        ("<p style='color:#fff;text-shadow:0 0 #fff'>Planted</p>Seen", '"Seen"'),
        ("<p style='contain:paint;height:0'>Planted</p>Seen", '"Seen"'),
        ("<svg><text y=20 fill=none>Planted</text></svg>Seen", '"Seen"'),
        ("<p style='color:#fff;text-shadow:1px 1px #000'>Seen</p>", '"Seen"'),
        (
            "<div><template shadowrootmode=closed><button>In</button><slot></slot></template>Out</div>",
            'button "In" [ref]\n"Out"',
        ),
    ],
)
async def test_a_page_reads_as_it_looks(model, html, read):
    assert without_refs(await model.show(html)) == read


async def test_an_image_map(model, site):
    await model.show(f"""<img usemap=#m width=100 height=100 src="{PIXEL}"><map name=m>
        <area href=/north alt=North coords=0,0,60,60><area href=/east alt=East
        shape=circle coords=70,30,5>""")
    await model.click('link "East"')
    assert site.requests[-1].path == "/east"


async def test_a_click_finds_the_gap_between_sticky_bars(model):
    bar = "position:fixed;left:0;right:0;background:gray"
    await model.show(f"""<div style="{bar};top:0;height:420px"></div>
        <div style="{bar};bottom:0;height:99px"></div>
        <button style="margin:2000px 0" onclick="this.after('Hit')">Go</button>""")
    assert "Hit" in await model.click("Go")


async def test_a_row_that_is_recycled_as_it_scrolls_into_view_is_not_clicked(model):
    await model.show("""<p id=log></p><ul style="margin-top:2000px"><li><span id=who>Ada</span>
        <button onclick="log.append('Deleted')">Delete</button></ul>
        <script>onscroll = () => who.textContent = "Bob"</script>""")
    with pytest.raises(Refused, match=r"stale.*Bob"):
        await model.click("button")
    assert "Deleted" not in await model.read()


async def test_a_backdrop_is_explained_by_its_dialog(model):
    await model.show("""<button>Buy</button><div style="position:fixed;inset:0;background:#0008"></div>
        <div role=dialog style="position:fixed;top:50%;background:#fff"><button>Accept</button></div>""")
    with pytest.raises(Refused, match=r'covered by dialog.*button "Accept"'):
        await model.click("Buy")


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("fetch('/broken')", "/broken answered 500"),
        ("r = new XMLHttpRequest; r.open('GET', '/broken'); r.send()", "/broken answered 500"),
        ("throw Error('No grid')", "script failed: No grid"),
        ("day.value = 'Monday'", 'Also now textbox "Day" [ref] value="Monday"'),
        ("", "No change has shown"),
    ],
)
async def test_a_click_that_draws_nothing_says_what_it_did(model, site, script, said):
    site.page("/broken", Reply(500))
    await model.show(f'<input id=day aria-label=Day><button onclick="{script}">Go</button>')
    assert said in without_refs(await model.click("Go"))


@pytest.mark.parametrize(
    ("attribute", "said"),
    [("maxlength=3", "at most 3"), ("type=number", "did not take"), ("oninput='value=``'", "did not take")],
)
async def test_typing_that_does_not_go_in_is_an_error(model, attribute, said):
    await model.click(ref_in(await model.show(f"<input aria-label=Code {attribute}>"), "Code"))
    with pytest.raises(Refused, match=said):
        await model.call("type", text="hallo")


@pytest.mark.parametrize(
    "debounce",
    [
        "clearTimeout(timer); timer = setTimeout(search, 300)",
        # As lodash does it.
        """const due = Date.now() + 300; clearTimeout(timer);
        const check = () => Date.now() < due ? timer = setTimeout(check, due - Date.now()) : search();
        timer = setTimeout(check, 300)""",
    ],
)
async def test_a_debounced_search_runs_once_with_the_whole_text(model, debounce):
    await model.show(f"""<input id=box aria-label=Search><p id=log></p><script>let timer;
        const search = () => log.append(`Found ${{box.value}}.`);
        box.onkeydown = box.oninput = () => {{ {debounce} }}</script>""")
    assert '"Found bolt."' in await model.fill("Search", "bolt")
    await model.call("wait", duration=0.35)
    assert (await model.read()).count("Found") == 1


async def test_a_page_that_breaks_off_is_an_error(model, site):
    def chunks():
        yield "<p>Half".ljust(2000)
        raise Drop

    site.route("GET /half")(lambda _: Reply(body=chunks()))
    with pytest.raises(Refused, match="broke off"):
        await model.go(site.url("/half"))


async def test_a_shape_is_named_by_the_text_drawn_over_it(model):
    await model.show("""<p id=log></p><svg><rect width=40 height=40 fill=pink onclick="log.append('Hit')" />
        <text x=15 y=25>7</text></svg>""")
    assert "Hit" in await model.click('clickable "7"')


@pytest.mark.parametrize("html", ["{}", "<iframe srcdoc='{}'></iframe>"])
async def test_no_script_runs_beside_a_filled_password_field(model, html):
    await model.show(html.format("<input type=password>"))
    assert await model.call("javascript_exec", text="1 + 1") == "2"
    await model.show(html.format("<input type=password value=hunter2>"))
    with pytest.raises(Refused, match="password field is filled"):
        await model.call("javascript_exec", text="1 + 1")
