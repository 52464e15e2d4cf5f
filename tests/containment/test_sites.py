"""Access levels, WebSockets and TLS, as the far end sees them."""

import asyncio
import threading

import pytest

from orchestrator import ActionError, open_session
from orchestrator.audit import read_audit_log
from tests.support.commands import eventually
from tests.support.web import Reply, Website


async def test_a_site_is_verified_against_the_private_authority(authority, settings, make_job):
    with (
        Website("good.test", authority.server("good.test")) as good,
        Website("old.test", authority.server("old.test", expired=True)) as expired,
        Website("self.test", authority.server("self.test", self_signed=True)) as self_signed,
        Website("named.test", authority.server("other.test")) as wrong_name,
    ):
        bad = [expired, self_signed, wrong_name]
        good.page("/", "<h1>Verified</h1>")
        job = make_job({"sites": {site.origin: "read" for site in [good, *bad]}, "start": good.url()})
        async with open_session(job, settings=settings) as session:
            assert await session.driver.has_text("Verified")
            for site in bad:
                with pytest.raises(ActionError, match="certificate is bad"):
                    await session.driver.navigate(site.url())
        assert [(bool(site.connections), site.requests) for site in bad] == [(True, [])] * 3

        good.requests.clear()
        with pytest.raises(ActionError, match="CORDON_CA_FILE"):
            async with open_session(job, settings=settings.model_copy(update={"ca_file": None})):
                pass
        assert good.requests == []


async def test_an_assets_site_serves_no_page_and_takes_no_data(authority, site, settings, make_job):
    with Website("cdn.test", authority.server("cdn.test")) as cdn:
        code = f'document.write("Loaded"); fetch("{cdn.url("/data")}")'
        cdn.page("/app.js", Reply(200, {"Content-Type": "text/javascript"}, code))
        site.page(
            "/",
            f'<body><script src="{cdn.url("/app.js")}"></script><iframe src="{cdn.url("/page")}"></iframe>',
        )
        job = make_job({"sites": {site.origin: "read", cdn.origin: "assets"}})
        async with open_session(job, settings=settings) as session:
            assert await session.driver.has_text("Loaded")
            await asyncio.to_thread(eventually, lambda: len(session.traffic.notices.blocked) == 2)
    assert [request.path for request in cdn.requests] == ["/app.js"]


async def test_only_a_listed_websocket_opens(site, settings, make_job):
    script = """<body><script>for (const url of %r) {
      const socket = new WebSocket(url);
      socket.onopen = () => socket.send(url);
      socket.onmessage = () => document.body.append("echoed ");
      socket.onerror = () => document.body.append("refused ");
    }</script>"""
    live, other = site.echo("/live"), site.echo("/other")
    site.page("/", script % [live, other])
    job = make_job({"sites": {site.origin: {"access": "read", "websockets": ["/live"]}}})
    async with open_session(job, settings=settings) as session:
        assert await session.driver.has_text("echoed", wait=True)
        assert await session.driver.has_text("refused", wait=True)
    assert site.messages == [live]
    assert "/other" not in [request.path for request in site.requests]


async def test_events_arrive_while_their_response_is_still_open(site, settings, make_job):
    seen = threading.Event()

    def events():
        yield "data: first event\n\n"
        seen.wait(60)

    site.route("GET /events")(lambda _: Reply(200, {"Content-Type": "text/event-stream"}, events()))
    site.page(
        "/",
        '<body><script>new EventSource("/events").onmessage = (e) => document.body.append(e.data)</script>',
    )
    async with open_session(make_job({"sites": {site.origin: "read"}}), settings=settings) as session:
        assert await session.driver.has_text("first event", wait=True)
        seen.set()


async def test_a_request_is_on_the_record_before_the_site_has_it(site, settings, make_job):
    recorded_on_arrival = []

    @site.route("GET /report")
    def report(_):
        recorded_on_arrival.extend(read_audit_log(session.run_dir))
        return "<script>console.log('shown with Bearer abcdef0123456789abcdef')</script>"

    async with open_session(make_job({"sites": {site.origin: "read"}}), settings=settings) as session:
        await session.driver.navigate(site.url("/report?month=5&token=hunter2hunter2"))

    request = [event for event in recorded_on_arrival if event["event"] == "request"][-1]
    assert {"time", "run_id", "seq", "request_id", "reason"} <= request.keys()
    assert (request["method"], request["decision"]) == ("GET", "allowed")
    assert "/report?month=5" in request["url"]
    events = list(read_audit_log(session.run_dir))
    assert {"run_started", "response", "navigation", "console", "run_ended"} <= {
        event["event"] for event in events
    }
    assert "hunter2" not in str(events)
    assert "abcdef0123456789" not in str(events)
