"""Debian's package sources, and a base image made from them where no image registry can be reached."""

import shutil
import subprocess
from pathlib import Path

from orchestrator.errors import SetupError
from orchestrator.settings import Settings

SUITE = "trixie"
KEYRING = "usr/share/keyrings/debian-archive-keyring.gpg"


def sources(settings: Settings) -> list[str]:
    """The operator's mirror. With none, Debian's image and mmdebstrap both list the same three suites."""
    if not (mirror := (settings.debian_mirror or "").rstrip("/")):
        return []
    return [
        f"deb {mirror} {SUITE} main",
        f"deb {mirror} {SUITE}-updates main",
        f"deb {mirror}-security {SUITE}-security main",  # Chromium's fixes land here.
    ]


def bootstrap(settings: Settings, workspace: Path) -> Path:
    """Assemble a minimal Debian from signed packages, and return it as a tar file."""
    root = (
        Path("/") if shutil.which("mmdebstrap") and Path("/", KEYRING).exists() else _fetch_tools(workspace)
    )
    archive = workspace / "base.tar"
    options = ["--variant=minbase", f"--keyring={root / KEYRING}"]
    if settings.ca_file:
        options.append(f'--aptopt=Acquire::https::CaInfo "{settings.ca_file}"')
    _run([str(root / "usr/bin/mmdebstrap"), *options, SUITE, str(archive), *sources(settings)], workspace)
    return archive


def _fetch_tools(workspace: Path) -> Path:
    """Unpack mmdebstrap from this machine's own apt sources, without installing anything."""
    if not shutil.which("apt-get"):
        raise SetupError(
            "The base image can't be pulled, and this machine has no apt to make one with. "
            f"Load a Debian {SUITE} image with `docker load`, and name it in CORDON_BASE_IMAGE."
        )
    (workspace / "lists/partial").mkdir(parents=True)
    apt = ["apt-get", "-o", f"Dir::State::lists={workspace}/lists", "-o", f"Dir::Cache={workspace}"]
    # One unreachable source among several fails the update, but the download may still work.
    subprocess.run([*apt, "update"], capture_output=True, check=False)
    _run([*apt, "download", "mmdebstrap", "debian-archive-keyring"], workspace)
    for package in workspace.glob("*.deb"):
        _run(["dpkg", "--extract", str(package), "tools"], workspace)
    return workspace / "tools"


def _run(command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        last_lines = "\n".join(done.stderr.splitlines()[-5:])
        raise SetupError(
            f"The base image can't be pulled, and {Path(command[0]).name} could not make one:\n{last_lines}\n"
            "Name a reachable image in CORDON_BASE_IMAGE, or a Debian mirror in CORDON_DEBIAN_MIRROR."
        )
