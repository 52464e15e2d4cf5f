from pathlib import Path

import pytest

from tests.browser.model import Refused, ref_in
from tests.support import backstage
from tests.support.apps.packages import FRAMEWORKS, ensure_packages
from tests.support.web import Reply

LIBRARIES = {
    "react": "/usr/share/nodejs/react/umd/react.production.min.js",
    "react-dom": "/usr/share/nodejs/react-dom/umd/react-dom.production.min.js",
    "vue": "/usr/share/javascript/vue/vue.min.js",
}


@pytest.fixture(scope="module")
def libraries(site):
    ensure_packages(*FRAMEWORKS)
    for name, path in LIBRARIES.items():
        site.page(f"/{name}.js", Reply(200, {"Content-Type": "text/javascript"}, Path(path).read_bytes()))


async def test_every_native_field_reaches_the_site(model, site):
    site.route("POST /all")(lambda _: "Thanks")
    await model.show("""<form method=post action=/all><input name=text aria-label=Text value=old>
        <input name=n type=number aria-label=N><textarea name=notes aria-label=Notes></textarea>
        <input name=day type=date aria-label=Day><input name=at type=datetime-local aria-label=At>
        <input name=level type=range aria-label=Level><input name=gone aria-label=Gone value=x>
        <select name=one aria-label=One><option>-<option value=w2>Warehouse 2</select>
        <select name=many aria-label=Many multiple><option>a<option>b<option>c</select>
        <label><input type=radio name=r value=s> Small</label>
        <label><input type=radio name=r value=l> Large</label>
        <label><input type=checkbox name=off checked> Off</label>
        <input type=checkbox name=styled id=s hidden><label for=s>Styled</label>
        <span style=position:relative><input type=checkbox name=clear aria-label=Clear style=opacity:0></span>
        <button>Send</button></form>""")
    values = {
        "Text": "Müller 請求 🧾",
        "N": 5,
        "Notes": "one\ntwo",
        "Day": "2027-03-01",
        "At": "2027-03-01 09:30",
        "Level": 70,
        "Gone": "",
        "One": "warehouse 2",
        "Many": "a, c",
        "Small": "Large",
        "Off": False,
        "Styled": True,
        "Clear": True,
    }
    for label, value in values.items():
        await model.fill(f'"{label}"', value)
    assert "Thanks" in await model.click('"Send"')
    assert site.writes[-1].form == {
        "text": "Müller 請求 🧾",
        "n": "5",
        "notes": "one\r\ntwo",
        "day": "2027-03-01",
        "at": "2027-03-01T09:30",
        "level": "70",
        "gone": "",
        "one": "w2",
        "many": "c",
        "r": "l",
        "styled": "on",
        "clear": "on",
    }
    assert b"many=a&many=c" in site.writes[-1].body


@pytest.mark.parametrize(
    ("html", "value", "complaint"),
    [
        ("<input disabled>", "x", "is disabled"),
        ("<input readonly>", "x", "read-only"),
        ("<input maxlength=3>", "abcd", "at most 3 characters"),
        ("<input type=number>", "many", "takes a number"),
        ("<input type=number max=10>", 11, "rejects it"),
        ("<input type=email>", "nobody", "rejects it"),
        ("<input type=date>", "1 March", "Give YYYY-MM-DD"),
        ("<input type=range max=10>", 11, "from 0 to 10"),
        ("<input oninput='this.value = \"\"'>", "x", "did not stick"),
        ("<input onchange='setTimeout(() => this.value = 1, 200)'>", "50", 'now holds "1"'),
        ('<input oninput=\'this.value = this.value.replace(".", "")\'>', "1.5", 'now holds "15"'),
        ("<input type=checkbox onclick='return false'>", True, "still unchecked"),
        ("<input type=checkbox>", "perhaps", "true or false"),
        ("<select><option>North<option>South</select>", "East", 'one of: "North", "South"'),
        ("<select><option value=1>Bolt<option value=2>Bolt</select>", "Bolt", 'their values: "1", "2"'),
        ("<select><option>A<option disabled>B</select>", "B", "is disabled"),
        ("<select onchange='this.selectedIndex = 0'><option>A<option>B</select>", "B", "did not stick"),
        ("<button>Go</button>", "x", "not a form field"),
    ],
)
async def test_a_value_that_does_not_take_is_an_error(model, html, value, complaint):
    ref = ref_in(await model.show(html), "")
    with pytest.raises(Refused, match=complaint):
        await model.fill(ref, value)


async def test_a_value_that_the_page_only_formats_is_told(model):
    await model.show(
        "<input aria-label=Sum onchange='this.value = `$${Number(this.value).toLocaleString(`en`)}.00`'>"
    )
    assert 'shows it as "$1,250.00"' in await model.fill("Sum", 1250)


async def test_change_fires_once_and_enter_still_sends_the_form(model, site):
    site.page("/found", "Results")
    await model.show(
        "<form action=/found><input name=q onchange='n.value++'><input type=hidden name=n id=n></form>"
    )
    await model.fill("textbox", "bolt")
    assert "Results" in await model.call("key", text="Return")
    assert model.tabs[0]["url"].endswith("?q=bolt&n=1")


async def test_an_editable_region(model):
    await model.show(
        "<div contenteditable aria-label=Body><p>Old</p></div>"
        "<iframe srcdoc='<body contenteditable>Rich'></iframe>"
    )
    await model.fill('"Body"', "Dear Ada,\nhello")
    await model.fill(ref_in((await model.read()).splitlines()[-1], "textbox"), "Framed")
    page = await model.read()
    assert 'value="Dear Ada,\\nhello"' in page and 'value="Framed"' in page


async def test_a_scripted_select(model):
    await model.show("""<div role=combobox aria-label=Store aria-controls=l id=c
        onclick='l.hidden = false'>Choose</div>
        <ul role=listbox id=l hidden onclick='c.textContent = event.target.textContent; l.hidden = true'>
        <li role=option>North<li role=option>North East</ul>""")
    await model.fill('"Store"', "North")
    assert 'value="North"' in await model.read()
    with pytest.raises(Refused, match='one of: "North", "North East"'):
        await model.fill('"Store"', "West")


async def test_a_combobox_that_searches_as_one_types(model, site):
    site.page("/options", "<li role=option>Bolt M4<li role=option>Bolt")
    await model.show("""<input role=combobox aria-label=Part id=c><ul id=l></ul><script>let timer;
        c.oninput = () => { clearTimeout(timer);
          timer = setTimeout(async () => l.innerHTML = await (await fetch("/options")).text(), 300) };
        l.onclick = (event) => { l.after(`Chose ${event.target.textContent}.`);
          l.innerHTML = "" }</script>""")
    assert "Chose Bolt." in await model.fill('"Part"', "Bolt")


async def test_typing_moves_through_one_digit_boxes(model):
    await model.show("<input maxlength=1 oninput='this.nextSibling?.focus()'>" * 4)
    await model.click("textbox")
    await model.call("type", text="2468")
    assert await model.call("get_page_text") == "2 4 6 8"


async def test_typing_with_no_field_in_focus_is_an_error(model):
    await model.show("<input>")
    with pytest.raises(Refused, match="Click one first"):
        await model.call("type", text="lost")


REACT = """<div id=app></div><script src=/react.js></script><script src=/react-dom.js></script><script>
    const h = React.createElement;
    function App() {
      const [state, set] = React.useState({text: "", day: "", pick: "a", tick: false});
      const field = (tag, name, more, ...inside) => h(tag, {"aria-label": name, value: state[name], ...more,
        onChange: ({target}) =>
          set({...state, [name]: name === "tick" ? target.checked : target.value})}, ...inside);
      return h("div", null, field("input", "text"), field("input", "day", {type: "date"}),
        field("select", "pick", {}, h("option", null, "a"), h("option", null, "b")),
        field("input", "tick", {type: "checkbox", checked: state.tick}),
        h("input", {"aria-label": "fixed", value: "1", onChange() {}}),
        h("p", null, Object.values(state).join()));
    }
    ReactDOM.createRoot(app).render(h(App))</script>"""
VUE = """<div id=app><input aria-label=text v-model=text><input aria-label=day type=date v-model=day>
    <select aria-label=pick v-model=pick><option>a<option>b</select>
    <input aria-label=tick type=checkbox v-model=tick>
    <input aria-label=fixed :value=1 @input=$forceUpdate()><p>{{ [text, day, pick, tick].join() }}</p></div>
    <script src=/vue.js></script>
    <script>new Vue({el: "#app", data: {text: "", day: "", pick: "a", tick: false}})</script>"""


@pytest.mark.parametrize("app", [REACT, VUE], ids=["react", "vue"])
async def test_controlled_inputs(model, libraries, app):
    await model.show(app)
    for label, value in {"text": "Ada", "day": "2027-03-01", "pick": "b", "tick": True}.items():
        said = await model.fill(f'"{label}"', value)
    assert "Ada,2027-03-01,b,true" in said
    with pytest.raises(Refused, match="did not stick"):
        await model.fill('"fixed"', "2")


LOGIN = """<input aria-label=User id=u value=ada><input aria-label=Password name=p id=p type=password>
    <button onclick='p.type = "text"'>Reveal</button>
    <button onclick='p.outerHTML = "<input aria-label=Password name=p id=p>"'>Swap</button>
    <input aria-label=Jump maxlength=1 oninput=p.focus()>"""


@pytest.mark.parametrize("first", [None, "Reveal", "Swap"])
async def test_the_model_cannot_put_anything_into_a_password_field(model, first):
    await model.show(LOGIN)
    if first:
        await model.click(first)
    await model.click("User", "triple_click")
    await model.call("key", text="ctrl+c")
    attempts = [
        ("Password", "type", {"text": "x"}),
        ("Password", "key", {"text": "x"}),
        ("Password", "key", {"text": "ctrl+v"}),
        ("Password", "hold_key", {"text": "x", "duration": 0}),
        (
            "Password",
            "form_input",
            {"target": {"type": "ref", "ref": await model.ref("Password")}, "value": "x"},
        ),
        ("User", "type", {"text": "\tx"}),
        ("User", "key", {"text": "Tab x"}),
        ("Jump", "type", {"text": "1x"}),
    ]
    for field, member, given in attempts:
        await model.click(field)
        with pytest.raises(Refused, match="sign_in"):
            await model.call(member, **given)
    assert await model.call("javascript_exec", text="p.value.length") == "0"


async def test_the_host_can_and_it_stays_unread(model):
    await model.show(LOGIN)
    said = await model.driver.fill(await model.ref("Password"), "s3cret-word", secret=True)
    said += await model.click("Reveal") + await model.read() + await model.call("get_page_text")
    assert "password filled" in said and "s3cret" not in said
    assert await backstage.evaluate(model.session, "p.value") == "s3cret-word"
