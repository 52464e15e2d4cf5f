"""Job files, their inputs and their result contracts."""

from orchestrator.job.job import Job
from orchestrator.job.plan import Plan
from orchestrator.job.target import Target

__all__ = ["Job", "Plan", "Target"]
