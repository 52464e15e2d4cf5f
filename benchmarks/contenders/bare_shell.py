"""The floor: a headless shell on the host, with Cordon's flags but no proxy, driven over its pipe."""

import asyncio
import json
from itertools import count
from typing import Any, Self

from benchmarks.bench import check
from benchmarks.contenders import chromium
from sandbox_image.chromium import FLAGS

# Chromium takes commands on descriptor 3 and answers on 4.
_ON_THE_PIPE = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'


class BareShell:
    name = "Bare shell"

    async def __aenter__(self) -> Self:
        flags = [flag for flag in FLAGS if not flag.startswith("--proxy")]
        flags += [*chromium.FLAGS, "--window-size=1280,720", "--ignore-certificate-errors"]
        self._process = await asyncio.create_subprocess_exec(
            *("sh", "-c", _ON_THE_PIPE, "sh", chromium.SHELL, *flags, "about:blank"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
        self._ids = count(1)
        self._page: dict[str, str] = {}
        self._send("Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=False, flatten=True)
        self._page["sessionId"] = (await self._next("method", "Target.attachedToTarget"))["params"][
            "sessionId"
        ]
        self._send("Page.enable")
        return self

    async def __aexit__(self, *_: object) -> None:
        self._page.clear()
        self._send("Browser.close")
        await self._process.communicate()

    async def navigate(self, url: str) -> None:
        await self._next("id", self._send("Page.navigate", url=url))
        await self._next("method", "Page.loadEventFired")

    async def evaluate(self, expression: str) -> Any:
        answer = await self._next("id", self._send("Runtime.evaluate", expression=expression))
        return answer["result"]["result"]["value"]

    def _send(self, method: str, **params: Any) -> int:
        assert self._process.stdin
        message = {"id": (number := next(self._ids)), "method": method, "params": params, **self._page}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        return number

    async def _next(self, key: str, value: object) -> Any:
        assert self._process.stdout
        while True:
            message = json.loads((await self._process.stdout.readuntil(b"\0"))[:-1])
            check("error" not in message, f"{self.name} answered {message}")
            if message.get(key) == value:
                return message
