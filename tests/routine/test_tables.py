"""Tables, rows and loops, in a real browser."""

import pytest

from orchestrator import ActionError
from orchestrator.routine import acts

pytestmark = pytest.mark.usefixtures("short_waits")

READ = "\n- {table: {table: Items}, as: rows}"
PAGED = """
- pages: {link: Next}
  do: [{table: {table: Items}, as: rows, columns: N}]
result: {rows: [integer]}"""


def table(*rows, header="N"):
    lines = ("<tr><td>" + str(row).replace("|", "<td>") for row in rows)
    return f"<table><caption>Items</caption><tr><th>{header.replace('|', '<th>')}{''.join(lines)}</table>"


@pytest.mark.parametrize(
    ("html", "rows"),
    [
        pytest.param(
            """<table aria-label=Items><thead><tr><th colspan=3>Title<tr><th rowspan=2>Part<th colspan=2>Price
            <tr><th>net ▲<th>gross<tbody><tr><td rowspan=2>A<td>1<td>2<tr><td colspan=2>3
            <tr><td colspan=3>A group<tr hidden><td>X<td>8<td>9<tfoot><tr><td>Total<td>4<td>5</table>""",
            [{"Part": "A", "Price net": net, "Price gross": gross} for net, gross in ("12", "33")],
            id="spans, titles and footers",
        ),
        pytest.param(
            """<h2>Items</h2><div role=grid>
            <div role=row><b role=columnheader>A</b> <b role=columnheader>B</b></div>
            <div role=rowgroup><div role=row><i role=gridcell aria-colindex=2>b</i></div></div></div>""",
            [{"A": "", "B": "b"}],
            id="an ARIA grid under a heading",
        ),
        pytest.param(
            "<table><tr><td><b>Items</b><td><b>To</b><tr><td>0042<td>a<br>b<i hidden>unseen</i></table>",
            [{"Items": "0042", "To": "a b"}],
            id="bold headers",
        ),
        pytest.param(
            table("<input value=7>|<input type=checkbox checked>|<img alt=Paid src=data:,>", header="A|B|C"),
            [{"A": "7", "B": "true", "C": "Paid"}],
            id="fields and icons",
        ),
        pytest.param(
            table(1, "</tr><tr><th>N", header="N").replace("<tr><td></tr>", ""),
            [{"N": "1"}],
            id="header again",
        ),
        pytest.param(table(), [], id="no rows"),
    ],
)
async def test_shapes(bench, html, rows):
    assert await bench.follow(html, READ) == {"rows": rows}


async def test_cells_are_typed_by_the_locale(bench):
    steps = r"""
    - table: {table: Items}
      as: rows
      where: {Status: offen}
      columns: {total: Summe, due: Fällig, weight: {column: Gewicht, match: '(\S+) kg'}}
    browser: {locale: de-DE}
    result: {rows: [{total: number, due: date, weight: {type: [integer, "null"]}}]}
    """
    html = table(
        "1.234,50 €|01.02.2027|1.200 kg|Offen",
        "x|x|x|Bezahlt",
        "-3 €|3. März 2027||Offen",
        header="Summe|Fällig|Gewicht|Status",
    )
    assert (await bench.follow(html, steps))["rows"] == [
        {"total": 1234.5, "due": "2027-02-01", "weight": 1200},
        {"total": -3, "due": "2027-03-03", "weight": None},
    ]


@pytest.mark.parametrize(
    ("html", "words"),
    [
        (table(1, "1,234"), "Row 2, column 'n': Can't read `n`: '1,234' is ambiguous"),
        (table(1, ""), "Row 2, column 'n': It is empty"),
        (table("$1", "€2"), "mixes $ and €"),
        (table("1|2", header="N|N"), "2 columns called 'n'"),
        (table(1, header="No"), "no column 'n'"),
        (table(1) * 2, "matches 2 tables"),
        (table(1).replace("Items", "Others"), "Nearest: {table: Others}"),
        (table(1).replace("<table", "<table aria-rowcount=500"), "498 more rows than it draws"),
        (table(1) + "<a href=?page=2>2</a>", "goes on over more pages"),
    ],
)
async def test_a_table_that_can_be_misread_is_an_error(bench, html, words):
    with pytest.raises(ActionError) as failure:
        await bench.follow(
            html, "\n- {table: {table: Items}, as: rows, whole: true}\nresult: {rows: [{n: number}]}"
        )
    assert words in str(failure.value)


@pytest.mark.parametrize(
    "last",
    [
        "",
        "<a href=/p3 aria-disabled=true>Next</a>",
        "<li class=disabled><a href=#>Next</a>",
        "<a href=#>Next</a>",
    ],
)
async def test_pages_end_at_the_last(bench, last):
    bench.site.page("/p2", table(3) + last)
    assert await bench.follow(table(1, 2) + "<a href=/p2>Next</a>", PAGED) == {"rows": [1, 2, 3]}


async def test_a_list_that_grows_in_place_gives_each_row_once(bench):
    grow = "document.querySelector('table').insertRow().insertCell().append(2); this.remove()"
    assert await bench.follow(table(1) + f'<a href=# onclick="{grow}">Next</a>', PAGED) == {"rows": [1, 2]}


async def test_rows_that_were_worked_on_do_not_come_again_when_the_list_grows(bench):
    do = "<button onclick=did(this.parentNode.parentNode.cells)>Do</button>"
    script = f"""<script>
    const did = (cells) => (cells[1].append('!'), fetch('/did/' + cells[0].innerText));
    const grow = () => document.querySelector('table').insertRow().innerHTML = '<td>c<td><td>{do}';
    </script>"""
    html = table(f"a||{do}", f"b||{do}", header="N|S|B")
    steps = "\n- {pages: {link: Next}, do: [{each: {table: Items}, do: [{click: {button: Do}}]}]}"
    await bench.follow(f"{script}{html}<a href=# onclick=grow();this.remove()>Next</a>", steps)
    assert [r.path for r in bench.site.requests if "did" in r.path] == ["/did/a", "/did/b", "/did/c"]


async def test_a_list_that_shrinks_back_after_a_row_is_not_worked_through_again(bench):
    bench.site.page("/item/*", "Item")
    row = "<td>b<td><a href=/item/b>Open</a>"
    grow = f"document.querySelector('table').insertRow().innerHTML = '{row}'; return false"
    html = table("a|<a href=/item/a>Open</a>", header="N|L") + f'<a href=# onclick="{grow}">Next</a>'
    steps = "\n- {pages: {link: Next}, do: [{each: {table: Items}, do: [{click: {link: Open}}]}]}"
    with pytest.raises(ActionError, match="could come twice"):
        await bench.follow(html, steps)
    assert [r.path for r in bench.site.requests if "item" in r.path] == ["/item/a", "/item/b"]


async def test_two_steps_on_one_line_each_get_the_new_rows(bench):
    grow = "document.querySelector('table').insertRow().insertCell().append(2); this.remove()"
    steps = "\n- {pages: {link: Next}, do: [{table: {table: N}, as: a}, {table: {table: N}, as: b}]}"
    result = await bench.follow(table(1) + f'<a href=# onclick="{grow}">Next</a>', steps)
    assert result["a"] == result["b"] == [{"N": "1"}, {"N": "2"}]


async def test_a_table_on_every_page_does_not_end_a_list_beside_it(bench):
    bench.site.page("/p2", table("legend") + "<ul><li>b</ul>")
    steps = "\n- {pages: {link: Next}, do: [{table: {css: ul}, as: rows}]}"
    result = await bench.follow(table("legend") + "<ul><li>a</ul><a href=/p2>Next</a>", steps)
    assert result == {"rows": [{"text": "a"}, {"text": "b"}]}


async def test_an_optional_loop_may_find_nothing_but_may_not_stop_halfway(bench):
    bench.site.page("/p2", "Try later")
    steps = PAGED.replace("  do:", "  optional: true\n  do:")
    assert await bench.follow("No items", steps) == {"rows": []}
    with pytest.raises(ActionError, match="It has no table"):
        await bench.follow(table(1) + "<a href=/p2>Next</a>", steps)


@pytest.mark.parametrize(
    ("second", "option", "words"),
    [
        ("<a href=/p3>Next</a>", "max: 2", "more than 2 pages"),
        ("<a href=/>Next</a>", "max: 9", "in a circle"),
        ("<p>Rows 3–4 of 90 <button>Onward</button>", "max: 9", "the list goes on"),
        ("<a href=/p3 rel=next>Onward</a>", "max: 9", "the list goes on"),
        ("<p>Page 2 of 3 <a href=#>Next</a>", "max: 9", "did not turn"),
        ("<button>Onward</button>", "until: disabled", "Nothing on the page matches {link: Next}"),
    ],
)
async def test_pages_never_end_early(bench, second, option, words):
    bench.site.page("/p2", table(3) + second)
    with pytest.raises(ActionError) as failure:
        await bench.follow(table(1) + "<a href=/p2>Next</a>", PAGED.replace("  do:", f"  {option}\n  do:"))
    assert words in str(failure.value)


async def test_ten_thousand_rows_arrive_cell_for_cell(bench):
    rows = [{"id": f"{n:06}", "total": n / 4, "note": f"é <{n}> & co"} for n in range(10_000)]

    @bench.site.route("GET /big")
    def page(request):
        start = int(request.args["offset"])
        cells = (
            f"{r['id']}|{r['total']:,.2f}|{r['note'].replace('<', '&lt;')}" for r in rows[start : start + 500]
        )
        more = f"<a href=?offset={start + 500}>Next</a>" * (start + 500 < len(rows))
        return table(*cells, header="Id|Total|Note") + more

    steps = """
    - goto: /big?offset=0
    - {pages: {link: Next}, max: 20, do: [{table: {table: Items}, as: result}]}
    result: [{id: string, total: number, note: string}]
    """
    assert await bench.follow("", steps) == {"result": rows}


async def test_each_visits_rows_and_comes_back(bench):
    bench.site.route("GET /item/*")(lambda request: f"<p>Weight: {request.path[-1]} kg")
    links = (
        f"A-{n}|{state}|<a href=/item/{n} {tab}>Open</a>"
        for n, state, tab in [(1, "New", ""), (2, "Old", ""), (3, "New", "target=_blank"), (4, "New", "")]
    )
    steps = r"""
    - each: {table: Items}
      where: {State: New}
      as: items
      do:
        - {read: {column: Id}, as: id}
        - click: {link: Open}
        - {read: {beside: Weight}, as: kg, match: '\d+'}
    result: {items: [{id: string, kg: integer}]}
    """
    result = await bench.follow(table(*links, header="Id|State|Link"), steps)
    assert result == {"items": [{"id": f"A-{n}", "kg": n} for n in (1, 3, 4)]}


async def test_each_follows_a_row_that_moves_or_changes(bench):
    act = "r = this.closest('tr'); r.cells[1].innerText = 'done'; fetch('/did/' + r.cells[0].innerText);"
    redraw = "r.parentNode.append(r); document.body.innerHTML += ''"
    html = table(
        *(f'{name}|new|<button onclick="{act}{redraw}">Do</button>' for name in "abc"), header="N|S|B"
    )
    await bench.follow(html, "\n- {each: {table: Items}, do: [{click: {button: Do}}]}")
    assert [r.path for r in bench.site.requests if "did" in r.path] == ["/did/a", "/did/b", "/did/c"]


async def test_a_row_that_no_longer_fits_gets_no_turn(bench):
    pay = "fetch('/did/' + name); b = document.body; b.innerHTML = b.innerHTML.replaceAll('Due', 'Paid')"
    html = table(*(f'{n}|Due|<button name={n} onclick="{pay}">Pay</button>' for n in "ab"), header="N|S|B")
    with pytest.raises(ActionError, match="which `where` leaves out"):
        await bench.follow(html, "\n- {each: {table: Items}, where: {S: Due}, do: [{click: {button: Pay}}]}")
    assert [r.path for r in bench.site.requests if "did" in r.path] == ["/did/a"]


async def test_a_header_that_two_columns_have_fills_no_placeholder(bench):
    steps = "\n- {each: {table: Items}, do: [{goto: '/item/{{ row.N }}'}]}"
    with pytest.raises(ActionError, match="no column 'N'"):
        await bench.follow(table("1|2", header="N|N"), steps)


async def test_a_row_never_borrows_from_another(bench):
    with pytest.raises(ActionError, match=r"click in row 'a': Nothing in this row matches"):
        await bench.follow(
            table("a|", "b|<a href=/b>PDF</a>", header="N|F"),
            "\n- {each: {table: Items}, do: [{click: {link: PDF}}]}",
        )
    assert "/b" not in [request.path for request in bench.site.requests]


@pytest.mark.parametrize("first", ["", "{hover: {text: a}},"])
async def test_a_row_borrows_from_outside_the_table_only_if_told_to(bench, first):
    page = table("a|", header="N|B") + "<button onclick=fetch('/did/all')>Cancel</button>"
    steps = "\n- {each: {table: Items}, do: [" + first + "{click: {button: Cancel}%s}]}"
    with pytest.raises(ActionError, match="add `outside: true`"):
        await bench.follow(page, steps % "")
    assert "/did/all" not in [request.path for request in bench.site.requests]
    await bench.follow(page, steps % ", outside: true")
    assert "/did/all" in [request.path for request in bench.site.requests]


async def test_a_dialog_and_a_message_may_answer_an_action_on_a_row(bench):
    page = table(
        *(f"{n}|<button onclick=\"row='{n}';d.showModal()\">Drop</button>" for n in "ab"), header="N|B"
    )
    sure = "fetch('/did/' + row); d.close(); p.innerText = 'Dropped ' + row"
    page += f'<p id=p></p><dialog id=d><button onclick="{sure}">Sure</button></dialog>'
    steps = """
    - each: {table: Items}
      do: [{click: {button: Drop}}, {click: {button: Sure}}, {expect: {text: "Dropped {{ row.N }}"}}]
    """
    await bench.follow(page, steps)
    assert [r.path for r in bench.site.requests if "did" in r.path] == ["/did/a", "/did/b"]


async def test_rows_that_move_up_from_the_next_page_are_not_skipped(bench):
    button = "<button onclick=\"this.closest('tr').cells[0].textContent = 'later'\">Do</button>"
    html = table(f"a|{button}", header="N|B") + "<a href=/p2>Next</a>"
    steps = "\n- {pages: {link: Next}, do: [{each: {table: Items}, do: [{click: {button: Do}}]}]}"
    with pytest.raises(ActionError, match="would skip some"):
        await bench.follow(html, steps)


async def test_a_numbered_column_that_moved_is_noticed(bench):
    steps = "\n- {table: {css: table}, as: rows, where: {2: Open}}"
    assert await bench.follow("<table><tr><td>a<td>Open</table>", steps) == {
        "rows": [{"1": "a", "2": "Open"}]
    }
    with pytest.raises(ActionError, match="no longer in column 2"):
        await bench.follow("<table><tr><td>Open<td>a</table>", steps)


async def test_an_answer_that_is_slow_stops_the_steps_before_they_read_the_old_page(bench, monkeypatch):
    monkeypatch.setattr(acts, "PATIENCE", 0.3)
    bench.site.route("GET /slow")(bench.site.hang)
    page = "<p>Total: old</p><button onclick=fetch('/slow')>Search</button>"
    with pytest.raises(ActionError, match="got no answer"):
        await bench.follow(page, "\n- click: {button: Search}\n- {read: {beside: Total}, as: total}")


async def test_each_takes_a_list_too(bench):
    steps = "\n- {each: {css: ul}, do: [{read: {css: b}, as: names}]}\nresult: {names: [string]}"
    assert await bench.follow("<ul><li><b>a</b> 1<li><b>b</b> 2</ul>", steps) == {"names": ["a", "b"]}


async def test_a_target_is_sought_in_a_row_a_card_a_form_or_a_frame(bench):
    bench.site.page("/inner", "<p>Total: 4")
    page = table("X-4|1", "X-42|2", header="Part|Stock") + (
        "<ul><li><h3>Bolt</h3><p>Total: 0<li><h3>Nut</h3><p>Total: 5</ul>"
        "<form aria-label=Cart><p>Total: 3</form><iframe title=Bill src=/inner></iframe>"
    )
    steps = """
    - {read: {column: Stock}, row: {Part: X-4}, as: a}
    - {read: {beside: Total}, row: Nut, as: b}
    - {read: {beside: Total}, in: {form: Cart}, as: c}
    - {read: {beside: Total}, in: {iframe: Bill}, as: d}
    """
    assert await bench.follow(page, steps) == {"a": "1", "b": "5", "c": "3", "d": "4"}
