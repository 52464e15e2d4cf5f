"""docs/first-job.md from top to bottom, on a new Django project."""

import sqlite3
from contextlib import closing

from tests.docs.reader import Reader
from tests.support.stand_in import StandIn, browser, finish, tool


def adds_the_group(model):
    assert "add a group named Planners" in model.prompt
    yield tool("sign_in", credential="admin")
    _, page = yield [browser("navigate", url="/admin/auth/group/add/"), browser("read_page", filter="all")]
    yield [
        browser("form_input", target=page.ref("textbox", "Name"), value="Planners"),
        browser("left_click", target=page.ref("button", "Save")),
    ]
    yield finish()


def test_the_first_job(sandbox_image, tmp_path):
    with StandIn(adds_the_group) as api, Reader("docs/first-job.md", tmp_path, **api.env) as reader:

        def groups():
            with closing(sqlite3.connect(reader.folder / "db.sqlite3")) as database:
                return [name for (name,) in database.execute("SELECT name FROM auth_group ORDER BY id")]

        reader.follow("1. Start an application")
        reader.follow("2. Let Cordon in")
        reader.follow("3. Read a table")
        assert groups() == []
        reader.follow("4. Approve a write")
        assert groups() == ["Buyers"]
        reader.follow("5. Let a rule approve it")
        assert groups() == ["Buyers", "Auditors"]
        reader.follow("6. Give the work to Claude")
        assert groups() == ["Buyers", "Auditors", "Planners"]
        reader.follow("7. Move to your own portal")

        # Django would reject a second group of one name, so only its log shows that none was sent.
        assert (reader.folder / "server.log").read_text().count("POST /admin/auth/group/add/") == 3
