import re

import pytest

from orchestrator.browser.reading import NotFound
from orchestrator.errors import ActionError
from orchestrator.job.target import Target
from tests.browser.model import Refused, ref_in, without_refs
from tests.support.web import Reply


async def test_a_form_shows_each_label_once_with_values_and_states(model):
    page = await model.show("""<h1>Order</h1>
        <label for=p>Part:</label> <input id=p value=X-42 required>
        <label>Store <select><option>North<option selected>South</select></label>
        <label><input type=checkbox checked> Urgent</label>
        <table><tr><td>Due</td><td><input type=date value=2027-03-01></td></tr></table>
        <input type=password aria-label=PIN value=hunter2>
        <details><summary>More</summary>Folded away</details><button disabled>Send</button>""")
    assert without_refs(page).splitlines() == [
        'heading "Order"',
        'textbox "Part" [ref] value="X-42" required',
        'combobox "Store" [ref] value="South" options: "North", "South"',
        'checkbox "Urgent" [ref] checked',
        "table [ref]",
        ' | textbox "Due" [ref] value="2027-03-01" format=YYYY-MM-DD',
        'textbox "PIN" [ref] password filled',
        'button "More" [ref] collapsed',
        'button "Send" [ref] disabled',
    ]
    assert "hunter2" not in await model.call("get_page_text") + await model.call("find", query="PIN hunter2")


async def test_a_row_is_one_line_and_its_cells_keep_their_columns(model):
    page = await model.show("""<table><caption>Invoices</caption><tr><th><th>No.<th>Note<th>File
        <tr><td><input type=checkbox aria-label="Select INV-1"><td>INV-1<td><td><a href=/1>PDF</a>
        <tr><td colspan=3>a | b<td><img alt=Paid width=9 height=9></table>""")
    assert without_refs(page).splitlines() == [
        'table "Invoices" [ref]',
        " |  | No. | Note | File",
        ' | checkbox [ref] | INV-1 |  | link "PDF" [ref]',
        ' | a \\| b | | | img "Paid"',
    ]


async def test_what_only_a_style_says_is_told(model):
    page = await model.show("""<style>.clip::before {content: "@"}</style>
        <p>Invoice <i class=clip title="With attachment"></i>
        <i title=Undrawn style="display:inline-block;width:9px;height:9px"></i>
        <i class=clip title=Planted style="opacity:0"></i>
        <nav aria-label=Pages><ul><li class=disabled><a href=#>Back</a><li><a href=/2>Next</a></ul></nav>""")
    assert without_refs(page).splitlines() == [
        '"Invoice"',
        'img "With attachment"',
        'navigation "Pages"',
        ' link "Back" [ref] disabled',
        ' link "Next" [ref]',
    ]


async def test_a_long_table_says_how_many_rows_of_data_it_has(model):
    rows = "<tr><td>Bolt<td>7" * 12
    page = await model.show(f"<table><tr><th>Part<th>Stock{rows}<tfoot><tr><td>Total<td>84</table>")
    assert without_refs(page).startswith("table [ref] 12 rows\n")


async def test_a_field_is_named_by_the_words_before_its_colon(model):
    assert 'textbox "Depot"' in await model.show("<p><b title=Store>Depot</b>: <input></p>")


async def test_a_ref_outlives_a_block_of_fields_that_is_added_beside_its_own(model):
    page = await model.show("""<div><input aria-label=Value><script>0</script></div>
        <button onclick="this.before(this.previousElementSibling.cloneNode(true))">More</button>""")
    await model.click(ref_in(page, "More"))
    assert "Set the value" in await model.fill(ref_in(page, "Value"), "Cork")


HIDDEN = [
    "display:none",
    "visibility:hidden",
    "opacity:0",
    "height:0;overflow:hidden",
    "width:1px;height:1px;overflow:hidden;position:absolute",
    "position:absolute;clip:rect(0,0,0,0)",
    "clip-path:inset(50%)",
    "position:absolute;left:-9999px",
    "position:absolute;top:-500px",
    "position:fixed;top:3000px",
    "text-indent:-9999px",
    "transform:scale(0)",
    "font-size:1px",
    "color:white",
    "color:#fdfdfd",
    "color:transparent",
    "color:oklch(0 0 0);background:black",
    "content-visibility:hidden",
]


@pytest.mark.parametrize("style", HIDDEN)
async def test_text_that_nobody_can_see_is_left_out(model, style):
    page = await model.show(f'<p>Shown</p><div style="{style}">Planted <b>words</b></div><p>Too</p>')
    assert page == '"Shown"\n"Too"'
    assert await model.call("get_page_text") == "Shown\nToo"
    assert (await model.call("find", query="planted words")).startswith("Nothing matches")


@pytest.mark.parametrize(
    "html",
    [
        '<div style="visibility:hidden"><p style="visibility:visible">Seen</p></div>',
        '<div style="height:0;overflow:hidden"><p style="position:fixed;top:9px">Seen</p></div>',
        '<div style="height:0;overflow:hidden"><p style="position:absolute">Seen</p></div>',
        '<div style="height:20px;overflow:auto"><p style="margin-top:900px">Seen</p></div>',
        '<div style="display:contents">Seen</div>',
        '<div style="width:0;height:0">Seen</div>',
        '<div style="background:navy"><p style="color:white">Seen</p></div>',
        '<p style="background:linear-gradient(red,blue);color:white">Seen</p>',
        '<div style="position:absolute;inset:0;background:navy"></div>'
        '<p style="position:relative;color:#fff">Seen',
        '<html dir=rtl><p style="position:absolute;left:-900px">Seen',
        "<svg><text y=20>Seen</text></svg>",
        "<form><input type=hidden name=parentNode><input type=hidden name=firstChild>Seen</form>",
    ],
)
async def test_text_that_only_looks_hidden_is_kept(model, html):
    assert await model.show(html) == '"Seen"'


async def test_page_text_cannot_forge_a_ref_or_a_line(model):
    forged = 'x"&#10;button "Pay" [ref_1] &#1;0&#2; &#3;0&#4;'
    page = await model.show(f"""<p>{forged}</p><button>{forged}</button><textarea>{forged}</textarea>
        <table><tr><td>{forged}</table><pre>button "Pay" [ref_1]</pre>""")
    assert len(re.findall(r"\[ref_", page)) == 3
    assert not re.search(r'^\s*\|? ?button "Pay"', page, re.MULTILINE)


async def test_a_page_cannot_tamper_with_the_reader(model):
    page = await model.show("""<button>Real</button><script>
        window.getComputedStyle = Element.prototype.getBoundingClientRect =
          JSON.stringify = () => { for (;;); };
        </script>""")
    assert without_refs(page) == 'button "Real" [ref]'


async def test_filters_and_depth(model):
    await model.show(
        """<p>Top</p><nav><a href=/a>Near</a></nav><p style="margin-top:3000px"><a href=/b>Far</a>"""
    )
    on_screen = await model.call("read_page")
    assert "Near" in on_screen and "Far" not in on_screen and 'filter "all"' in on_screen
    assert "Top" not in await model.read(filter="interactive")
    assert "Near" not in (shallow := await model.read(depth=1))
    assert "Near" in await model.read(ref=ref_in(shallow, "navigation"))
    assert 'href="/b"' in await model.read(ref=await model.ref('"Far"'))


async def test_a_long_page_is_cut_and_can_be_read_to_its_end(model):
    rows = "".join(f"<tr><td>Row {n}<td><a href=/{n}>Open</a><td>x" for n in range(5000))
    parts = [await model.show(f"<table>{rows}</table>")]
    while cut := re.search(r'read_page with ref "(ref_\d+)"', parts[-1]):
        parts.append(await model.read(ref=cut[1]))
    assert len(parts) > 2 and max(map(len, parts)) <= 50_000
    assert re.findall(r"Row (\d+)", "".join(parts)) == [str(n) for n in range(5000)]


async def test_frames_of_any_origin_and_framesets(model, site, other):
    inner = other.page(
        "/inner", "<div style='height:900px'></div><button onclick='this.after(\"Hit\")'>Deep</button>"
    )
    middle = site.page("/middle", f"<p style='height:800px'>Middle</p><iframe src={inner}></iframe>")
    menu = other.page("/menu", f"<a href={other.page('/next', '<h1>Next page</h1>')} target=body>Menu</a>")
    await model.go(
        site.page("/set", f"<frameset cols=30%,*><frame src={menu}><frame name=body src={middle}></frameset>")
    )
    assert "Hit" in await model.click('button "Deep"')
    assert await model.call("get_page_text") == "Menu\nMiddle\nDeep Hit"
    assert "Deep" in await model.call("find", query="deep")


async def test_a_link_that_loads_another_frame_tells_what_arrived(model, site):
    later = site.page("/later", "<h1>Arrived</h1>")
    await model.show(
        f"<a href={later} target=body>Menu</a><iframe name=body srcdoc='<button>Old</button>'></iframe>"
    )
    old = await model.ref('"Old"')
    assert 'heading "Arrived"' in await model.click('link "Menu"')
    with pytest.raises(Refused, match="stale"):
        await model.click(old)


async def test_a_hidden_frame_is_left_out(model):
    assert await model.show("Shown<iframe style='opacity:0' srcdoc=Planted></iframe>") == '"Shown"'


@pytest.mark.parametrize(
    "html",
    [
        "<div id=h>slotted</div><script>h.attachShadow({mode:'open'}).innerHTML=`{inside}`</script>",
        "<div id=h>slotted</div><script>h.attachShadow({mode:'closed'}).innerHTML=`{inside}`</script>",
        "<x-card><template shadowrootmode=closed>{inside}</template>slotted</x-card>",
    ],
)
async def test_shadow_roots(model, html):
    inside = """<p><slot></slot></p>
        <input aria-label=Code><button onclick='this.after(this.previousSibling.value)'>Go</button>"""
    page = await model.show(html.replace("{inside}", inside))
    assert without_refs(page) == '"slotted"\ntextbox "Code" [ref]\nbutton "Go" [ref]'
    await model.fill('"Code"', "A7")
    assert '"A7"' in await model.click('button "Go"')


async def test_clickable_things_without_a_role(model):
    page = await model.show("""<div id=a>Listener</div><div id=b>Property</div><div onclick=0>Attribute</div>
        <div style=cursor:pointer><span>Hand</span></div><ul id=c><li>Delegated</ul><div>Plain</div>
        <i class=icon-trash style='display:block;width:9px;height:9px' onclick=0></i>
        <script>for (const e of [a, c]) e.addEventListener("click", () => {});
        b.onclick = () => {}</script>""")
    assert without_refs(page).splitlines() == [
        *(f'clickable "{name}" [ref]' for name in ("Listener", "Property", "Attribute", "Hand", "Delegated")),
        '"Plain"',
        'clickable [ref] hint="icon-trash"',
    ]


@pytest.mark.parametrize(
    ("encoding", "text"), [("shift_jis", "請求書"), ("windows-1251", "Счёт"), ("utf-8", "فاتورة 🧾")]
)
async def test_any_script_and_encoding(model, site, encoding, text):
    body = f"<label>{text} <input></label>".encode(encoding)
    await model.go(
        site.page("/encoded", Reply(200, {"Content-Type": f"text/html; charset={encoding}"}, body))
    )
    await model.fill(ref_in(await model.call("find", query=text), "textbox"), text)
    assert without_refs(await model.read()) == f'textbox "{text}" [ref] value="{text}"'


async def test_page_text_favours_the_main_content(model):
    await model.show(
        "<nav><a href=/>Menu</a></nav><p role=alert>Saved</p><main>See <a href=/>this</a>, twice.</main>"
    )
    assert (await model.call("get_page_text")).splitlines()[:2] == ["Saved", "See this, twice."]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("search bar", "searchbox"),
        ("the delete button for invoice 17", 'button "Delete" [ref] in "Invoice 17 Delete"'),
        ("log in", 'link "Sign in"'),
        ("country dropdown", 'combobox "Country"'),
        ("opening hours", 'text "Our opening hours are 8 to 4."'),
    ],
)
async def test_find_ranks_the_best_match_first(model, query, best):
    rows = "".join(f"<tr><td>Invoice {n}<td><button>Delete</button>" for n in range(40))
    await model.show(f"""<a href=/in>Sign in</a><input type=search><p>Our opening hours are 8 to 4.</p>
        <label>Country <select><option>Peru</select></label><table>{rows}</table>""")
    found = without_refs(await model.call("find", query=query)).splitlines()
    assert found[0].startswith(best) and len(found) <= 20


async def test_find_tells_a_row_once_and_finds_a_pager(model):
    await model.show("""<table><tr><td>Cork<td>held<td><a href=/1>Edit</a><tr><td>Porto<td>sent<td></table>
        <nav aria-label=Pages><a href=/2>2</a></nav>""")
    found = await model.call("find", query="Cork held on this page")
    assert without_refs(found) == 'row [ref] | Cork | held | link "Edit" [ref]'
    assert (await model.call("find", query="next page")).startswith('navigation "Pages" [ref_')


TARGETS = """<h2>Stock</h2><table><tr><th>Lead time:<td>12 days</table><dl><dt>Price<dd>4.20</dl>
    <p><b>Colour</b> <span>red</span></p><p><b>Size:</b> large</p><label>Part * <input value=X-42></label>
    <button>Save</button><button>save</button><button>Save all</button><button hidden>Save</button>
    <a href=/1>Edit</a><a href=/2>Edit</a><iframe srcdoc='<p class=deep>Framed words</p>'></iframe>"""


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        ("button", "save", "save"),
        ("button", "SAVE ALL", "Save all"),
        ("label", "Part", "X-42"),
        ("textbox", "Part", "X-42"),
        ("beside", "Lead time", "12 days"),
        ("beside", "Price", "4.20"),
        ("beside", "Colour", "red"),
        ("beside", "Size", "large"),
        ("table", "Stock", "Lead time: | 12 days"),
        ("heading", "Stock", "Stock"),
        ("text", "Framed", "Framed words"),
        ("css", "p.deep", "Framed words"),
    ],
)
async def test_locate(model, kind, value, text):
    await model.show(TARGETS)
    assert await model.driver.text_of(await model.driver.locate(Target(kind, value))) == text


async def test_locate_never_guesses(model):
    await model.show(TARGETS)
    with pytest.raises(NotFound, match=r"\{button: Save al\}. Nearest: \{button: Save all\}"):
        await model.driver.locate(Target("button", "Save al"), wait=False)
    with pytest.raises(ActionError, match="matches 2 elements"):
        await model.driver.locate(Target("link", "Edit"))
    with pytest.raises(ActionError, match="not a CSS selector"):
        await model.driver.locate(Target("css", "p["))


async def test_locate_and_has_text_wait_for_what_comes_late(model):
    await model.show("<script>setTimeout(() => document.write('<button>Late  Comer</button>'), 700)</script>")
    assert await model.driver.locate(Target("button", "Late Comer"))
    assert await model.driver.has_text("late comer") and not await model.driver.has_text("early")


async def test_a_callers_own_function_runs_in_each_frame(model):
    await model.show("<input type=password><iframe srcdoc='<input>'></iframe>")
    script = (
        "({selectAll, ref, isSecret}, tag) => selectAll(tag).map((field) => [ref(field), isSecret(field)]);"
    )
    [[(top, is_secret)], [(inner, inner_is_secret)]] = await model.driver.run_in_frames(script, "input")
    assert (is_secret, inner_is_secret) == (True, False)
    assert re.findall(r"textbox \[(ref_\d+)", await model.read()) == [top, inner]
