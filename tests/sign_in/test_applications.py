"""Signing in to real applications, whose password is full of awkward characters."""

import pytest

from orchestrator import run_job
from orchestrator.vault import Credential, Vault

SIGNED_IN = {
    "django_admin": "Site administration",
    "dokuwiki": "Logged in as",
    "roundcube": "Inbox",
    "jupyterlab": "Tabs",
}


@pytest.fixture(params=SIGNED_IN)
def sign_in(request, settings, make_job):
    app = request.getfixturevalue(request.param)

    async def run(password=app.password, **options):
        Vault(settings).set(
            Credential(name="app", url=app.login_url, username=app.username, password=password, **options)
        )
        steps = [{"sign_in": "app"}, {"expect": {"text": SIGNED_IN[request.param]}}]
        job = make_job({"sites": {app.origin: "read"}, "credentials": ["app"], "steps": steps})
        app.clear_access_log()
        outcome = await run_job(job, settings=settings)
        return outcome, [str(sent) for sent in app.access_log() if sent.method != "GET"]

    return run


async def test_the_sign_in_is_the_only_write_that_a_read_site_gets(sign_in):
    outcome, posts = await sign_in()
    assert (outcome.status, outcome.reason) == ("succeeded", None)
    assert len(posts) == 1
    assert outcome.writes == []


async def test_a_saved_login_spares_the_second_run_its_password(sign_in):
    await sign_in(keep_login=60)
    outcome, posts = await sign_in(keep_login=60)
    assert (outcome.reason, posts) == (None, [])


async def test_a_wrong_password_is_sent_once_and_reported(sign_in):
    outcome, posts = await sign_in("not the password 1")
    assert outcome.status == "failed"
    assert "did not accept the credential 'app'" in outcome.reason
    assert len(posts) == 1
