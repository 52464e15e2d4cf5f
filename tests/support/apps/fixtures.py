"""One copy of each application for a whole test run. Tests share it, so each changes only its own records."""

import os

import pytest

from tests.support.apps import DjangoAdmin, DokuWiki, JupyterLab, Roundcube, Unavailable


def _running(application):
    try:
        with application:
            yield application
    except Unavailable as reason:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def django_admin():
    yield from _running(DjangoAdmin())


@pytest.fixture(scope="session")
def dokuwiki():
    yield from _running(DokuWiki())


@pytest.fixture(scope="session")
def roundcube():
    yield from _running(Roundcube())


@pytest.fixture(scope="session")
def jupyterlab():
    yield from _running(JupyterLab())
