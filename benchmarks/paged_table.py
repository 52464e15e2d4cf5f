"""A long table of typed columns, 100 rows a page, and the job of steps that reads it."""

from pathlib import Path
from typing import Any

from benchmarks.bench import Bench
from tests.support.web import Website

ROWS_A_PAGE = 100


def rows(size: int) -> list[dict[str, Any]]:
    return [_row(n) for n in range(size)]


def serve(site: Website) -> None:
    """The table of each size is at `/rows/SIZE`."""

    def page(request: Any) -> str:
        size, start = int(request.path.removeprefix("/rows/")), int(request.args.get("offset", 0))
        end = min(start + ROWS_A_PAGE, size)
        cells = "".join(
            "<tr><td>{id}<td>{name}<td>{total:,.2f}<td>{due}".format(**_row(n)) for n in range(start, end)
        )
        more = f"<a href=?offset={end}>Next</a>" if end < size else ""
        return f"<!doctype html><table><tr><th>Id<th>Name<th>Total<th>Due{cells}</table>{more}"

    site.route("GET /rows/*")(page)


def job_file(bench: Bench, site: Website, size: int) -> Path:
    return bench.job_file(
        start=site.url(f"/rows/{size}"),
        sites={site.origin: "read"},
        limits={"pages": 200, "actions": 400},
        result=[{"id": "string", "name": "string", "total": "number", "due": "date"}],
        steps=[{"pages": {"link": "Next"}, "do": [{"table": {"table": "Id"}, "as": "result"}]}],
    )


def _row(n: int) -> dict[str, Any]:
    return {"id": f"{n:06}", "name": f"Part {n}", "total": n * 1.25, "due": f"2027-01-{n % 28 + 1:02}"}
