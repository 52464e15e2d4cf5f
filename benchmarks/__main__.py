"""python -m benchmarks [NAME...] [--rounds N] [--write]"""

import asyncio
import os
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import click

from benchmarks import LONG, NAMES, QUICK, machine, report
from benchmarks.bench import Bench, CheckFailed, check
from benchmarks.contenders import chromium
from orchestrator import CordonError
from orchestrator.sandbox import engine, image
from tests.support.apps import Unavailable, ensure_packages

MANUAL = Path(__file__).parents[1] / "docs" / "benchmarks.md"


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--rounds", default=5, type=click.IntRange(1), show_default=True, help="After one to warm up.")
@click.option("--quick", is_flag=True, help=f"With no name, leave out {', '.join(LONG)}.")
@click.option("--write", is_flag=True, help="Replace these benchmarks' figures in docs/benchmarks.md.")
def main(names: tuple[str, ...], rounds: int, quick: bool, write: bool) -> None:
    """Run Cordon and its peers side by side, and print the figures as Markdown."""
    if os.geteuid():
        raise click.ClickException("Run this as root: nobody else may read the memory of a container.")
    try:
        ensure_packages(*chromium.PACKAGES)
        with tempfile.TemporaryDirectory(prefix="cordon-bench-") as folder:
            asyncio.run(_run(Bench(Path(folder), rounds), names or (QUICK if quick else NAMES), write))
    except (CheckFailed, CordonError, Unavailable) as error:
        raise click.ClickException(str(error)) from None


async def _run(bench: Bench, names: tuple[str, ...], write: bool) -> None:
    image.ensure_image(engine.connect(), bench.settings, lambda line: print(line, file=sys.stderr))
    sections, failures = [], []
    try:
        for name in names:
            try:
                sections.append(await _section(bench, name))
            except CheckFailed as failure:  # It does not cost the other benchmarks their figures.
                failures.append(f"{name}: {failure}")
                continue
            if write:
                MANUAL.write_text(report.with_section(MANUAL.read_text("utf-8"), sections[-1]), "utf-8")
    finally:
        print(report.figures(sections))
    check(not failures, "\n".join(failures))


async def _section(bench: Bench, name: str) -> str:
    conditions, start = machine.describe(bench), time.monotonic()
    print(f"Running {name}...", file=sys.stderr)
    tables = await import_module(f"benchmarks.{name}").run(bench)
    print(f"{name} took {time.monotonic() - start:.0f} s.", file=sys.stderr)
    return report.section(name, tables, conditions)


if __name__ == "__main__":
    main()
