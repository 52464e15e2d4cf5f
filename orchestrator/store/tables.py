"""The schema as it is today. A change here needs a migration and a new SCHEMA_VERSION."""

from datetime import UTC, datetime

import sqlalchemy as sa

SCHEMA_VERSION = "0001"


class _Text(sa.TypeDecorator[str]):
    """Any text from a page: Postgres refuses NUL, and no database takes a lone surrogate."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\\x00").encode(errors="backslashreplace").decode()


class _Time(sa.TypeDecorator[datetime]):
    """UTC, stored without a zone because SQLite has none."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = sa.MetaData()

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", _Text, primary_key=True),
    sa.Column("job", _Text, nullable=False),
    sa.Column("item", _Text, nullable=False),
    sa.Column("key", _Text),
    sa.Column("inputs", sa.JSON, nullable=False),
    sa.Column("dry_run", sa.Boolean, nullable=False),
    sa.Column("status", _Text),
    sa.Column("reason", _Text),
    sa.Column("started_at", _Time, nullable=False),
    sa.Column("ended_at", _Time),
    sa.Column("cost", sa.Double, nullable=False),
    sa.Column("run_dir", _Text, nullable=False),
    sa.Column("host", _Text, nullable=False),
    sa.Column("pid", sa.Integer, nullable=False),
    sa.Column("refused_for", _Text),
    sa.Column("resolution", _Text),
    sa.Column("resolved_by", _Text),
    sa.Column("resolved_at", _Time),
    # False once the run can't stand in a later one's way, so that a long history costs nothing.
    sa.Column("may_block", sa.Boolean, nullable=False),
    # From the first write on: the item if the run has a key, else its work. Only one run can hold it.
    sa.Column("claim", _Text),
    sa.Column("work", _Text),  # The batch row or scheduled time that the run is an attempt at.
    sa.Column("cancelled_by", _Text),
    sa.Index("runs_by_work", "work"),
    sa.Index("runs_by_claim", "claim", unique=True),
    sa.Index("runs_by_item", "item", "may_block"),
    sa.Index("runs_by_start", "started_at"),
)

writes = sa.Table(
    "writes",
    metadata,
    sa.Column("run_id", _Text, sa.ForeignKey("runs.id"), primary_key=True),
    sa.Column("request_id", _Text, primary_key=True),
    sa.Column("method", _Text, nullable=False),
    sa.Column("url", _Text, nullable=False),
    sa.Column("fields", sa.JSON, nullable=False),
    sa.Column("fingerprint", _Text),
    sa.Column("state", _Text, nullable=False),
    sa.Column("approver", _Text),
    sa.Column("status", sa.Integer),
    sa.Column("reason", _Text),
    sa.Column("created_at", _Time, nullable=False),
    sa.Column("updated_at", _Time, nullable=False),
)

approvals = sa.Table(
    "approvals",
    metadata,
    sa.Column("id", _Text, primary_key=True),  # That of the run which asked.
    sa.Column("item", _Text, nullable=False),
    sa.Column("job_file", _Text, nullable=False),
    sa.Column("state", _Text, nullable=False),
    sa.Column("method", _Text, nullable=False),
    sa.Column("url", _Text, nullable=False),
    sa.Column("target", _Text, nullable=False),
    sa.Column("fields", sa.JSON, nullable=False),
    sa.Column("notes", sa.JSON, nullable=False),
    sa.Column("valid", sa.Double, nullable=False),
    sa.Column("asked_at", _Time, nullable=False),
    sa.Column("decided_by", _Text),
    sa.Column("expires_at", _Time),
    sa.Column("used_by", _Text),
    sa.Index("approvals_by_item", "item"),
    sa.Index("approvals_by_state", "state"),
)

job_files = sa.Table(
    "job_files",
    metadata,
    sa.Column("digest", _Text, primary_key=True),
    sa.Column("path", _Text, nullable=False),
    sa.Column("source", _Text, nullable=False),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", _Text, primary_key=True),
    sa.Column("home", _Text, nullable=False),
    sa.Column("seen_at", _Time),  # None once it has left.
)

batches = sa.Table(
    "batches",
    metadata,
    sa.Column("id", _Text, primary_key=True),
    sa.Column("files", _Text, nullable=False),
    sa.Column("since", _Time, nullable=False),  # When it, or the batch that it resumes, began.
    sa.Column("max_cost", sa.Double),
    sa.Column("spent", sa.Double, nullable=False),
    sa.Column("dearest", sa.Double, nullable=False),
    sa.Column("stop_status", _Text),
    sa.Column("stop_reason", _Text),
)

seats = sa.Table(
    "seats",
    metadata,
    sa.Column("work", _Text, primary_key=True),
    sa.Column("subject", _Text, primary_key=True),
    sa.Column("worker", _Text, nullable=False),
    sa.Column("reserved", sa.Double, nullable=False),
)

marks = sa.Table(
    "marks",
    metadata,
    sa.Column("scope", _Text, primary_key=True),
    sa.Column("subject", _Text, primary_key=True),
    sa.Column("kind", _Text, primary_key=True),
    sa.Column("run_id", _Text, nullable=False),
    sa.Column("at", _Time, nullable=False),
)

schedules = sa.Table(
    "schedules",
    metadata,
    sa.Column("path", _Text, primary_key=True),
    sa.Column("job", _Text),
    sa.Column("cron", _Text),
    sa.Column("timezone", _Text),
    sa.Column("queued_until", _Time),
    sa.Column("problem", _Text),
)
