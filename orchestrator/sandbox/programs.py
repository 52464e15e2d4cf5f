"""One read-only copy of the image's programs for all containers, on engines that would not share them.

With fuse-overlayfs, which rootless Docker often uses, each container reads Chromium from disk anew and keeps
its own copy in memory. That triples the start. A volume lies on the engine's own file system, and is shared.
"""

import contextlib
from typing import Any

import docker
import docker.errors
from docker.types import Mount

from orchestrator.sandbox.image import build_lock, exists

_IMAGE_LABEL = "cordon.image"
_SLOW_DRIVER = "fuse-overlayfs"


def shared_programs(api: docker.APIClient, image: dict[str, Any]) -> list[Mount]:
    """What to mount in a container of `image`, as Docker describes it. Usually nothing."""
    if (image.get("GraphDriver") or {}).get("Name") != _SLOW_DRIVER:
        return []
    name = f"cordon-lib-{image['Id'][-16:]}"
    # A volume can't be renamed or labelled later, so a second, empty one says that the copy is whole.
    both = {name, f"{name}-whole"}
    mounts = [Mount("/usr/lib", name, read_only=True)]
    if not both <= _volumes(api).keys():
        with build_lock():
            if not both <= (volumes := _volumes(api)).keys():
                for old, of_image in volumes.items():
                    if old in both or not exists(api, of_image):
                        with contextlib.suppress(docker.errors.APIError):  # It is in use.
                            api.remove_volume(old)
                _copy(api, image["Id"], name, mounts)
    return mounts


def _copy(api: docker.APIClient, image_id: str, name: str, mounts: list[Mount]) -> None:
    api.create_volume(name, labels={_IMAGE_LABEL: image_id})
    # Docker fills an empty volume from the image when it creates a container.
    api.remove_container(api.create_container(image_id, host_config=api.create_host_config(mounts=mounts)))
    api.create_volume(f"{name}-whole", labels={_IMAGE_LABEL: image_id})


def _volumes(api: docker.APIClient) -> dict[str, str]:
    found = api.volumes(filters={"label": _IMAGE_LABEL})["Volumes"] or []
    return {volume["Name"]: volume["Labels"][_IMAGE_LABEL] for volume in found}
