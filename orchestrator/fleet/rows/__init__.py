"""The rows of a batch, from CSV, TSV, xlsx or JSON Lines."""

from orchestrator.fleet.rows.files import read_rows
from orchestrator.fleet.rows.table import Row

__all__ = ["Row", "read_rows"]
