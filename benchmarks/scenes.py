"""A page of each real application, with what is on it and what to do there."""

from dataclasses import dataclass
from email.utils import parseaddr, parsedate_to_datetime
from typing import Any

from benchmarks.adminer import SHIPMENTS, Adminer
from tests.support.apps import DjangoAdmin, DokuWiki, Roundcube
from tests.support.apps.application import Application


@dataclass(frozen=True)
class Click:
    role: str
    name: str
    effect: str  # JavaScript that is false before, and true once it has happened


@dataclass(frozen=True)
class Scene:
    name: str
    application: Application
    rules: dict[str, Any]  # Cordon's, for the site
    url: str
    rows: list[tuple[str, ...]]  # from the application's data, in the page's order
    sought: str
    field: str  # a selector for the page's first field of `field_role`
    staying: Click
    leaving: Click
    field_role: str = "textbox"
    scrolls: bool = True
    is_tuned_to: bool = True


def django_admin(admin: DjangoAdmin) -> Scene:
    return Scene(
        name="Django admin",
        application=admin,
        rules={},
        url=admin.url(admin.parts_path),
        rows=[(part["number"], part["name"], str(part["quantity"])) for part in admin.parts()[:100]],
        sought="P-0042",
        field="#searchbar",
        staying=Click("checkbox", "Select all", "document.querySelectorAll('tr.selected').length == 100"),
        leaving=Click("link", "P-0003", "document.querySelector('#id_number')?.value == 'P-0003'"),
    )


def dokuwiki(wiki: DokuWiki) -> Scene:
    cities = ("Leeds", "Kassel", "Cork", "Porto")
    rows = [(f"Depot {n:02}", cities[n % 4], f"{n + 2} days", f"Net {n % 3 * 15 + 15}") for n in range(40)]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    heading = "====== Depots ======\n\nEach is run by one of our [[suppliers]]. See also the [[policy]].\n\n"
    wiki.add_page("depots", f"{heading}^ Depot ^ City ^ Lead time ^ Terms ^\n{table}")
    return Scene(
        name="DokuWiki",
        application=wiki,
        rules={
            "reads": [{"request": "POST /lib/exe/ajax.php", "fields": {"call": "qsearch"}, "ignore": "q"}]
        },
        url=wiki.page_url("depots"),
        rows=list(rows),
        sought="Depot 27",
        field="#qsearch__in",
        staying=Click("link", "Back to top", "location.hash == '#dokuwiki__top'"),
        leaving=Click("link", "policy", "document.body.innerText.includes('second signature')"),
    )


def roundcube(mail: Roundcube) -> Scene:
    newest = mail.messages()[:-11:-1]
    return Scene(
        name="Roundcube",
        application=mail,
        rules={"reads": [{"request": "POST /", "fields": {"_action": "refresh"}, "ignore": "*"}]},
        url=mail.url("/?_task=mail&_mbox=INBOX"),
        rows=[
            (
                parseaddr(each["From"])[0],
                f"{parsedate_to_datetime(each['Date']):%Y-%m-%d %H:%M}",
                str(each["Subject"]),
            )
            for each in newest
        ],
        sought="INV-1020",
        field="#mailsearchform",
        staying=Click("link", "Drafts", "document.title.includes('Drafts') && !rcmail.busy"),
        leaving=Click("button", "Settings", "document.querySelector('#sections-table') != null"),
        scrolls=False,  # Its ten messages fit the window.
    )


def adminer(database: Adminer) -> Scene:
    waybill = "document.querySelector('[name=\"fields[waybill]\"]')?.value"
    return Scene(
        name="Adminer",
        application=database,
        rules={},
        # Its search fields show only while there is a condition.
        url=database.table_url("shipments") + "&where[0][col]=id&where[0][op]=IS+NOT+NULL",
        rows=[(number, city, str(weight), state) for _, number, _, city, weight, state in SHIPMENTS[:50]],
        sought="WB-7033",
        field="#fieldset-search input",
        field_role="searchbox",
        staying=Click("checkbox", "", "document.querySelectorAll('tbody tr.checked').length == 50"),
        leaving=Click("link", "edit", f"{waybill} == 'WB-7001'"),
        is_tuned_to=False,
    )
