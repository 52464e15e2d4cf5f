"""A fresh browser for each job, as one would build it without Cordon. Each gives a Playwright page."""

import asyncio
import contextlib
import itertools
import secrets
import sys
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from playwright.async_api import Page, Playwright

from benchmarks.bench import Bench
from benchmarks.contenders import chromium
from orchestrator.sandbox import engine
from orchestrator.sandbox.image import image_name
from orchestrator.sandbox.programs import shared_programs

_DEVTOOLS_PORT = 9222
_PROXY_PORTS = itertools.count(21000)  # Below those that the kernel hands out, so none gets taken.
_FORWARDER = Path(__file__).with_name("devtools_forwarder.py")
_START_LIMIT = 60  # Seconds


class Uncontained:
    name = "Uncontained Playwright"

    def __init__(self, playwright: Playwright) -> None:
        self._playwright = playwright

    @contextlib.asynccontextmanager
    async def page(self) -> AsyncIterator[Page]:
        launch = self._playwright.chromium.launch(executable_path=chromium.SHELL, args=chromium.FLAGS)
        async with await launch as browser:
            yield await browser.new_page()


class Sidecar:
    """A container on an internal network, whose proxy is a `mitmdump` of its own with no addon."""

    name = "Container and `mitmdump`"

    def __init__(self, playwright: Playwright, bench: Bench, network: str) -> None:
        self._playwright = playwright
        self._network = network
        self._api = engine.connect()
        self._image = self._api.inspect_image(image_name(bench.settings))  # type: ignore[no-untyped-call]
        self._gateway = self._api.inspect_network(network)["IPAM"]["Config"][0]["Gateway"]
        self._authority = bench.new_folder()

    @contextlib.asynccontextmanager
    async def page(self) -> AsyncIterator[Page]:
        port = next(_PROXY_PORTS)
        async with contextlib.AsyncExitStack() as stack:
            proxy = await asyncio.create_subprocess_exec(
                *(
                    Path(sys.executable).with_name("mitmdump"),
                    "--quiet",
                    "--set",
                    f"confdir={self._authority}",
                ),
                *("--listen-host", self._gateway, "--listen-port", str(port)),
                stdin=asyncio.subprocess.DEVNULL,
            )
            stack.push_async_callback(proxy.wait)
            stack.callback(proxy.kill)
            container = await asyncio.to_thread(self._create, port)
            stack.push_async_callback(asyncio.to_thread, self._api.remove_container, container, force=True)
            address = await asyncio.to_thread(self._start, container)
            await asyncio.gather(_listening(self._gateway, port), _listening(address, _DEVTOOLS_PORT))
            browser = await self._playwright.chromium.connect_over_cdp(f"http://{address}:{_DEVTOOLS_PORT}")
            stack.push_async_callback(browser.close)
            yield browser.contexts[0].pages[0]

    def _create(self, proxy_port: int) -> str:
        forwarder = ["python3", "-S", "-c", _FORWARDER.read_text("utf-8"), str(_DEVTOOLS_PORT)]
        flags = [f"--proxy-server={self._gateway}:{proxy_port}", "--proxy-bypass-list=<-loopback>"]
        created = self._api.create_container(
            self._image["Id"],
            entrypoint=[*forwarder, chromium.SHELL, *flags, "--no-sandbox", "--disable-gpu", "about:blank"],
            use_config_proxy=False,
            host_config=self._api.create_host_config(
                network_mode=self._network,
                mounts=shared_programs(self._api, self._image),
                tmpfs={"/tmp": "mode=1777"},
                shm_size="512m",
            ),
        )
        return str(created["Id"])

    def _start(self, container: str) -> str:
        self._api.start(container)
        [network] = self._api.inspect_container(container)["NetworkSettings"]["Networks"].values()
        return str(network["IPAddress"])


@contextlib.contextmanager
def internal_network() -> Iterator[str]:
    api = engine.connect()
    network = api.create_network(f"cordon-bench-{secrets.token_hex(4)}", internal=True)["Id"]
    try:
        yield network
    finally:
        api.remove_network(network)


async def _listening(address: str, port: int) -> None:
    async with asyncio.timeout(_START_LIMIT):
        while True:
            with contextlib.suppress(ConnectionRefusedError):
                (await asyncio.open_connection(address, port))[1].close()
                return
            await asyncio.sleep(0.01)
