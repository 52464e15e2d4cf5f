"""One adapter for each contender. `async with` starts and stops one."""

from benchmarks.contenders.bare_shell import BareShell
from benchmarks.contenders.contender import Contender
from benchmarks.contenders.cordon import Cordon, CordonOnSpare
from benchmarks.contenders.cordon_mcp import CordonMcp
from benchmarks.contenders.playwright_mcp import PlaywrightMcp
from benchmarks.contenders.stagehand import Stagehand

CONTENDERS: tuple[type[Contender], ...] = (Cordon, Stagehand, PlaywrightMcp)

__all__ = [
    "CONTENDERS",
    "BareShell",
    "Contender",
    "Cordon",
    "CordonMcp",
    "CordonOnSpare",
    "PlaywrightMcp",
    "Stagehand",
]
