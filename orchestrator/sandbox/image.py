"""The sandbox image: named by its content, and built on first use."""

import functools
import hashlib
import io
import os
import tarfile
import tempfile
from collections import deque
from collections.abc import Callable
from importlib import resources
from pathlib import Path

import certifi
import docker
import docker.errors
from filelock import BaseFileLock, FileLock, Timeout

from orchestrator.errors import SetupError
from orchestrator.sandbox import debian
from orchestrator.sandbox.engine import explained
from orchestrator.settings import Settings

type Progress = Callable[[str], None]

REPOSITORY = "cordon-sandbox"
BOOTSTRAPPED_BASE = "cordon-base"
PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


def image_name(settings: Settings) -> str:
    digest = hashlib.sha256(settings.base_image.encode())
    for name, content in _sources().items():
        digest.update(f"\0{name}\0{len(content)}\0".encode() + content)
    return f"{REPOSITORY}:{digest.hexdigest()[:16]}"


def ensure_image(
    api: docker.APIClient, settings: Settings, progress: Progress, *, fresh: bool = False
) -> str:
    """Build the image unless it exists. `fresh` builds it again, with today's packages."""
    name = image_name(settings)
    lock = build_lock()
    try:
        lock.acquire(blocking=False)
    except Timeout:
        progress("Waiting for another run that is building the sandbox image")
        lock.acquire()
    try:
        with explained("build the sandbox image"):
            if fresh or not exists(api, name):
                progress(f"Building the sandbox image {name}. This happens once and takes a few minutes")
                build(api, name, _files(settings), settings, progress, fresh=fresh)
    finally:
        lock.release()
    return name


def build_lock() -> BaseFileLock:
    return FileLock(Path(tempfile.gettempdir(), f"cordon-image-{os.getuid()}.lock"))


def exists(api: docker.APIClient, name: str) -> bool:
    try:
        api.inspect_image(name)  # type: ignore[no-untyped-call]
    except docker.errors.NotFound:
        return False
    return True


def _base(api: docker.APIClient, settings: Settings, progress: Progress) -> str:
    bootstrapped = f"{BOOTSTRAPPED_BASE}:{debian.SUITE}"
    is_default = settings.base_image == Settings.model_fields["base_image"].default
    for name in (settings.base_image, bootstrapped) if is_default else (settings.base_image,):
        if exists(api, name):
            return name
    progress(f"Pulling {settings.base_image}")
    try:
        api.pull(settings.base_image)
    except docker.errors.APIError:
        if not is_default:
            raise
    if exists(api, settings.base_image):
        return settings.base_image
    progress(f"{settings.base_image} can't be pulled, so it is being made from Debian's signed packages")
    with tempfile.TemporaryDirectory() as workspace:
        archive = debian.bootstrap(settings, Path(workspace))
        api.import_image_from_file(str(archive), repository=BOOTSTRAPPED_BASE, tag=debian.SUITE)
    return bootstrapped


def build(
    api: docker.APIClient,
    name: str,
    files: dict[str, bytes],
    settings: Settings,
    progress: Progress,
    *,
    fresh: bool = False,
) -> None:
    """`files` has a Dockerfile that starts from the argument BASE."""
    base = _base(api, settings, progress)
    proxies = {variable: os.environ[variable] for variable in PROXY_VARIABLES if variable in os.environ}
    last_lines: deque[str] = deque(maxlen=6)
    for message in api.build(
        fileobj=_context(files),
        custom_context=True,
        tag=name,
        buildargs={"BASE": base, **proxies},
        network_mode="host",  # A mirror or proxy may be reachable only from this machine's own network.
        nocache=fresh,
        forcerm=True,
        decode=True,
    ):
        for line in message.get("stream", "").splitlines():
            last_lines.append(line)
            if line.startswith(("Step ", "Get:", "Setting up ")):
                progress(line)
        if "errorDetail" in message:
            raise SetupError(
                "\n".join([f"The image {name} could not be built:", *last_lines])
                + "\nIf Debian's packages can't be reached from here, set CORDON_DEBIAN_MIRROR or http_proxy."
            )


def _files(settings: Settings) -> dict[str, bytes]:
    files, apt_settings = dict(_sources()), ""
    if sources := debian.sources(settings):
        files["apt/sources.list"] = "\n".join([*sources, ""]).encode()
        apt_settings += 'Dir::Etc::SourceList "/tmp/apt/sources.list";\nDir::Etc::SourceParts "-";\n'
    if (settings.debian_mirror or "").startswith("https:"):
        # Debian's slim image trusts no CA at all.
        files["apt/ca.pem"] = (settings.ca_file or Path(certifi.where())).read_bytes()
        apt_settings += 'Acquire::https::CaInfo "/tmp/apt/ca.pem";\n'
    files["apt/apt.conf"] = apt_settings.encode()
    return files


def _context(files: dict[str, bytes]) -> io.BytesIO:
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    context.seek(0)
    return context


@functools.cache
def _sources() -> dict[str, bytes]:
    folder = resources.files("sandbox_image")
    modules = sorted(file.name for file in folder.iterdir() if file.name.endswith((".py", ".conf")))
    return {
        "Dockerfile": (folder / "Dockerfile").read_bytes(),
        **{f"sandbox_image/{module}": (folder / module).read_bytes() for module in modules},
    }
