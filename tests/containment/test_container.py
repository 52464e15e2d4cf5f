"""What a browser that had been taken over could do from inside its container."""

import asyncio
import json

import pytest

from orchestrator import open_session
from orchestrator.sandbox import container, engine
from tests.support.commands import inside
from tests.support.web import Website

THROUGH_THE_RELAY = """
import json, socket, ssl, sys
tunnel, name, request = json.loads(sys.argv[1])
connection = socket.create_connection(("127.0.0.1", 3128), timeout=30)
if tunnel:
    connection.sendall(f"CONNECT {tunnel} HTTP/1.1\\r\\nHost: {tunnel}\\r\\n\\r\\n".encode())
    connection.recv(999)
if name:
    connection = ssl._create_unverified_context().wrap_socket(connection, server_hostname=name)
connection.sendall(request.encode())
print(connection.recv(999)[9:12].decode())
"""


@pytest.fixture(scope="module")
def sites(authority):
    with (
        Website("portal.test", authority.server("portal.test")) as listed,
        Website("outside.test") as outside,
    ):
        listed.page("/*", "<h1>Portal</h1>")
        yield listed, outside


@pytest.fixture(scope="module")
async def session(sites, make_job, make_settings):
    async with open_session(
        make_job({"sites": {sites[0].origin: "read"}}), settings=make_settings()
    ) as opened:
        yield opened


async def run_inside(session, *command):
    return (await asyncio.to_thread(inside, session, *command)).strip()


async def status_of(session, request, tunnel=None, name=None):
    return await run_inside(session, "python3", "-c", THROUGH_THE_RELAY, json.dumps([tunnel, name, request]))


def get(target, *hosts):
    return f"GET {target} HTTP/1.1\r\n" + "".join(f"Host: {host}\r\n" for host in hosts) + "\r\n"


async def test_it_has_no_network_no_host_folder_and_no_privilege(session):
    details = engine.connect().inspect_container(container.name_of(session.run_id))
    assert not details["HostConfig"]["PortBindings"]
    assert [(mount["Type"], mount["RW"]) for mount in details["Mounts"]] in ([], [("volume", False)])
    assert await run_inside(session, "ls", "/sys/class/net") == "lo"
    assert await run_inside(session, "id", "-u") == "65532"
    assert "Read-only" in await run_inside(session, "touch", "/usr/lib/cordon/x")
    status = await run_inside(session, "cat", "/proc/self/status")
    for line in ("CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"):
        assert line in status
    assert "not permitted" in await run_inside(session, "unshare", "--user", "--mount", "true")
    assert await run_inside(session, "unshare", "--user", "true") == ""


async def test_pages_run_in_chromiums_own_sandbox(session):
    script = "for p in /proc/[0-9]*; do grep -qs 'type=rendere[r]' $p/cmdline && grep NSpid $p/status; done"
    renderers = (await run_inside(session, "sh", "-c", script)).splitlines()
    assert renderers
    assert all(len(line.split()) > 2 for line in renderers), "each is in a PID namespace of its own"


async def test_a_request_that_names_two_hosts_is_refused(session, sites):
    listed, outside = sites
    here, there = f"portal.test:{listed.port}", f"outside.test:{outside.port}"
    assert await status_of(session, get("/control", here), here, "portal.test") == "200"

    assert await status_of(session, get("/fronted", there), here, "portal.test") == "403"
    assert await status_of(session, get("/fronted", here, there), here, "portal.test") in {"400", "403"}
    assert await status_of(session, get("/fronted", here), here, "outside.test") == "403"
    assert await status_of(session, get(f"https://{there}/fronted", here), here, "portal.test") == "403"
    assert await status_of(session, get("/fronted", here), there, "portal.test") == "403"
    assert await status_of(session, get(f"http://{there}/fronted", here)) == "403"

    assert [request.path for request in listed.requests if request.path != "/"] == ["/control"]
    assert outside.connections == 0


async def test_a_tunnel_carries_nothing_but_http(session, sites):
    before = [site.connections for site in sites]
    for site in sites:
        assert await status_of(session, "\0raw bytes\r\n\r\n", f"{site.name}:{site.port}") == "400"
    assert [site.connections for site in sites] == before


@pytest.mark.parametrize("url", ["file:///etc/os-release", "javascript:document.title='ran'"])
async def test_the_gate_refuses_other_schemes_even_past_the_driver(session, url):
    with pytest.raises(Exception, match="Blocked by policy"):
        await session.driver.stage.tabs.active.session.send("Page.navigate", {"url": url})
    assert await session.driver.has_text("Portal")


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ("X: a", "200"),
        ("X: a\rX-HTTP-Method-Override: DELETE", "403"),
        ("X: a\r\n X-HTTP-Method-Override: DELETE", "403"),
        ("Upgrade: h2c", "403"),
    ],
)
async def test_a_header_that_a_site_may_read_otherwise_is_refused(session, sites, header, status):
    listed, before = sites[0], len(sites[0].requests)
    host = f"{listed.name}:{listed.port}"
    request = f"GET /odd HTTP/1.1\r\nHost: {host}\r\n{header}\r\n\r\n"
    assert await status_of(session, request, host, listed.name) == status
    assert len(listed.requests) - before == (status == "200")
