"""What a standing approval adds to a POST, the ledger and the record included."""

from benchmarks.bench import Bench, Samples, check
from benchmarks.contenders import Cordon
from benchmarks.report import Cell, Table, targets

POSTS_A_ROUND = 10
MOST_ADDED = 20  # ms
PATHS = APPROVED, READ = "/orders", "/quotes"

# Each POST differs from the last, since an identical repeat would need a person.
PAGE = """<!doctype html>
<script>
let count = 0;
async function post(path) {
  const body = new URLSearchParams({part: "X-42", quantity: 50, count: ++count});
  const start = performance.now();
  const answer = await (await fetch(path, {method: "POST", body})).text();
  return [answer, performance.now() - start];
}
</script>
""" + "".join(f"<button onclick=\"window.last = post('{path}')\">{path}</button>" for path in PATHS)


async def run(bench: Bench) -> list[Table]:
    samples, each_way = Samples(bench.rounds), (bench.rounds + 1) * POSTS_A_ROUND
    match = {"fields": {"part": "X-42", "quantity": "50"}, "ignore": ["count"]}
    rules = {
        "access": "write",
        "allow": [{"request": f"POST {APPROVED}", **match, "times": each_way}],
        "reads": [{"request": f"POST {READ}", **match}],
    }
    with bench.website() as site:
        site.page("/", PAGE)
        site.route("POST /*")(lambda request: request.path)
        async with Cordon(bench, sites={site.origin: rules}) as cordon:
            await cordon.navigate(site.url())
            reading = await cordon.read()
            for path in samples.turns(PATHS * POSTS_A_ROUND):
                with samples.timing("click", path):
                    await cordon.click(cordon.ref(reading, "button", path))
                answer, waited = await cordon.evaluate("window.last")
                check(answer == path, f"The page's POST to {path} was answered with {answer!r}.")
                samples.add(waited, "fetch", path)
        check(len(site.writes) == 2 * each_way, f"The site got {len(site.writes)} of {2 * each_way} POSTs.")
    outcome = cordon.session.outcome
    check(outcome and len(outcome.writes) == each_way, "The run's writes are not the approved POSTs.")
    times = {figure: [samples.median(figure, path) for path in PATHS] for figure in ("fetch", "click")}
    added = {figure: approved - read for figure, (approved, read) in times.items()}
    rows: list[tuple[Cell, ...]] = [
        ("As the page's `fetch` sees it", *times["fetch"], added["fetch"]),
        ("The whole click", *times["click"], added["click"]),
    ]
    return [
        targets(("Milliseconds that a standing approval adds", max(added.values()), MOST_ADDED)),
        Table(("One POST, ms", "Under `allow`", "Under `reads`", "Added"), rows),
    ]
