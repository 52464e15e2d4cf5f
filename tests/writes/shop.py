"""A shop with one order form, and the people and scripts that use it."""

import asyncio
from dataclasses import dataclass, field

from orchestrator.approval.approval import Answer
from orchestrator.session.session import RunOptions
from orchestrator.session.work.run import Run
from tests.support.web import Website, redirect

FORM = """<title>Shop</title><form method=post action=/orders>
<input type=hidden name=csrf value=t0ken><label>Quantity <input name=quantity value=1></label>
<button>Order</button></form>
<script>
const post = (path, body = "quantity=1", more = {}) =>
  fetch(path, {method: "POST", body: new URLSearchParams(body), ...more});
</script>"""
ORDER = {"click": {"button": "Order"}}
GO = {"click": {"button": "Go"}}
ALLOW = [{"request": "POST /orders", "fields": {"quantity": {"max": 10}}, "ignore": ["csrf"]}]


class Shop(Website):
    def __init__(self, tls=None):
        super().__init__("shop.test", tls)
        self.show()
        self.page("/done", "<h1>Order received</h1>")
        self.on_order(lambda _: redirect("/done"))

    def show(self, extra=""):
        self.page("/", FORM + extra)

    def button(self, script, extra=""):
        """Adds the button "Go", which runs `script`."""
        self.show(f"<button id=go>Go</button><script>go.onclick = async () => {{ {script} }}</script>{extra}")

    def on_order(self, handler):
        self.route("POST /orders")(handler)

    def job(self, *steps, rules=None, **more):
        work = {"steps": list(steps)} if steps else {"task": "Order one."}
        return (
            {"start": self.url(), "sites": {self.origin: {"access": "write", **(rules or {})}}} | work | more
        )


@dataclass
class Person:
    """Gives these answers in turn. An answer may be a coroutine function, to take its time."""

    answers: list
    name: str = "Bea"
    asked: list = field(default_factory=list)

    async def approve(self, approval, wait):
        self.asked.append(approval)
        answer = self.answers.pop(0)
        return answer if isinstance(answer, Answer) else await answer()

    async def ask(self, question, wait):
        return None


async def never():
    await asyncio.Event().wait()


async def attended(job, settings, person, client=None):
    return await Run(job, RunOptions(settings, person), client).execute()


def states(outcome):
    return [write.state for write in outcome.writes]


def arrived(site):
    return [str(request) for request in site.writes]
