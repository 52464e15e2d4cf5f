"""Installs the Debian packages that the real applications come in."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock

# php-cgi is never run. It satisfies `php`, which would otherwise bring Apache.
PHP = ("php-cli", "php-cgi", "php-xml", "php-mbstring")
DOKUWIKI = (*PHP, "dokuwiki")
ROUNDCUBE = (*PHP, "roundcube-core", "roundcube-sqlite3", "dovecot-imapd")
FRAMEWORKS = ("node-react-dom", "libjs-vue")
PACKAGES = tuple(dict.fromkeys(DOKUWIKI + ROUNDCUBE + FRAMEWORKS))

# A policy-rc.d that exits 101 is Debian's way to install a daemon without starting it.
INSTALL = """
export DEBIAN_FRONTEND=noninteractive
if [ ! -e /usr/sbin/policy-rc.d ]; then
    trap 'rm /usr/sbin/policy-rc.d' EXIT
    trap 'exit 1' HUP INT TERM
    printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
fi
echo 'roundcube-core roundcube/dbconfig-install boolean false' | debconf-set-selections
apt-get -q -o DPkg::Lock::Timeout=300 update
apt-get -q -o DPkg::Lock::Timeout=300 install --yes --no-install-recommends "$@"
"""


class Unavailable(Exception):
    """This machine lacks an application, and it can't be installed from here."""


def ensure_packages(*names: str) -> None:
    if not shutil.which("apt-get"):
        raise Unavailable(f"Needs Debian or Ubuntu, with: {_by_hand(names)}")
    if not _missing(names):
        return
    with FileLock(Path(tempfile.gettempdir(), f"cordon-test-packages-{os.getuid()}.lock")):
        if missing := _missing(names):  # Another worker may have installed them meanwhile.
            _install(missing)


def _missing(names) -> list[str]:
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *names]
    states = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    return [name for name in names if f"{name} installed" not in states]


def _install(names) -> None:
    as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if as_root and not shutil.which("sudo"):
        raise Unavailable(f"As root, run: {_by_hand(names)}")
    command = [*as_root, "sh", "-c", INSTALL, "sh", *names]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise Unavailable(f"{done.stderr.strip()[-1000:]}\nRun: sudo {_by_hand(names)}")


def _by_hand(names) -> str:
    return f"apt-get install --no-install-recommends {shlex.join(names)}"
