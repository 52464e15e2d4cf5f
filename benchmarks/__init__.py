"""Cordon and its peers, side by side. `docs/benchmarks.md` has the method.

A benchmark is a module with `async def run(bench: Bench) -> list[Table]`, named in `NAMES`.
"""

NAMES = (
    "startup",
    "commands",
    "mcp",
    "actions",
    "reading",
    "writes",
    "batch",
    "faults",
    "soak",
    "replay",
    "audit",
    "console",
)
