"""A base image for compose.yaml where no registry can be reached. It trusts what this machine trusts."""

import ssl
from pathlib import Path

import docker

from orchestrator.sandbox import debian, image
from orchestrator.sandbox.engine import explained
from orchestrator.settings import Settings

NAME = f"{image.BOOTSTRAPPED_BASE}:compose"

_AUTHORITIES = "/usr/local/share/ca-certificates/host.crt"  # Debian's ca-certificates adds it to its own.
_DOCKERFILE = f"""\
ARG BASE
FROM $BASE
COPY host.crt {_AUTHORITIES}
RUN echo 'Acquire::https::CaInfo "{_AUTHORITIES}";' > /etc/apt/apt.conf.d/50host
"""
_USE_MIRROR = "COPY sources.list /etc/apt/\nRUN rm -f /etc/apt/sources.list.d/debian.sources\n"


def build_compose_base(api: docker.APIClient, settings: Settings, progress: image.Progress) -> str:
    bundles = filter(None, [ssl.get_default_verify_paths().cafile, settings.ca_file])
    files = {
        "Dockerfile": (_DOCKERFILE + (_USE_MIRROR if settings.debian_mirror else "")).encode(),
        "host.crt": b"\n".join(Path(bundle).read_bytes() for bundle in bundles),
        "sources.list": "\n".join([*debian.sources(settings), ""]).encode(),
    }
    with image.build_lock(), explained("build the base image"):
        image.build(api, NAME, files, settings, progress)
    return NAME
