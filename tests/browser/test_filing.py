import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.browser.filing import file_away, name_for_content, safe_name
from orchestrator.errors import ActionError


@given(st.text(max_size=400))
def test_any_name_becomes_one_visible_file_name(suggested):
    name = safe_name(suggested)
    assert Path(name).name == name and name.isprintable()
    assert name[0] not in ".-" and len(name.encode()) <= 200


@pytest.mark.parametrize(
    ("suggested", "name"),
    [
        ("Rechnung März.pdf", "Rechnung März.pdf"),
        ("a\u202efdp.exe", "a_fdp.exe"),
        ("..", "download"),
        ("NUL.csv", "_NUL.csv"),
    ],
)
def test_names(suggested, name):
    assert safe_name(suggested) == name


def test_a_nameless_file_is_known_by_its_first_bytes():
    assert name_for_content("get.php", b"%PDF-1.7", ["csv", "pdf"]) == "get.php.pdf"
    assert name_for_content("MZ.CSV", b"MZ,Mozambique\n", ["csv"]) == "MZ.CSV"
    with pytest.raises(ActionError, match="only xlsx"):
        name_for_content("app.jar", b"PK\x03\x04", ["xlsx"])


def test_parallel_runs_keep_each_content_once(tmp_path):
    def keep(number):
        (source := tmp_path / str(number)).write_bytes(content := b"%d" % (number % 4))
        file_away(source, tmp_path / "to", "a.csv", hashlib.sha256(content).hexdigest(), move=False)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(keep, range(32)))
    assert sorted(path.read_bytes() for path in (tmp_path / "to").iterdir()) == [b"0", b"1", b"2", b"3"]
