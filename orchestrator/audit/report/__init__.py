"""The record of a run or a period as one HTML page, with no script and nothing to load."""

from orchestrator.audit.report.page import render_report

__all__ = ["render_report"]
