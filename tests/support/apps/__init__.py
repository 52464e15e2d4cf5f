"""Real applications to run jobs against, each on loopback with data of its own.

    with DokuWiki() as wiki:
        ...
        assert "Closed on Friday" in wiki.page("notice")

Tests get them from the fixtures in `fixtures`. `python -m tests.support.apps` installs what they need.
"""

from tests.support.apps.django_admin import DjangoAdmin
from tests.support.apps.dokuwiki import DokuWiki
from tests.support.apps.jupyterlab import JupyterLab
from tests.support.apps.packages import PACKAGES, Unavailable, ensure_packages
from tests.support.apps.roundcube import Roundcube

__all__ = ["PACKAGES", "DjangoAdmin", "DokuWiki", "JupyterLab", "Roundcube", "Unavailable", "ensure_packages"]
