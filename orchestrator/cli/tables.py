"""Rows in columns. Every cell is shown as text: neither the terminal nor rich obeys anything in it."""

from collections.abc import Iterable, Sequence

from orchestrator.text import printable

type Cell = str | tuple[str, str]  # the text, or the text and its style

STATUS_COLOURS = {"succeeded": "green", "failed": "red", "needs_human": "yellow", "uncertain": "bold yellow"}

_UNWRAPPED_WIDTH = 100_000


def print_table(rows: Iterable[Sequence[Cell]], headings: Sequence[str] = ()) -> None:
    """The first column, which users copy, is never broken. In a pipe, no line is."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(heading, overflow="fold") for heading in headings or ("", "")]
    columns[0].no_wrap = True
    table = Table(*columns, box=None, pad_edge=False, show_header=bool(headings), header_style="dim")
    for row in rows:
        styled = ((cell, "") if isinstance(cell, str) else cell for cell in row)
        table.add_row(*(Text(printable(text), style) for text, style in styled))
    console = Console()
    if not console.is_terminal:
        console.width = _UNWRAPPED_WIDTH
    console.print(table)
