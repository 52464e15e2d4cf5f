"""A run's record, the redaction that keeps secrets out of it, and the seals that show tampering."""

from orchestrator.audit.archive import Archive
from orchestrator.audit.log import AUDIT_FILE, AUDIT_FORMAT, AuditLog
from orchestrator.audit.reader import read_audit_log
from orchestrator.audit.redactor import Redactor

__all__ = ["AUDIT_FILE", "AUDIT_FORMAT", "Archive", "AuditLog", "Redactor", "read_audit_log"]
