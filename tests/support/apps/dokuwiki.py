"""DokuWiki, closed to anyone who has not signed in."""

import gzip
import hashlib
import os
import time
from pathlib import Path

from orchestrator.demo.pdf import text_pdf
from tests.support.apps import packages
from tests.support.apps.application import Application

DAY = 24 * 60 * 60
DATA_FOLDERS = "attic cache index locks log media media_attic media_meta meta pages tmp"

START = """\
====== Purchasing wiki ======

  * [[suppliers]]
  * [[notice]]
  * [[policy]]
  * {{:handbook.pdf|Purchasing handbook}}
"""
SUPPLIERS = """\
====== Suppliers ======

^ Supplier ^ City ^ Lead time ^ Terms ^
| Alder & Finch | Leeds | 5 days | Net 30 |
| Müller Präzision | Kassel | 12 days | Net 14 |
| O'Neill Castings | Cork | 20 days | Net 60 |
"""
NOTICE = "====== Notice ======\n\nGoods-in is open from 8 to 4.\n"
POLICY = "====== Policy ======\n\nOrders over {} euros need a second signature.\n"


class DokuWiki(Application):
    """Has the pages start, suppliers (a table), notice and policy (two old revisions), and handbook.pdf."""

    name = "dokuwiki.test"
    login_path = "/doku.php?id=start&do=login"

    def page_url(self, page: str) -> str:
        return self.url(f"/doku.php?id={page}")

    def page(self, page: str) -> str | None:
        file = self._data("pages", page, ".txt")
        return file.read_text() if file.exists() else None

    def revisions(self, page: str) -> list[int]:
        """The values that `rev=` takes, oldest first. The last is the current text."""
        changes = self._data("meta", page, ".changes").read_text().splitlines()
        return [int(change.split("\t")[0]) for change in changes]

    def media(self, name: str) -> bytes:
        return self._data("media", name).read_bytes()

    def add_page(self, page: str, *versions: str) -> None:
        """Make a page for one test, with these texts as its history, a day apart."""
        changes = []
        for n, text in enumerate(versions):
            saved = int(time.time()) - (len(versions) - n) * DAY
            self._write(self._data("attic", page, f".{saved}.txt.gz"), gzip.compress(text.encode()))
            os.utime(self._write(self._data("pages", page, ".txt"), text), (saved, saved))
            kind = "E" if n else "C"
            changes.append(f"{saved}\t127.0.0.1\t{kind}\t{page}\t{self.username}\tVersion {n + 1}\t\t0\n")
        self._write(self._data("meta", page, ".changes"), "".join(changes))

    def _data(self, kind: str, name: str, suffix: str = "") -> Path:
        return self.folder / "data" / kind / (name.replace(":", "/") + suffix)

    def _start(self):
        packages.ensure_packages(*packages.DOKUWIKI)
        for name in DATA_FOLDERS.split():
            (self.folder / "data" / name).mkdir(parents=True)
        self._configure()
        self.add_page("start", START)
        self.add_page("suppliers", SUPPLIERS)
        self.add_page("notice", NOTICE)
        self.add_page("policy", *map(POLICY.format, (500, 1000, 2500)))
        self._write("data/media/handbook.pdf", text_pdf("Purchasing handbook", ["Always get three quotes."]))
        self._serve_php("/usr/share/dokuwiki", {"DOKU_CONF": f"{self.folder}/conf/"})
        with self.signed_in_client() as client:  # Search finds only pages that have been indexed.
            for page in (self.folder / "data/pages").iterdir():
                client.get(self.url(f"/lib/exe/taskrunner.php?id={page.stem}")).raise_for_status()
        self.clear_access_log()

    def _configure(self):
        settings = {
            "title": "Purchasing wiki",
            "savedir": self.folder / "data",
            "useacl": 1,
            "superuser": "@admin",  # Only they are shown the link that restores a revision.
            "passcrypt": "sha1",
            "updatecheck": 0,
            "dnslookups": 0,
            "license": "",
        }
        lines = (f"$conf['{name}'] = '{value}';\n" for name, value in settings.items())
        self._write("conf/local.php", "<?php\n" + "".join(lines))
        self._write("conf/plugins.local.php", "<?php $plugins['testing'] = 0;")  # It adds a warning banner.
        self._write("conf/acl.auth.php", "*\t@ALL\t0\n*\t@user\t16\n")
        digest = hashlib.sha1(self.password.encode()).hexdigest()
        self._write("conf/users.auth.php", f"{self.username}:{digest}:Bea Buyer:bea@mail.test:admin,user\n")

    def _login_fields(self, form):
        return {"id": "start", "do": "login", "u": self.username, "p": self.password}
