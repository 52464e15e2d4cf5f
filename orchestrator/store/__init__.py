"""Runs and the write ledger, in SQLite or Postgres."""

from orchestrator.store.records import Resolution, Run
from orchestrator.store.reruns import Refusal
from orchestrator.store.store import Store

__all__ = ["Refusal", "Resolution", "Run", "Store"]
