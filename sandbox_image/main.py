"""The container's one program. When it ends, Docker removes the container."""

import sys

from sandbox_image import chromium


def main() -> None:
    devtools = chromium.launch(sys.argv[1:])
    import signal  # Loaded while Chromium is already starting.

    from sandbox_image.relay import Relay

    # As process 1, it inherits every orphan, and gets no signal that it has not asked for.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    Relay(devtools).run()
