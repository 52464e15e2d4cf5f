"""One viewer's WebSocket: pictures and the page's state go out, and the holder's input comes in."""

import asyncio
import contextlib
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool

from orchestrator.browser.by_hand import Input
from orchestrator.console.access import Access, Refused
from orchestrator.console.backend import Back, Backend, Caller
from orchestrator.console.live import LiveRun
from orchestrator.console.tokens import Person
from orchestrator.errors import CordonError
from orchestrator.text import printable, shorten

NEXT_FRAME = "next"
_LOOK_AGAIN = 0.1  # Seconds
_INPUTS_QUEUED = 500
_MAX_TEXT = 500

_INPUT = TypeAdapter[Input](Input)

router = APIRouter()


@router.websocket("/api/runs/{run}/live")
async def watch(socket: WebSocket, run: str, backend: Back, caller: Caller) -> None:
    with contextlib.suppress(WebSocketDisconnect, RuntimeError):  # The viewer has gone.
        if live := await _find(run, backend):
            await socket.accept()
            backend.live.is_watched.set()
            live.helm.was_watched = True
            with contextlib.suppress(CordonError):
                await live.session.ending.cutting_short(_Viewer(socket, live, caller, backend.access).serve())
        await socket.close()


async def _find(name: str, backend: Backend) -> LiveRun | None:
    with contextlib.suppress(Refused, CordonError):
        return backend.live.find(await run_in_threadpool(backend.runs.full_name, name))
    return None


class _Viewer:
    def __init__(self, socket: WebSocket, run: LiveRun, person: Person, access: Access) -> None:
        self._socket = socket
        self._run = run
        self._person = person
        self._access = access
        self._wants_frame = asyncio.Event()
        self._inputs: asyncio.Queue[Input] = asyncio.Queue(_INPUTS_QUEUED)

    async def serve(self) -> None:
        parts = (self._listen(), self._pass_on_inputs(), self._send_frames(), self._send_state())
        tasks = list(map(asyncio.create_task, parts))
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        done.pop().result()

    @property
    def _holds_page(self) -> bool:
        return self._run.helm.holder == self._person.name and not self._person.view_only

    async def _listen(self) -> None:
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            if message.get("text") == NEXT_FRAME:
                self._wants_frame.set()
            elif self._holds_page:
                with contextlib.suppress(ValidationError):
                    await self._inputs.put(_INPUT.validate_json(message.get("text") or ""))

    async def _pass_on_inputs(self) -> None:
        while True:
            if options := await self._run.helm.give(self._person.name, await self._inputs.get()):
                await self._socket.send_json({"options": options})

    async def _send_frames(self) -> None:
        """One for each `NEXT_FRAME`, so that a viewer who stalls is sent nothing, and holds up nothing."""
        await self._run.session.has_browser.wait()
        frame = None
        while True:
            await self._wants_frame.wait()
            self._wants_frame.clear()
            frame = await self._run.screen.next_frame(frame)
            await self._socket.send_bytes(frame)
            self._run.keep_picture(frame)

    async def _send_state(self) -> None:
        await self._run.session.has_browser.wait()
        told = None
        while self._access.still_knows(self._person):
            if (state := self._state()) != told:
                await self._socket.send_json(told := state)
            await asyncio.sleep(_LOOK_AGAIN)

    def _state(self) -> dict[str, Any]:
        run, session = self._run, self._run.session
        notices, tabs = run.helm.notices(), session.driver.stage.tabs
        address = session.record.redactor.without_secrets(tabs.active.address)
        return {
            "address": _shown(address if self._holds_page else tabs.active.url),
            "tabs": list(tabs.open),
            "tab": tabs.active.id,
            "mine": self._holds_page,
            "notices": list(map(_shown, notices)) if self._holds_page else [],
            # Whenever this changes, the rest of the console's page is worth fetching again.
            "version": [session.usage.actions, run.helm.wanted_by, run.helm.holder, len(run.questions)],
        }


def _shown(text: str) -> str:
    return printable(shorten(text, _MAX_TEXT))
