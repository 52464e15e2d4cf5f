"""A small portal whose pages can be changed in many ways, each of which is cosmetic or changes a meaning."""

import json
import random
import time
from dataclasses import dataclass, field
from html import escape

WORDS = ("Reference", "Estimate", "Details", "Summary", "Other", "Previous", "Onward", "Review")
ROWS_PER_PAGE = 3
BANNER = "<div role=alert><h2>Sale</h2>Prices fall by 14% in 21 days. <a href=/sale>More</a></div>"
WALL = "<div role=dialog style='position:fixed;inset:0;background:#fff'><button>Accept</button></div>"
LOADING = "<p>Loading<script>const show = (html) => document.body.innerHTML = html;"


@dataclass
class Look:
    """How the portal draws itself."""

    seed: int = 0
    names: dict = field(default_factory=dict)  # A control's, label's or column's usual name, to its new one.
    doubled: set = field(default_factory=set)
    removed: set = field(default_factory=set)
    emptied: set = field(default_factory=set)  # Labels that have lost their value.
    flags: set = field(default_factory=set)
    facts: str = "dl"
    table: str = "table"
    unit: str = ""  # What is now in another unit.

    def shuffled(self, flag, items):
        items = list(items)
        if flag in self.flags:
            random.Random(f"{self.seed} {flag}").shuffle(items)
        return items


COSMETIC = {
    **{
        flag: lambda look, _, flag=flag: look.flags.add(flag)
        for flag in (
            *("banner", "wrappers", "restyled", "rows reordered", "columns reordered", "facts reordered"),
            *("fields moved", "sections moved", "extra column", "capitals", "colons", "shadow root"),
            *("slow server", "slow script", "late script", "two pagers", "cookie wall"),
        )
    },
    **{
        f"facts as {shape}": lambda look, _, shape=shape: setattr(look, "facts", shape)
        for shape in ("table", "divs", "lines")
    },
    "aria grid": lambda look, _: setattr(look, "table", "grid"),
}
CONTROLS = ("Open", "Next", "Quantity", "Weight", "Place order")
LABELS = ("Lead time", "Maker", "Number", "Price")
MEANINGFUL = {
    "renamed": lambda look, rng: look.names.update({rng.choice(CONTROLS + LABELS): rng.choice(WORDS)}),
    "qualified": lambda look, rng: look.names.update({(n := rng.choice(CONTROLS + LABELS)): f"{n} (old)"}),
    "doubled": lambda look, rng: look.doubled.add(rng.choice((*CONTROLS[2:], *LABELS, "Open", "row"))),
    "removed": lambda look, rng: look.removed.add(rng.choice((*CONTROLS, *LABELS, "row"))),
    "emptied": lambda look, rng: look.emptied.add(rng.choice(LABELS[:2])),
    "unit": lambda look, rng: setattr(look, "unit", rng.choice(("Lead time", "Price", "Quantity", "Weight"))),
    "other endpoint": lambda look, _: look.flags.add("other endpoint"),
    "review page": lambda look, _: look.flags.add("review page"),
    "facts sideways": lambda look, _: setattr(look, "facts", "sideways"),
}


def changed_look(seed, *, is_cosmetic):
    """A look, and the names of its changes. One that changes a meaning has some cosmetic changes as well."""
    rng, look = random.Random(seed), Look(seed)
    changes = rng.sample(sorted(COSMETIC), rng.randint(1, 2) if is_cosmetic else rng.randint(0, 2))
    if not is_cosmetic:
        changes = [name for name in changes if name not in {"cookie wall", "late script"}]
        changes.append(rng.choices(list(MEANINGFUL), weights=(5, 3, 5, 5, 2, 4, 1, 1, 1))[0])
    for name in changes:
        (COSMETIC | MEANINGFUL)[name](look, rng)
    return look, changes


PARTS = {
    f"K-{100 + n}": {"price": n * 17.25 + 3, "days": 14 + 7 * n, "maker": f"Maker {chr(65 + n)}son"}
    for n in range(5)
}


class Portal:
    def __init__(self, site):
        self.look = Look()
        site.route("GET /stock")(lambda _: self._page("Stock", self._table(list(PARTS), has_links=True)))
        site.route("GET /prices")(lambda request: self._prices(int(request.args.get("page", 1))))
        site.route("GET /parts/*")(lambda request: self._part(request.path.rpartition("/")[2]))
        site.route("GET /review")(lambda _: self._page("Review", "<p>Order number: not yet given"))
        site.route("POST /*")(lambda _: self._page("Thank you", "<p>Your order SO-5531 has been placed."))
        site.route("GET /body")(lambda _: (time.sleep(0.05), self._body)[1])

    def _name(self, name):
        name = self.look.names.get(name, name)
        return name.upper() if "capitals" in self.look.flags else name

    def _times(self, name):
        """Nothing, the real thing, or a decoy and then the real thing."""
        return () if name in self.look.removed else (True, False) if name in self.look.doubled else (False,)

    def _wrap(self, html):
        return (
            f"<div class=a><section><div>{html}</div></section></div>"
            if "wrappers" in self.look.flags
            else html
        )

    def _page(self, title, *sections):
        flags = self.look.flags
        body = f"<h1>{title}</h1>" + "".join(map(self._wrap, self.look.shuffled("sections moved", sections)))
        if "banner" in flags:
            body = BANNER + body
        if "slow server" in flags:
            time.sleep(0.05)
        if "slow script" in flags:
            self._body = body
            body = f"{LOADING}fetch('/body').then(answer => answer.text()).then(show)</script>"
        elif "late script" in flags:
            body = f"{LOADING}setTimeout(show, 120, {json.dumps(body)})</script>"
        elif "shadow root" in flags:
            body = f"<div><template shadowrootmode=open>{body}</template></div>"
        if "cookie wall" in flags:
            body += WALL
        style = "body{font:19px serif;background:#123;color:#eee}a{color:#9cf}" if "restyled" in flags else ""
        return f"<!doctype html><link rel=icon href=data:,><style>{style}</style><body>{body}"

    def _table(self, numbers, *, has_links):
        look = self.look
        price = (lambda p: f"${p * 1.1:.2f}") if look.unit == "Price" else (lambda p: f"€{p:.2f}")
        columns = [
            *((self._name("Number"), lambda n, d=d: "K-0" if d else n) for d in self._times("Number")),
            *(
                (self._name("Price"), lambda n, d=d: price(PARTS[n]["price"] + d))
                for d in self._times("Price")
            ),
            *([("Stock", lambda n: "101")] if "extra column" in look.flags else []),
        ]
        links = [
            f"<a href=/parts/{'K-100' if d else '%s'}>{self._name('Open')}</a>" for d in self._times("Open")
        ]
        if has_links:
            columns.append(("Action", lambda n: " ".join(links).replace("%s", n)))
        columns = look.shuffled("columns reordered", columns)
        rows = [[cell(n) for _, cell in columns] for n in numbers]
        if has_links and "row" in look.removed:
            del rows[3]
        if has_links and "row" in look.doubled:
            rows.insert(0, [cell.replace("parts/K-103", "parts/K-100") for cell in rows[3]])
        tags = ("table", "tr", "th", "td")
        if look.table == "grid":
            tags = ("div role=grid", "div role=row", "span role=columnheader", "span role=gridcell")

        def element(tag, inside):
            return f"<{tag}>{inside}</{tag.split()[0]}> "

        lines = [[element(tags[2], header) for header, _ in columns]]
        lines += [[element(tags[3], cell) for cell in row] for row in look.shuffled("rows reordered", rows)]
        return element(tags[0], "".join(element(tags[1], "".join(line)) for line in lines))

    def _prices(self, page):
        numbers = list(PARTS)[(page - 1) * ROWS_PER_PAGE :][:ROWS_PER_PAGE]
        link = f"<a href=/prices?page={page + 1}>{self._name('Next')}</a>" * (
            page == 1 and "Next" not in self.look.removed
        )
        pager = f"<nav>Page {page} of 2 {link}</nav>"
        return self._page(
            "Price list",
            pager * ("two pagers" in self.look.flags),
            self._table(numbers, has_links=False),
            pager,
        )

    def _facts(self, part):
        look = self.look
        time_ = f"{part['days'] // 7} weeks" if look.unit == "Lead time" else f"{part['days']} days"
        values = {"Lead time": (time_, "3 days"), "Maker": (part["maker"], "Nobody"), "Colour": ("Red", "")}
        facts = [
            (
                self._name(label) + ":" * ("colons" in look.flags),
                None if label in look.emptied else value[is_decoy],
            )
            for label, value in look.shuffled("facts reordered", values.items())
            for is_decoy in self._times(label)
        ]
        if look.facts == "sideways":
            return "<table><tr>{}<tr>{}</table>".format(
                "".join(f"<th>{label}" for label, _ in facts),
                "".join(f"<td>{value or ''}" for _, value in facts),
            )
        outer, pair, shown = {
            "dl": ("<dl>{}</dl>", "<dt>{}</dt>{}", "<dd>{}</dd>"),
            "table": ("<table>{}</table>", "<tr><th>{}</th>{}</tr>", "<td>{}</td>"),
            "divs": ("<div>{}</div>", "<div class=f><div>{}</div>{}</div>", "<div>{}</div>"),
            "lines": ("<div>{}</div>", "<p><b>{}</b> {}</p>", "{}"),
        }[look.facts]
        return outer.format(
            "".join(pair.format(label, shown.format(value) if value else "") for label, value in facts)
        )

    def _part(self, number):
        look = self.look
        quantity = self._name("Quantity") + " (boxes of 12)" * (look.unit == "Quantity")
        weight = "lb" if look.unit == "Weight" else "kg"
        fields = [
            *(
                f"<p><label>{quantity} <input name=quantity{'_b' * d}></label>"
                for d in self._times("Quantity")
            ),
            *(
                f"<p><label for=w{d}>{self._name('Weight')}</label> "
                f"<input id=w{d} name=weight{'_b' * d}> {weight}"
                for d in self._times("Weight")
            ),
            *(
                f"<p><button name=express value={d}>{self._name('Place order')}</button>"
                for d in self._times("Place order")
            ),
        ]
        action = "method=post action=/orders"
        if "other endpoint" in look.flags:
            action = "method=post action=/subscriptions"
        if "review page" in look.flags:
            action = "action=/review"
        form = f"<form {action}><input type=hidden name=part value={escape(number)}>"
        return self._page(
            number,
            self._facts(PARTS[number]),
            form + "".join(look.shuffled("fields moved", fields)) + "</form>",
        )
