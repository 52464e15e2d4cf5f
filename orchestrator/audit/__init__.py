"""A run's record, and the redaction that keeps secrets out of it."""

from orchestrator.audit.log import AUDIT_FILE, AUDIT_FORMAT, AuditLog, read_audit_log
from orchestrator.audit.redactor import Redactor

__all__ = ["AUDIT_FILE", "AUDIT_FORMAT", "AuditLog", "Redactor", "read_audit_log"]
