"""The browser speaks HTTP/2 to the gate, and the site speaks HTTP/1.1."""

import pytest

from orchestrator import open_session
from proxy_addons.engine.pool import MAX_CONNECTIONS
from tests.support.web import Reply, Website

FETCHES = """<body><script>
const one = async (n) => {
  const stop = new AbortController();
  if (n % 7 === 0) setTimeout(() => stop.abort(), n % 5);
  const text = await fetch(`/file?${n}`, {signal: stop.signal}).then((reply) => reply.text(), () => null);
  return text === `file ${n}` || stop.signal.aborted;
};
Promise.all(Array.from({length: 100}, (_, n) => one(n).catch(() => n % 7 === 0))).then(
  (fine) => document.body.append(`${fine.filter(Boolean).length} right`));
</script>"""


@pytest.mark.parametrize("closes", [False, True])
async def test_each_request_gets_its_own_answer(authority, settings, make_job, closes):
    with Website("portal.test", authority.server("portal.test")) as site:
        headers = {"Connection": "close"} if closes else {}
        site.route("GET /file")(lambda request: Reply(200, headers, f"file {request.query}"))
        site.page("/", FETCHES)
        async with open_session(make_job({"sites": {site.origin: "read"}}), settings=settings) as session:
            assert await session.driver.has_text("100 right", wait=True)
    cancelled = 15  # Each may cost a connection.
    assert (site.connections <= MAX_CONNECTIONS + cancelled) is not closes
