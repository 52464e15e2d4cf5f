import pytest

from tests.support.records import archive_in


@pytest.fixture
def archive(tmp_path):
    return archive_in(tmp_path / "home")
