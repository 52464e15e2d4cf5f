"""One Playwright process for all the runs of an event loop: starting one takes 0.4 s.

Playwright has no option for that process's environment and tells nobody when it dies, so this module uses
its internals for both. No other module does.
"""

import asyncio

from playwright._impl import _driver, transport
from playwright._impl.out_of_process import PlaywrightClient
from playwright.async_api import Playwright

from orchestrator.errors import SetupError

# Playwright reads what the browser sends, so it gets no keys, and no proxy settings to misapply.
_PASSED_ON = ("PATH", "HOME", "TMPDIR", "PW_LANG_NAME", "PW_LANG_NAME_VERSION", "PW_CLI_DISPLAY_VERSION")

_running: dict[asyncio.AbstractEventLoop, tuple[asyncio.Future[Playwright], asyncio.Task[None]]] = {}


def shared_playwright() -> asyncio.Future[Playwright]:
    """Starts it if it is not running. It stops when the loop cancels its tasks, as `asyncio.run` does."""
    loop = asyncio.get_running_loop()
    if loop not in _running:
        started = loop.create_future()
        _running[loop] = started, loop.create_task(_keep(started))
    return asyncio.shield(_running[loop][0])


async def _keep(started: asyncio.Future[Playwright]) -> None:
    transport.get_driver_env = _environment  # type: ignore[attr-defined]
    client = PlaywrightClient()
    try:
        started.set_result(Playwright(await client._playwright))
        transport.get_driver_env = _driver.get_driver_env  # type: ignore[attr-defined]
        await client._transport._proc.wait()
    except Exception as error:
        started.set_exception(SetupError(f"Playwright did not start: {error}. Install Cordon again."))
    finally:
        del _running[asyncio.get_running_loop()]
        process = getattr(client._transport, "_proc", None)  # The loop may end before it has started.
        if process and process.returncode is None:
            process.kill()
            await process.wait()


def _environment() -> dict[str, str]:
    return {name: value for name, value in _driver.get_driver_env().items() if name in _PASSED_ON}
