"""Django's admin, over the project in `inventory`: 250 parts, 100 to a page."""

import sqlite3
import sys
from contextlib import closing

from tests.support.apps.application import HERE, Application, hidden_field


class DjangoAdmin(Application):
    """Part `n` is numbered P-000n. Its form is at /admin/inventory/part/n/change/."""

    name = "django.test"
    login_path = "/admin/login/"
    parts_path = "/admin/inventory/part/"

    def query(self, sql: str, *values) -> list[dict]:
        with closing(sqlite3.connect(self.folder / "db.sqlite3")) as database, database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(sql, values)]

    def parts(self) -> list[dict]:
        return self.query("SELECT * FROM inventory_part ORDER BY number")

    def part(self, number: str) -> dict | None:
        return next(iter(self.query("SELECT * FROM inventory_part WHERE number = ?", number)), None)

    def datasheet(self, number: str) -> bytes | None:
        """The file that was uploaded for a part."""
        name = self.part(number)["datasheet"]
        return (self.folder / "media" / name).read_bytes() if name else None

    def history(self) -> list[dict]:
        """The admin's own record of each addition, change and deletion."""
        return self.query("SELECT * FROM django_admin_log ORDER BY id")

    def _start(self):
        command = [sys.executable, "-m", "inventory", self.port, self.username, self.password]
        env = {"DJANGO_SETTINGS_MODULE": "inventory.settings", "INVENTORY_FOLDER": self.folder}
        self._serve(command, self.port, env, cwd=HERE)

    def _login_fields(self, form):
        token = hidden_field(form, "csrfmiddlewaretoken")
        return {"csrfmiddlewaretoken": token, "username": self.username, "password": self.password}
