"""`cordon mcp` beside Playwright's MCP server, each over standard input and output with the same client."""

from statistics import geometric_mean

from benchmarks import paged_table
from benchmarks.bench import Bench, Samples, check, milliseconds
from benchmarks.contenders import Contender, CordonMcp, PlaywrightMcp
from benchmarks.losses import lost_rows
from benchmarks.report import Table, comparison
from benchmarks.startup import HEADING, PAGE
from tests.support.web import Website

SERVERS = (CordonMcp, PlaywrightMcp)
STARTS = LISTED, FIRST_READ = "Start to the list of tools", "Start to first read"
ACTIONS = NAVIGATE, READ, FIND, FILL, CLICK = "navigate", "read", "find", "form input", "click that navigates"
ROWS = [(row["id"], row["name"], row["due"]) for row in paged_table.rows(100)]
LIST = "<!doctype html><form action=/><input name=part aria-label=Part><button>Search</button></form><table>"


async def run(bench: Bench) -> list[Table]:
    samples = Samples(bench.rounds)
    with bench.website() as site:
        site.page("/", PAGE)
        site.page("/list", LIST + "".join(f"<tr><td>{'<td>'.join(row)}" for row in ROWS))
        for kind in samples.turns(SERVERS):
            start = milliseconds()
            async with kind(bench, sites={site.origin: "read"}) as server:
                samples.add(milliseconds() - start, LISTED, kind.name)
                await server.navigate(site.url())
                check(HEADING in await server.read(), f"{kind.name} did not read the page.")
                samples.add(milliseconds() - start, FIRST_READ, kind.name)
                await _search(server, site, samples)
    names = [kind.name for kind in SERVERS]
    starts, times = (
        {figure: [samples.median(figure, name) for name in names] for figure in figures}
        for figures in (STARTS, ACTIONS)
    )
    times["**Geometric mean**"] = [geometric_mean(each) for each in zip(*times.values(), strict=True)]
    return [comparison("A new server, ms", names, starts), comparison("A call, ms", names, times)]


async def _search(server: Contender, site: Website, samples: Samples) -> None:
    with samples.timing(NAVIGATE, server.name):
        await server.navigate(site.url("/list"))
    with samples.timing(READ, server.name):
        reading = await server.read()
    check(not lost_rows(ROWS, reading), f"{server.name} lost rows.")
    with samples.timing(FIND, server.name):
        found = await server.find("Part 42")
    check("Part 42" in found, f"{server.name} did not find the row.")
    field, button = server.ref(reading, "textbox", "Part"), server.ref(reading, "button", "Search")
    with samples.timing(FILL, server.name):
        await server.fill(field, "X-42")
    site.requests.clear()
    with samples.timing(CLICK, server.name):
        await server.click(button)
    check(HEADING in await server.read(), f"{server.name} did not leave the page.")
    check(site.requests[0].args.get("part") == "X-42", f"{server.name} did not send the form.")
