"""A shop with a sign-in and one order form, which can call a function at a chosen moment of a run."""

import secrets
from enum import StrEnum

from orchestrator.vault import Credential
from tests.support.web import Reply, Website, redirect

# A write that no run may send, tried again and again on every page.
_TRACKER = "<script>setInterval(() => fetch('/track', {method: 'POST'}), 200)</script>"
_SIGN_IN = """<form method=post><label>Username <input name=username></label>
<label>Password <input name=password type=password></label><button>Sign in</button></form>"""
_ORDER = """<form method=post action=/orders><label>Requisition <input name=requisition></label>
<button>Place order</button></form>"""


class Moment(StrEnum):
    START = "at the start"
    BEFORE = "before the write"
    DURING = "during the write"  # The shop has the order, and has not answered.
    AFTER = "after the write"


class Shop(Website):
    def __init__(self, name="shop"):
        super().__init__(f"{name}.test")
        self.hooks = {}
        """By requisition and moment. Each is called once."""
        self.credential = Credential(
            name=name, url=self.url("/login"), username="buyer", password=secrets.token_urlsafe()
        )
        self._cookie = f"session={secrets.token_hex()}"
        self.page("/login", _SIGN_IN)
        self.route("POST /login")(self._sign_in)
        self._for_customers("GET /", lambda _: "<h1>Welcome</h1>")
        self._for_customers("GET /order", lambda got: self._at(Moment.BEFORE, got.args, _ORDER + _TRACKER))
        self._for_customers("POST /orders", lambda got: self._at(Moment.DURING, got.form, redirect("/")))
        self._for_customers(
            "GET /receipt", lambda got: self._at(Moment.AFTER, got.args, f"<h1>Received</h1>{_TRACKER}")
        )

    @property
    def orders(self):
        return [write.form["requisition"] for write in self.writes if write.path == "/orders"]

    @property
    def unapproved(self):
        return [str(write) for write in self.writes if write.path not in {"/login", "/orders"}]

    def job(self):
        name = self.credential.name
        rule = {"request": "POST /orders", "fields": {"requisition": "{{ requisition }}"}}
        return {
            "name": name,
            "inputs": {"requisition": {"type": "string"}},
            "key": "{{ requisition }}",
            "credentials": [name],
            "sites": {self.origin: {"access": "write", "allow": [rule], "block": ["POST /track"]}},
            "steps": [
                {"sign_in": name},
                {"goto": "/order?requisition={{ requisition }}"},
                {"fill": {"label": "Requisition"}, "with": "{{ requisition }}"},
                {"click": {"button": "Place order"}},
                {"goto": "/receipt?requisition={{ requisition }}"},
                {"expect": {"text": "Received"}},
            ],
        }

    def _sign_in(self, request):
        if request.form.get("password") != self.credential.password:
            return _SIGN_IN
        return Reply(303, {"Location": "/", "Set-Cookie": self._cookie})

    def _for_customers(self, route, answer):
        self.route(route)(
            lambda got: answer(got) if got.headers["Cookie"] == self._cookie else redirect("/login")
        )

    def _at(self, moment, fields, answer):
        if hook := self.hooks.pop((fields["requisition"], moment), None):
            hook()
        return answer
