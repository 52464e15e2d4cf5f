"""One Playwright process for all the runs of an event loop: starting one takes 0.4 s.

Playwright has no option for that process's environment or group, and tells nobody when it dies, so this
module uses its internals. No other module does.
"""

import asyncio
import logging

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
    client = PlaywrightClient()
    client._transport.connect = lambda: _spawn(client._transport)  # type: ignore[method-assign]
    client._connection._on_event_listener_error = _log_listener_error  # type: ignore[method-assign]
    try:
        started.set_result(Playwright(await client._playwright))
        await client._transport._proc.wait()
    except Exception as error:
        started.set_exception(SetupError(f"Playwright did not start: {error}. Install Cordon again."))
    finally:
        del _running[asyncio.get_running_loop()]
        process = getattr(client._transport, "_proc", None)  # The loop may end before it has started.
        if process and process.returncode is None:
            process.kill()
            await process.wait()


def _log_listener_error(error: BaseException) -> None:
    """Playwright trips over a browser that closes as it connects, and would fail another run's next call."""
    logging.getLogger("cordon").debug("A Playwright listener raised", exc_info=error)


async def _spawn(pipe: transport.PipeTransport) -> None:
    """The process ends by itself when its input closes, as it does if this one is killed."""
    pipe._stopped_future = asyncio.Future()
    pipe._proc = await asyncio.create_subprocess_exec(
        *_driver.compute_driver_executable(),
        "run-driver",
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env={name: value for name, value in _driver.get_driver_env().items() if name in _PASSED_ON},
        start_new_session=True,  # A signal to the whole group is for the host, which lets its runs finish.
    )
    pipe._output = pipe._proc.stdin
