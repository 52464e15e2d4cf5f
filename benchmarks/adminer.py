"""Adminer over a SQLite file: the application that no test uses, and that nothing in Cordon is tuned to."""

import sqlite3
from contextlib import closing

from tests.support.apps import ensure_packages
from tests.support.apps.application import Application
from tests.support.apps.packages import PHP

# SQLite has no passwords, and Adminer opens no database without one, so a plug-in of its own checks ours.
INDEX = """<?php
function adminer_object() {
    foreach (["plugin", "login-password-less", "version-noverify"] as $name) {
        include_once "/usr/share/adminer/plugins/$name.php";
    }
    $hash = password_hash(getenv("PASSWORD"), PASSWORD_BCRYPT, ["cost" => 4]);
    return new AdminerPlugin([new AdminerLoginPasswordLess($hash), new AdminerVersionNoverify()]);
}
include "/usr/share/adminer/adminer.php";
"""
SCHEMA = """
CREATE TABLE carriers (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE shipments (
    id INTEGER PRIMARY KEY, waybill TEXT NOT NULL, carrier INTEGER REFERENCES carriers (id),
    destination TEXT, kilograms INTEGER, status TEXT
);
INSERT INTO carriers (name) VALUES ('Northway'), ('Blue Heron'), ('Rapid Rail');
"""
_CITIES = ("Leeds", "Kassel", "Cork", "Porto", "Tampere")
_STATES = ("booked", "in transit", "delivered", "held at customs")
SHIPMENTS = [
    (n, f"WB-{7000 + n}", n % 3 + 1, _CITIES[n % 5], 200 + n * 53 % 700, _STATES[n % 4])
    for n in range(1, 121)
]


class Adminer(Application):
    name = "adminer.test"
    login_path = "/"

    def table_url(self, table: str) -> str:
        return self.url(f"/?sqlite=&username={self.username}&db={self.database}&select={table}")

    def _start(self) -> None:
        ensure_packages(*PHP, "php-sqlite3", "adminer")
        self.database = self.folder / "freight.db"
        with closing(sqlite3.connect(self.database)) as db, db:
            db.executescript(SCHEMA)
            db.executemany("INSERT INTO shipments VALUES (?, ?, ?, ?, ?, ?)", SHIPMENTS)
        self._serve_php(str(self._write("site/index.php", INDEX).parent), {"PASSWORD": self.password})

    def _login_fields(self, form: str) -> dict[str, str]:
        account = {"username": self.username, "password": self.password, "db": str(self.database)}
        return {f"auth[{key}]": text for key, text in {"driver": "sqlite", "server": "", **account}.items()}
