"""The conditions that figures were taken under."""

import os
import platform
import subprocess
from datetime import date
from importlib.metadata import version

import psutil

from benchmarks.bench import Bench
from benchmarks.contenders import chromium
from orchestrator.sandbox import engine

_LIBRARIES = ("cordon-browser", "playwright", "mitmproxy", "anthropic", "mcp", "stagehand-claude-sdk")


def describe(bench: Bench) -> str:
    cores, memory = len(os.sched_getaffinity(0)), psutil.virtual_memory().total / 1e9
    shell = subprocess.run([chromium.SHELL, "--version"], capture_output=True, text=True, check=True)
    versions = [
        f"Python {platform.python_version()}",
        f"Docker {engine.connect().version()['Version']}",
        f"the host's Chromium {shell.stdout.split()[-1]}",
        *(f"{name} {version(name)}" for name in _LIBRARIES),
    ]
    return (
        f"{date.today()}, `--rounds {bench.rounds}`, on {cores} cores ({platform.machine()}) and "
        f"{memory:.0f} GB, at a load of {os.getloadavg()[0]:.1f} beforehand.\n{', '.join(versions)}."
    )
