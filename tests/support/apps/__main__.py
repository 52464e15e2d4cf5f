"""Install the applications' Debian packages, and any others that are named."""

import sys

from tests.support.apps import PACKAGES, Unavailable, ensure_packages

try:
    ensure_packages(*PACKAGES, *sys.argv[1:])
except Unavailable as reason:
    sys.exit(str(reason))
