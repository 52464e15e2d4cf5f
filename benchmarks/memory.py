"""Memory in MB, as PSS: a page that several processes share is split between them."""

from collections.abc import Iterable
from contextlib import suppress

import psutil

MB = 1_000_000


def pss(processes: Iterable[psutil.Process]) -> float:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / MB


def family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def child_with(argument: str) -> psutil.Process:
    """The one process that this one started with `argument` on its command line."""
    [child] = (
        child
        for child in psutil.Process().children()
        if child.status() != psutil.STATUS_ZOMBIE and argument in child.cmdline()
    )
    return child
