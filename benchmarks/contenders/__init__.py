"""One adapter for each contender. `async with` starts and stops one."""

from benchmarks.contenders.bare_shell import BareShell
from benchmarks.contenders.contender import Contender
from benchmarks.contenders.cordon import Cordon
from benchmarks.contenders.playwright_mcp import PlaywrightMcp
from benchmarks.contenders.stagehand import Stagehand

CONTENDERS: tuple[type[Contender], ...] = (Cordon, Stagehand, PlaywrightMcp)

__all__ = ["CONTENDERS", "BareShell", "Contender", "Cordon", "PlaywrightMcp", "Stagehand"]
