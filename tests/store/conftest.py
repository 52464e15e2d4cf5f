"""Each test of the store runs on SQLite, and on a real Postgres."""

import pytest

from orchestrator.settings import load_settings
from orchestrator.store import Store
from tests.support.postgres import postgres  # noqa: F401


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """Settings that name an empty database."""
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    return load_settings(home=tmp_path, database_url=url)


@pytest.fixture
def store(database):
    store = Store.open(database)
    yield store
    store.close()
