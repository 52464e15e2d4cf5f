"""What a long-running command has to say: a line each, with the time, on standard error."""

import logging

from orchestrator.text import printable


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lines = map(printable, record.getMessage().strip().splitlines())
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')}  " + f"\n{'':21}".join(lines)


def start_log() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines())
    log = logging.getLogger("cordon")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
