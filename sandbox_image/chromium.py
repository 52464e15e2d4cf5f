"""Starts Chromium with its own sandbox on, DevTools on a pipe, and the relay as its only proxy."""

import os

BINARY = "/usr/lib/chromium/chromium-headless-shell"
PROXY_ADDRESS = ("127.0.0.1", 3128)

FLAGS = (
    "--remote-debugging-pipe",
    f"--proxy-server={PROXY_ADDRESS[0]}:{PROXY_ADDRESS[1]}",
    "--proxy-bypass-list=<-loopback>",  # So that localhost goes to the gate too, which refuses it.
    "--site-per-process",
    "--deny-permission-prompts",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-crash-reporter",
    "--mute-audio",
    # A desktop with a mouse, where nothing glides.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
    "--hide-scrollbars",
    "--disable-smooth-scrolling",
    "--force-prefers-reduced-motion",
    # Every tab acts as the one in front, and every navigation is a real one.
    "--allow-pre-commit-input",
    "--disable-back-forward-cache",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--enable-features=NetworkServiceInProcess2",  # On Linux its own process has no sandbox either.
    # Each of these costs time or memory, for the sake of a person who is watching.
    "--disable-features=PaintHolding,RenderDocument,SpareRendererForSitePerProcess,DeferRendererTasksAfterInput",
)


def launch(flags: list[str]) -> tuple[int, int]:
    """Returns the descriptors to read DevTools messages from and to write commands to."""
    commands_in, commands_out = os.pipe()
    messages_in, messages_out = os.pipe()
    os.posix_spawn(
        BINARY,
        [BINARY, *FLAGS, *flags, "about:blank"],
        os.environ,
        file_actions=[
            # Standard input and output are the wire, which Chromium must not hold.
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, 2, 1),
            (os.POSIX_SPAWN_DUP2, commands_in, 3),
            (os.POSIX_SPAWN_DUP2, messages_out, 4),
        ],
    )
    os.close(commands_in)
    os.close(messages_out)
    return messages_in, commands_out
