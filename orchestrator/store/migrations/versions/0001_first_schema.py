"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("item", sa.Text, nullable=False),
        sa.Column("key", sa.Text),
        sa.Column("inputs", sa.JSON, nullable=False),
        sa.Column("dry_run", sa.Boolean, nullable=False),
        sa.Column("status", sa.Text),
        sa.Column("reason", sa.Text),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("cost", sa.Double, nullable=False),
        sa.Column("run_dir", sa.Text, nullable=False),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("pid", sa.Integer, nullable=False),
        sa.Column("refused_for", sa.Text),
        sa.Column("resolution", sa.Text),
        sa.Column("resolved_by", sa.Text),
        sa.Column("resolved_at", sa.DateTime),
        sa.Column("may_block", sa.Boolean, nullable=False),
        sa.Column("claim", sa.Text),
        sa.Column("work", sa.Text),
        sa.Column("cancelled_by", sa.Text),
    )
    op.create_index("runs_by_work", "runs", ["work"])
    op.create_index("runs_by_claim", "runs", ["claim"], unique=True)
    op.create_index("runs_by_item", "runs", ["item", "may_block"])
    op.create_index("runs_by_start", "runs", ["started_at"])
    op.create_table(
        "writes",
        sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("request_id", sa.Text, primary_key=True),
        sa.Column("method", sa.Text, nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("fields", sa.JSON, nullable=False),
        sa.Column("fingerprint", sa.Text),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("approver", sa.Text),
        sa.Column("status", sa.Integer),
        sa.Column("reason", sa.Text),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "approvals",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("item", sa.Text, nullable=False),
        sa.Column("job_file", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("method", sa.Text, nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("fields", sa.JSON, nullable=False),
        sa.Column("notes", sa.JSON, nullable=False),
        sa.Column("valid", sa.Double, nullable=False),
        sa.Column("asked_at", sa.DateTime, nullable=False),
        sa.Column("decided_by", sa.Text),
        sa.Column("expires_at", sa.DateTime),
        sa.Column("used_by", sa.Text),
    )
    op.create_index("approvals_by_item", "approvals", ["item"])
    op.create_index("approvals_by_state", "approvals", ["state"])
    op.create_table(
        "job_files",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("home", sa.Text, nullable=False),
        sa.Column("seen_at", sa.DateTime),
    )
    op.create_table(
        "batches",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("files", sa.Text, nullable=False),
        sa.Column("since", sa.DateTime, nullable=False),
        sa.Column("max_cost", sa.Double),
        sa.Column("spent", sa.Double, nullable=False),
        sa.Column("dearest", sa.Double, nullable=False),
        sa.Column("stop_status", sa.Text),
        sa.Column("stop_reason", sa.Text),
    )
    op.create_table(
        "seats",
        sa.Column("work", sa.Text, primary_key=True),
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("worker", sa.Text, nullable=False),
        sa.Column("reserved", sa.Double, nullable=False),
    )
    op.create_table(
        "marks",
        sa.Column("scope", sa.Text, primary_key=True),
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "schedules",
        sa.Column("path", sa.Text, primary_key=True),
        sa.Column("job", sa.Text),
        sa.Column("cron", sa.Text),
        sa.Column("timezone", sa.Text),
        sa.Column("queued_until", sa.DateTime),
        sa.Column("problem", sa.Text),
    )
