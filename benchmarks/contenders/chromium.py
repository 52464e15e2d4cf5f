"""The host's Chromium, which everyone but Cordon runs."""

PACKAGES = ("chromium", "chromium-headless-shell")
FULL = "/usr/bin/chromium"
SHELL = "/usr/lib/chromium/chromium-headless-shell"

FLAGS = (
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--no-sandbox",  # It can't start as root.
)
