"""The text of each job that was queued, so that work runs as it was given, on whichever machine."""

import hashlib
from pathlib import Path

import sqlalchemy as sa

from orchestrator.store.database import upsert
from orchestrator.store.store import Store
from orchestrator.store.tables import job_files


def keep_job_file(store: Store, path: Path, source: str) -> str:
    """Returns the digest to find it by."""
    digest = hashlib.sha256(ascii((str(path), source)).encode()).hexdigest()
    with store.transaction() as db:
        upsert(db, job_files, digest=digest, path=str(path), source=source)
    return digest


def find_job_file(store: Store, digest: str) -> tuple[str, str]:
    """Its text and its path."""
    with store.reading() as db:
        found = db.execute(sa.select(job_files).filter_by(digest=digest)).one()
    return found.source, found.path
