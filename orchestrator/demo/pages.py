"""The pages of the demo's supplier portal."""

import math
import secrets
import threading
from dataclasses import dataclass, field
from io import BytesIO

from flask import Blueprint, Flask, abort, current_app, redirect, render_template, request, send_file, session
from flask.typing import ResponseReturnValue as Page
from werkzeug.exceptions import HTTPException

from orchestrator.demo.catalogue import INVOICES, LARGEST_ORDER, PARTS, WAREHOUSES, Order, euros, find_parts

INVOICES_PER_PAGE = 8
FIRST_ORDER_NUMBER = 20481

pages = Blueprint("pages", __name__)


@dataclass
class Account:
    """The portal's one customer."""

    username: str
    password: str = field(repr=False)
    orders: list[Order] = field(default_factory=list)
    _ordering: threading.Lock = field(default_factory=threading.Lock, repr=False)

    def place_order(self, part: str, quantity: int, warehouse: str, requisition: str) -> Order:
        with self._ordering:
            number = f"SO-{FIRST_ORDER_NUMBER + len(self.orders)}"
            self.orders.append(Order(number, part, quantity, warehouse, requisition))
            return self.orders[-1]


def portal_app(account: Account, maker_origin: str) -> Flask:
    app = Flask(__name__)
    app.config.update(ACCOUNT=account, SECRET_KEY=secrets.token_hex(), SEND_FILE_MAX_AGE_DEFAULT=3600)
    app.jinja_env.globals.update(maker_origin=maker_origin, warehouses=WAREHOUSES, largest=LARGEST_ORDER)
    app.add_template_filter(euros)
    app.register_blueprint(pages)
    return app


def _account() -> Account:
    account: Account = current_app.config["ACCOUNT"]
    return account


def _was_sent(name: str, expected: str) -> bool:
    return secrets.compare_digest(request.form.get(name, "").encode(), expected.encode())


@pages.before_request
def guard() -> Page | None:
    token = session.setdefault("csrf_token", secrets.token_urlsafe())
    if request.method == "POST" and not _was_sent("csrf_token", token):
        abort(403, "This form has expired. Go back, reload the page and try again.")
    if "username" not in session and request.endpoint != "pages.sign_in":
        return redirect("/login", 303)
    return None


@pages.app_errorhandler(HTTPException)
def explain(error: HTTPException) -> Page:
    return render_template("error.html", error=error), error.code or 500


@pages.route("/login", methods=["GET", "POST"])
def sign_in() -> Page:
    if request.method != "POST":
        return render_template("sign_in.html")
    if not (_was_sent("username", _account().username) and _was_sent("password", _account().password)):
        return render_template("sign_in.html", refused=True)
    session["username"] = _account().username
    return redirect("/parts", 303)


@pages.post("/logout")
def sign_out() -> Page:
    session.clear()
    return redirect("/login", 303)


@pages.get("/")
def home() -> Page:
    return redirect("/parts")


@pages.get("/parts")
def parts() -> Page:
    wanted = request.args.get("q", "")
    return render_template("parts.html", wanted=wanted, parts=find_parts(wanted))


@pages.get("/parts/<number>")
def part(number: str) -> Page:
    return render_template("part.html", part=PARTS.get(number) or abort(404, "We have no such part."))


@pages.post("/orders")
def place_order() -> Page:
    form = request.form
    quantity = form.get("quantity", 0, type=int)
    if form.get("part") not in PARTS:
        abort(422, "We have no such part.")
    if not 1 <= quantity <= LARGEST_ORDER:
        abort(422, f"The quantity must be a whole number from 1 to {LARGEST_ORDER:,}.")
    if form.get("warehouse") not in WAREHOUSES:
        abort(422, "Choose one of your warehouses.")
    placed = _account().place_order(form["part"], quantity, form["warehouse"], form.get("requisition", ""))
    return redirect(f"/orders/{placed.number}", 303)


@pages.get("/orders")
def orders() -> Page:
    return render_template("orders.html", orders=_account().orders[::-1])


@pages.get("/orders/<number>")
def order(number: str) -> Page:
    found = {order.number: order for order in _account().orders}.get(number)
    if found is None:
        abort(404, "You have no such order.")
    return render_template("order.html", order=found, part=PARTS[found.part])


@pages.get("/invoices")
def invoices() -> Page:
    page, last = request.args.get("page", 1, type=int), math.ceil(len(INVOICES) / INVOICES_PER_PAGE)
    if not 1 <= page <= last:
        abort(404, f"Your invoices are on pages 1 to {last}.")
    shown = list(INVOICES.values())[(page - 1) * INVOICES_PER_PAGE : page * INVOICES_PER_PAGE]
    return render_template("invoices.html", invoices=shown, page=page, last=last)


@pages.get("/invoices/<number>.pdf")
def invoice_pdf(number: str) -> Page:
    from orchestrator.demo.pdf import text_pdf  # pypdf is slow to import, and most runs never need it.

    invoice = INVOICES.get(number) or abort(404, "You have no such invoice.")
    lines = ["Norvik Supply", f"Date: {invoice.issued}", f"Amount: {euros(invoice.amount)}"]
    pdf = BytesIO(text_pdf(f"Invoice {number}", lines))
    return send_file(pdf, as_attachment=True, download_name=f"{number}.pdf", max_age=0)
