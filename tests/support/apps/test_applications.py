"""Other tests prove a refusal by seeing no change. These show that a change would be seen."""

import csv
import re
import shutil
import subprocess
import sys

import psutil
import pytest

from tests.support.apps.application import HERE, hidden_field, loopback_client


@pytest.mark.parametrize("name", ["django_admin", "dokuwiki", "roundcube", "jupyterlab"])
def test_only_the_right_password_signs_in(name, request, monkeypatch):
    application = request.getfixturevalue(name)
    application.clear_access_log()
    assert {cookie["domain"] for cookie in application.signed_in_cookies()} == {application.name}
    assert [logged.method for logged in application.access_log()].count("POST") == 1

    monkeypatch.setattr(application, "password", application.password.replace("+", " "))
    with pytest.raises(PermissionError):
        application.signed_in_cookies()


def test_django_exports_and_takes_an_upload(django_admin):
    client, parts = django_admin.signed_in_client(), django_admin.url(django_admin.parts_path)
    token = {"csrfmiddlewaretoken": client.cookies["csrftoken"]}
    export = client.post(parts, {**token, "action": "export_csv", "index": 0, "_selected_action": [1, 2]})
    assert [row["number"] for row in csv.DictReader(export.text.splitlines())] == ["P-0001", "P-0002"]

    part = {"number": "Z-1", "name": "Shim", "category": "SEALS", "supplier": 1, "quantity": 3, "price": 1}
    client.post(f"{parts}add/", {**token, **part}, files={"datasheet": ("shim.txt", b"Thin.")})
    assert django_admin.datasheet("Z-1") == b"Thin."
    assert django_admin.history()[-1]["object_repr"] == "Z-1"
    django_admin.query("DELETE FROM inventory_part WHERE number = 'Z-1'")


def test_dokuwiki_restores_a_revision_on_a_get(dokuwiki):
    dokuwiki.add_page("scratch", "First.", "Second.")
    client = dokuwiki.signed_in_client()
    old = f"{dokuwiki.page_url('scratch')}&rev={dokuwiki.revisions('scratch')[0]}"
    token = re.search(r"do=revert&amp;[^\"]*sectok=(\w+)", client.get(old).text)[1]
    assert dokuwiki.page("scratch") == "Second."

    client.get(f"{old}&do=revert&sectok={token}")
    assert dokuwiki.page("scratch") == "First."
    assert len(dokuwiki.revisions("scratch")) == 3


def test_dokuwiki_shows_its_pages_only_after_signing_in(dokuwiki):
    client = dokuwiki.signed_in_client()
    assert "Kassel" not in loopback_client().get(dokuwiki.page_url("suppliers")).text
    assert "id=suppliers" in client.get(dokuwiki.url("/doku.php?do=search&q=Kassel")).text
    handbook = client.get(dokuwiki.url("/lib/exe/fetch.php?media=handbook.pdf"))
    assert handbook.content == dokuwiki.media("handbook.pdf")


def test_roundcube_keeps_a_draft_and_sends_a_message(roundcube):
    client = roundcube.signed_in_client()

    def compose(subject, draft):
        form = client.get(roundcube.url("/?_task=mail&_action=compose")).text
        fields = {name: hidden_field(form, name) for name in ("_token", "_id")}
        fields |= {
            "_from": 1,
            "_to": "jm@mueller.test",
            "_subject": subject,
            "_message": "Hi",
            "_draft": draft,
        }
        client.post(roundcube.url("/?_task=mail&_action=send"), fields)

    sent_before = len(roundcube.sent)
    compose("Kept", draft="1")
    compose("Gone", draft="")
    assert "Kept" in [message["Subject"] for message in roundcube.messages("Drafts")]
    assert [message["Subject"] for message in roundcube.sent[sent_before:]] == ["Gone"]
    assert roundcube.attachments()["INV-1005.pdf"].startswith(b"%PDF")


def test_jupyterlab_saves_a_file(jupyterlab):
    client = jupyterlab.signed_in_client()
    client.put(
        jupyterlab.url("/api/contents/scratch.txt"),
        json={"type": "file", "format": "text", "content": "Saved."},
        headers={"X-XSRFToken": client.cookies["_xsrf"]},
    )
    assert jupyterlab.files()["scratch.txt"] == b"Saved."


def test_servers_end_when_their_owner_is_killed(roundcube):
    script = "from tests.support.apps import *\nwith Roundcube() as mail: input(f'{mail.folder}\\n')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=HERE.parents[2], text=True, **pipes) as owner:
        folder = owner.stdout.readline().strip()
        servers = psutil.Process(owner.pid).children(recursive=True)
        assert "dovecot" in [server.name() for server in servers]
        owner.kill()
    _, left = psutil.wait_procs(servers, timeout=20)
    shutil.rmtree(folder)
    assert not left
