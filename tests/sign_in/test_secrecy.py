"""Where a password must never be, even when the site sends it back."""

import contextlib
import gzip
import html
import json
import select
import socket
import threading
from pathlib import Path
from urllib.parse import quote

import pytest

from orchestrator import open_session
from orchestrator.audit import read_audit_log
from orchestrator.errors import ActionError
from orchestrator.sandbox import sandbox
from tests.support.login import HOME, PASSWORD, USER, form
from tests.support.stand_in import browser, finish, tool
from tests.support.web import Reply, redirect

# Every spelling that these tests echo leaves this much of the password as it is. So the search owes
# nothing to the masker that it checks.
TELLTALE = PASSWORD[:5].encode()
assert TELLTALE.isalnum()


@pytest.fixture
def sent_to_container(monkeypatch):
    """Every byte that goes down the wire. The sites speak plain HTTP, so their pages can be read in it."""
    seen, attach = bytearray(), sandbox.attach

    def pump(engine, gate):
        with contextlib.suppress(OSError), engine, gate:
            while True:
                for source in select.select([engine, gate], [], [])[0]:
                    if not (data := source.recv(2**16)):
                        return
                    if source is gate:
                        seen.extend(data)
                    (gate if source is engine else engine).sendall(data)

    def tee(api, container):
        ours, theirs = socket.socketpair()
        threading.Thread(target=pump, args=(attach(api, container), ours), daemon=True).start()
        return theirs

    monkeypatch.setattr(sandbox, "attach", tee)
    return seen


@pytest.fixture
def echoes(portal):
    """Pages that send the password back. Gives their paths."""
    socket_url = portal.echo("/live")
    pages = {
        "/text": f"<p>Yours is {html.escape(PASSWORD)}.",
        "/attribute": f'<input aria-label=Old value="{html.escape(PASSWORD)}">',
        "/title": f"<title>{html.escape(PASSWORD)}</title>Hello",
        "/script": f"<script>console.log({json.dumps(PASSWORD)})</script>Logged",
        "/json": Reply(200, {"Content-Type": "application/json"}, json.dumps({"yours": PASSWORD})),
        "/header": Reply(200, {"X-Echo": PASSWORD, "Set-Cookie": f"echo={quote(PASSWORD)}"}, "Hello"),
        "/redirect": redirect(f"/text?yours={quote(PASSWORD)}"),
        "/gzip": Reply(200, {"Content-Encoding": "gzip"}, gzip.compress(html.escape(PASSWORD).encode())),
        "/chunks": Reply(body=["Yours is ", *html.escape(PASSWORD)]),
        "/malformed": Reply(200, {"Content-Length": PASSWORD}),
        "/socket": f"""<script>const live = new WebSocket("{socket_url}");
            live.onopen = () => live.send(String.fromCodePoint(...{list(map(ord, PASSWORD))}));
            live.onmessage = ({{data}}) => document.body.append("Heard " + data)</script><p>Listening""",
    }
    for path, page in pages.items():
        portal.page(path, page)
    return list(pages)


def descendants_command_lines_and_environments(pid="self"):
    with contextlib.suppress(OSError):
        yield Path(f"/proc/{pid}/cmdline").read_bytes() + Path(f"/proc/{pid}/environ").read_bytes()
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from descendants_command_lines_and_environments(child)


def files_with(needle, folder):
    return [path for path in folder.rglob("*") if path.is_file() and needle in path.read_bytes()]


async def test_an_echoed_password_is_nowhere(
    portal, echoes, run_model, settings, sent_to_container, capfd, caplog
):
    processes, seen = [], {}

    def script(model):
        yield tool("sign_in", credential="shop")
        for path in echoes:
            arrival = yield browser("navigate", url=portal.url(path))
            seen[path] = arrival.text + (yield browser("read_page")).text
        while "Heard [masked]" not in (yield browser("get_page_text")):
            pass
        processes.extend(descendants_command_lines_and_environments())
        yield finish()

    outcome, requests = await run_model(
        script, sites={portal.origin: {"access": "read", "websockets": ["/live"]}}
    )
    assert outcome.reason is None and portal.passwords_tried == [PASSWORD]
    assert "invalid content-length header" in seen["/malformed"]
    assert "It is masked" in seen["/text"]
    for path in "/text", "/attribute", "/json", "/gzip", "/chunks":
        assert "[masked]" in seen[path]
    assert b"Yours is [masked]" in sent_to_container and TELLTALE not in sent_to_container
    assert TELLTALE not in f"{requests} {outcome} {capfd.readouterr()} {caplog.text}".encode()
    assert not any(TELLTALE in process for process in processes)
    assert files_with(TELLTALE, settings.home) == []


async def test_in_typed_mode_the_search_finds_it_on_the_wire_and_only_there(
    store, run_model, settings, sent_to_container
):
    def script(model):
        assert not (yield tool("sign_in", credential="shop")).is_error
        yield finish()

    store(mode="typed")
    _, requests = await run_model(script)
    assert TELLTALE in sent_to_container
    assert TELLTALE not in str(requests).encode() and files_with(TELLTALE, settings.home) == []


async def test_a_placeholder_pasted_into_a_wiki_page_is_not_sent(dokuwiki, store, job, settings, monkeypatch):
    async def approve(_):
        return True

    async def save(text):
        await session.driver.navigate(dokuwiki.page_url("pasted") + "&do=edit")
        script = (
            "(tools) => ['#wiki__text', '#edbtn__save'].map((css) => tools.ref(document.querySelector(css)))"
        )
        [(editor, button)] = await session.driver.run_in_frames(script)
        await session.driver.fill(editor, text)
        await session.driver.click(button)

    placeholder = "Cx7KnownToTheTest"
    monkeypatch.setattr("orchestrator.session.signing_in.sign_in._placeholder", lambda _: placeholder)
    store(url=dokuwiki.login_url, password=dokuwiki.password)
    wiki = job(start=dokuwiki.login_url, sites={dokuwiki.origin: "write"})
    async with open_session(wiki, settings=settings, confirm=approve) as session:
        await session.sign_in("shop")
        with pytest.raises(ActionError, match="placeholder"):
            await save(placeholder)
        assert dokuwiki.page("pasted") is None
        await save("Harmless")
    assert dokuwiki.page("pasted") == "Harmless"


@pytest.mark.parametrize("password", [PASSWORD, "admin"])
async def test_what_was_masked_is_neither_downloaded_nor_captured(portal, store, run_steps, password):
    store(password=password)
    field = f'<input aria-label=Old value="{html.escape(password)}">'
    links = (f"<a href=/{name.lower()}.txt>{name}</a> " for name in ("Clean", "Secret", "Broken"))
    portal.page("/", "".join(links) + field)
    attachment = {"Content-Type": "text/plain", "Content-Disposition": "attachment"}
    portal.page("/clean.txt", Reply(200, attachment | {"Content-Encoding": "gzip"}, gzip.compress(b"Clean")))
    portal.page("/secret.txt", Reply(200, attachment, "Old: " + field))
    cut_short = [gzip.compress(b"Half")[:-8], b"is missing"]
    portal.page("/broken.txt", Reply(200, attachment | {"Content-Encoding": "gzip"}, cut_short))
    steps = [
        {"download": {"link": "Broken"}, "optional": True},
        {"download": {"link": "Clean"}},
        {"download": {"link": "Secret"}, "optional": True},
        {"read": {"textbox": "Old"}, "as": "old"},
    ]
    outcome = await run_steps(steps, downloads={"types": ["txt"]})
    assert [download.path.read_bytes() for download in outcome.downloads] == [b"Clean"]
    assert "holds a secret" in (outcome.run_dir / "audit.jsonl").read_text()
    assert outcome.status == "failed" and "masked" in outcome.reason


async def test_the_record_of_a_sign_in_hides_tokens_and_keeps_the_rest(portal, run_steps):
    portal.login_page = form(action="/login?csrf_token=t0k3n&lang=de")
    portal.page("/home", HOME)
    portal.accept = lambda: portal.open_session("/home?sid=s3ss10n&part_code=X-42")
    outcome = await run_steps()
    events = list(read_audit_log(outcome.run_dir))
    requests = [
        (event["method"], event["url"], event["reason"]) for event in events if event["event"] == "request"
    ]
    assert ("POST", portal.url("/login?csrf_token=[masked]&lang=de"), "part of signing in") in requests
    assert portal.url("/home?sid=[masked]&part_code=X-42") in [url for _, url, _ in requests]
    [sign_in] = (event for event in events if event["event"] == "sign_in")
    assert sign_in.items() >= {"name": "shop", "username": USER, "origin": portal.origin, "tries": 1}.items()
