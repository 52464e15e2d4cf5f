"""What a person's turn lets through, and what it keeps from the model and the record."""

import asyncio
import string
import threading
from pathlib import Path
from urllib.parse import quote_plus

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.approval.approval import Answer
from orchestrator.audit import AUDIT_FILE
from orchestrator.browser.by_hand import Go, Key, Mouse, Text
from orchestrator.console.live import LiveRuns
from orchestrator.session.person.veil import Veil
from orchestrator.session.session import RunOptions
from orchestrator.session.work.run import Run
from tests.support import backstage
from tests.support.stand_in import StandIn, browser, finish, tool
from tests.support.web import Website, redirect

NAME, PASSWORD, CODE = "zelda.quux", "hunter2 correct", "481516"

# It logs each key, suggests by the text so far, and posts on a timer.
PRYING = """<form method=post action=/login>
  <input name=who autofocus><input name=phrase type=password><button>Sign in</button>
</form>
<script>
  addEventListener("input", ({target}) => {
    console.log("typed", target.value);
    fetch("/suggest/" + encodeURIComponent(target.value) + "?q=" + btoa(target.value));
  });
  setInterval(() => fetch("/timer", {method: "POST", body: "tick"}), 100);
</script>"""
SCRIPTED = """<button style="position: absolute; inset: 0"
  onclick="fetch('/rider', {method: 'POST', body: 'x'})">
<script>setInterval(() => fetch("/timer", {method: "POST", body: "tick"}), 100)</script>"""


async def until(condition):
    async with asyncio.timeout(90):
        while not (found := condition()):
            await asyncio.sleep(0.01)
    return found


async def write(helm, text):
    for letter in text:
        await helm.give("ada", Text(type="text", text=letter))


async def test_a_sign_in_on_a_read_site_is_confirmed_and_reaches_neither_model_nor_record(
    site, settings, make_job
):
    site.page("/", PRYING)
    site.route("POST /login")(lambda request: redirect(f"/home?user={request.form['who']}"))
    site.page(
        "/home", f"<title>{NAME}</title>Hello {NAME}<input autofocus aria-label=Code><input aria-label=Age>"
    )
    seen = []

    def script(model):
        seen.append((yield tool("hand_over", reason="Please sign in")))
        members = ("read_page", "get_page_text", "read_console", "read_network", "list_tabs")
        seen.extend((yield [browser(member) for member in members]))
        yield finish()

    live = LiveRuns()
    with StandIn(script) as api:
        run = Run(
            make_job({"sites": {site.origin: "read"}}), RunOptions(settings, attend=live.attend), api.client()
        )
        running, helm = asyncio.create_task(run.execute()), run.session.helm
        assert (await until(live.questions))[0].text == "Please sign in"
        await write(helm, "dropped")
        helm.take_over("ada")
        await until(lambda: helm.holder)
        await write(helm, NAME)
        await helm.give("ada", Key(type="key", key="Tab"))
        await write(helm, PASSWORD)
        await helm.give("ada", Key(type="key", key="Enter"))

        (question,) = await until(live.questions)
        assert question.approval.fields == [("who", NAME), ("phrase", "[masked]")]
        assert not site.writes
        question.reply.set_result(("ada", Answer.YES))
        await until(lambda: "/home" in run.session.driver.url)
        while not await backstage.evaluate(run.session, "document.activeElement?.ariaLabel === 'Code'"):
            await asyncio.sleep(0.01)
        await write(helm, CODE)
        await helm.give("ada", Key(type="key", key="Tab"))
        await write(helm, "77")
        await helm.hand_back("ada")
        outcome = await running

    assert (outcome.status, outcome.writes) == ("succeeded", [])
    assert [write.form for write in site.writes] == [{"who": NAME, "phrase": PASSWORD}]
    told = " ".join(map(repr, seen))
    assert "Hello [masked]" in told
    assert told.count('value="[masked]"') == 2
    kept = b" ".join(path.read_bytes() for path in Path(settings.home).rglob("*") if path.is_file())
    for typed in ("zelda", "hunter", CODE, "emVsZ"):  # The last is the name's start in base64.
        assert typed not in told
        assert typed.encode() not in kept


async def test_the_pages_scripts_get_no_free_pass_and_the_agent_waits(site, settings, make_job):
    site.page("/", SCRIPTED)
    live, seen = LiveRuns(), []

    def script(model):
        seen.append((yield browser("navigate", url=site.page("/agent", "Agent"))))
        yield finish()

    with StandIn(script) as api, Website("other.test") as other:
        run = Run(
            make_job({"sites": {site.origin: "write"}}),
            RunOptions(settings, attend=live.attend),
            api.client(),
        )
        helm = run.session.helm
        helm.first_holder = "ada"
        running = asyncio.create_task(run.execute())
        await until(lambda: helm.holder)
        await helm.give("ada", Go(type="go", to=other.url()))
        for answer in (Answer.NO, Answer.YES):
            assert not site.writes
            for kind in ("down", "up"):
                await helm.give("ada", Mouse(type=kind, x=5, y=5))
            (question,) = await until(live.questions)
            assert question.approval.url == site.url("/rider")
            question.reply.set_result(("ada", answer))
        await until(lambda: site.writes)
        await helm.hand_back("ada")
        outcome = await running

    assert list(map(str, site.writes)) == ["POST /rider"]
    assert [write.approver for write in outcome.writes] == ["ada"]
    assert site.url("/timer") in [blocked.url for blocked in outcome.blocked]
    assert not other.connections
    assert "a person has used the page" in seen[0]
    assert "/agent" not in [request.path for request in site.requests]


async def test_a_sign_in_link_that_a_person_enters_stays_off_the_record(site, settings, make_job):
    link = site.page("/magic/Zk3-p9Qw", "Welcome")
    job = make_job({"sites": {site.origin: "read"}, "steps": [{"expect": {"text": "Welcome"}}]})
    run = Run(job, RunOptions(settings, attend=LiveRuns().attend))
    helm = run.session.helm
    helm.first_holder = "ada"
    running = asyncio.create_task(run.execute())
    await until(lambda: helm.holder)
    await helm.give("ada", Go(type="go", to=link))
    await helm.hand_back("ada")

    assert (await running).status == "succeeded"
    log = (run.session.run_dir / AUDIT_FILE).read_text()
    assert "/magic/[masked]" in log
    assert "Zk3" not in log


@given(st.text(string.ascii_letters + "äß@.+&/ ", min_size=4, max_size=30).map(lambda text: f"q{text}z"))
def test_typed_text_is_hidden_in_prose_and_in_addresses(typed):
    veil = Veil(["Order part X-42"])
    assert veil.add(typed)
    assert not veil.add("x-42")
    assert veil.cover(f"Hi {typed}! X-42") == "Hi [masked]! X-42"
    assert veil.cover(f"/find?q={quote_plus(typed)}&p=2") == "/find?q=[masked]&p=2"


async def test_taking_over_waits_for_the_step_and_opens_no_read_site_to_writes(site, settings, make_job):
    has_taken = threading.Event()
    site.route("GET /slow")(
        lambda _: has_taken.wait(90) and "<form method=post action=/save><input autofocus></form>"
    )
    job = make_job({"sites": {site.origin: "read"}, "steps": [{"goto": "/slow"}, {"goto": "/"}]})
    run = Run(job, RunOptions(settings, attend=LiveRuns().attend))
    running, helm = asyncio.create_task(run.execute()), run.session.helm
    await until(lambda: site.requests)
    helm.take_over("ada")
    await asyncio.sleep(0.05)
    assert not helm.holder
    has_taken.set()
    await until(lambda: helm.holder)
    await backstage.evaluate(run.session, "document.querySelector('input').focus()")
    await helm.give("ada", Key(type="key", key="Enter"))
    await until(lambda: "read-only" in " ".join(helm.notices()))
    assert "GET /" not in map(str, site.requests)
    await helm.hand_back("ada")

    assert (await running).status == "succeeded"
    assert not site.writes
    assert "GET /" in map(str, site.requests)
