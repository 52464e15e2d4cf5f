"""python -m benchmarks [NAME...] [--rounds N] [--write]"""

import asyncio
import os
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import click

from benchmarks import NAMES, machine, report
from benchmarks.bench import Bench, CheckFailed
from benchmarks.contenders import chromium
from orchestrator import CordonError
from orchestrator.sandbox import engine, image
from tests.support.apps import Unavailable, ensure_packages

MANUAL = Path(__file__).parents[1] / "docs" / "benchmarks.md"


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--rounds", default=5, type=click.IntRange(1), show_default=True, help="After one to warm up.")
@click.option("--write", is_flag=True, help="Replace these benchmarks' figures in docs/benchmarks.md.")
def main(names: tuple[str, ...], rounds: int, write: bool) -> None:
    """Run Cordon and its peers side by side, and print the figures as Markdown."""
    if os.geteuid():
        raise click.ClickException("Run this as root: nobody else may read the memory of a container.")
    try:
        ensure_packages(*chromium.PACKAGES)
        with tempfile.TemporaryDirectory(prefix="cordon-bench-") as folder:
            asyncio.run(_run(Bench(Path(folder), rounds), names or NAMES, write))
    except (CheckFailed, CordonError, Unavailable) as error:
        raise click.ClickException(str(error)) from None


async def _run(bench: Bench, names: tuple[str, ...], write: bool) -> None:
    image.ensure_image(engine.connect(), bench.settings, lambda line: print(line, file=sys.stderr))
    sections = []
    try:
        for name in names:
            conditions, start = machine.describe(bench), time.monotonic()
            print(f"Running {name}...", end=" ", file=sys.stderr, flush=True)
            tables = await import_module(f"benchmarks.{name}").run(bench)
            print(f"{time.monotonic() - start:.0f} s", file=sys.stderr)
            sections.append(report.section(name, tables, conditions))
            if write:
                MANUAL.write_text(report.with_section(MANUAL.read_text("utf-8"), sections[-1]), "utf-8")
    finally:  # A failed check does not cost the figures before it.
        print(report.figures(sections))


if __name__ == "__main__":
    main()
