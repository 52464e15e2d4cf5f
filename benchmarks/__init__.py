"""Cordon and its peers, side by side. `docs/benchmarks.md` has the method.

A benchmark is a module with `async def run(bench: Bench) -> list[Table]`, named here.
"""

QUICK = ("startup", "commands", "mcp", "actions", "reading", "writes", "replay", "audit", "console")
LONG = ("batch", "faults", "soak")
NAMES = QUICK + LONG
