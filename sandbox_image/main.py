"""The container's one program. When it ends, Docker removes the container."""

import sys

from sandbox_image import chromium


def main() -> None:
    devtools = chromium.launch(sys.argv[1:])
    from sandbox_image.relay import Relay  # Loaded while Chromium is already starting.

    Relay(devtools).run()
