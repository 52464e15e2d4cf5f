"""Downloads: streamed from the browser's disk to the host's, and checked on the way."""

import asyncio
import hashlib
import tempfile
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from uuid import UUID

from orchestrator.browser.devtools import Session
from orchestrator.browser.filing import HEAD_BYTES, file_away, name_for_content, safe_name
from orchestrator.browser.news import News
from orchestrator.browser.pulse import Pulse
from orchestrator.browser.surroundings import Files, Surroundings
from orchestrator.errors import ActionError, CordonError
from orchestrator.outcome import Download
from orchestrator.text import byte_size, shorten
from proxy_addons.masking import MASK

if TYPE_CHECKING:
    from orchestrator.job import Plan

MAX_DOWNLOADS = 1000
STALL_LIMIT = 30.0


@dataclass
class Transfer:
    guid: str
    id: str
    url: str
    name: str
    is_over: asyncio.Event = field(default_factory=asyncio.Event)  # In the browser, for better or worse.
    is_whole: bool = False
    size_in_browser: int = 0
    stored: Download | None = None


class Downloads:
    def __init__(
        self,
        browser: Session,
        plan: "Plan",
        files: Files,
        folder: Path,
        surroundings: Surroundings,
        news: News,
        pulse: Pulse,
    ) -> None:
        self.begun: dict[str, Transfer] = {}
        self.stored: list[Download] = []
        self.next_name: str | None = None  # What to call the next file, whatever the site suggests.
        self.page_url = ""  # Where the agent last acted: `actions` are set for a site, and a blob has none.
        self._rules = plan.downloads
        self._files = files
        self._folder = folder
        self._surroundings = surroundings
        self._news = news
        self._pulse = pulse
        self._session = browser
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        self._session.on("Browser.downloadWillBegin", self._on_begin)
        self._session.on("Browser.downloadProgress", self._on_progress)
        allowed = {"behavior": "allowAndName", "downloadPath": self._files.download_folder}
        behaviour = allowed if self._rules else {"behavior": "deny"}
        await self._session.send("Browser.setDownloadBehavior", {**behaviour, "eventsEnabled": True})

    async def finish(self) -> None:
        """Wait for the files on their way. Each has its own limits: a size, and a time without progress."""
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self.finish()

    def _on_begin(self, event: dict[str, Any]) -> None:
        name, self.next_name = self.next_name or event["suggestedFilename"], None
        name = safe_name(self._surroundings.scrub(name))
        guid = str(UUID(event["guid"]))  # It goes into a path.
        transfer = Transfer(guid, f"download_{len(self.begun) + 1}", event["url"], name)
        self.begun[transfer.guid] = transfer
        task = asyncio.create_task(self._receive(transfer, len(self.begun)))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        self._pulse.beat()

    def _on_progress(self, event: dict[str, Any]) -> None:
        if (transfer := self.begun.get(event["guid"])) and event["state"] != "inProgress":
            transfer.is_whole = event["state"] == "completed"
            transfer.size_in_browser = int(event["receivedBytes"])
            transfer.is_over.set()

    async def _receive(self, transfer: Transfer, number: int) -> None:
        # A signed query is a credential, and a data: URL is the whole file.
        url = shorten(self._surroundings.scrub(transfer.url.partition("?")[0]), 300)
        change = {"download_id": transfer.id, "url": url}
        self._news.changes.append({"type": "download_started", **change})
        try:
            if number > MAX_DOWNLOADS:
                raise ActionError(f"a run takes at most {MAX_DOWNLOADS} files")
            stored, is_new = await self._store(transfer)
        except (CordonError, OSError) as error:
            reason = str(error)
            self._news.changes.append({"type": "download_failed", "error": reason, **change})
            self._news.tell(
                f'The download of "{transfer.name}" failed: {reason.rstrip(".")}.', fails_action=True
            )
            self._abandon(transfer)
            with suppress(CordonError):  # The run has ended.
                self._surroundings.refused(url, f"download refused: {reason}")
            return
        transfer.stored = stored
        if stored not in self.stored:
            self.stored.append(stored)
        self._news.changes.append({"type": "download_completed", "size_bytes": stored.size, **change})
        known = "" if is_new else ", which was there already"
        self._news.tell(f'Downloaded "{stored.path.name}" ({byte_size(stored.size)}){known}.')
        with suppress(CordonError):
            self._surroundings.record(
                "download", url=url, path=str(stored.path), sha256=stored.sha256, size=stored.size
            )

    async def _store(self, transfer: Transfer) -> tuple[Download, bool]:
        if self._rules is None:
            raise ActionError("this job may not download; its file would need `downloads`")
        await self._surroundings.permit("download", f'download "{transfer.name}"', self.page_url)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self._folder, prefix=".", delete_on_close=False) as file:
            name, sha256, size = await self._copy(transfer, file, self._rules.types, self._rules.max_size)
            file.close()
            path, is_new = await asyncio.to_thread(
                file_away, Path(file.name), self._folder, name, sha256, move=True
            )
        if self._rules.to:
            path, is_new = await asyncio.to_thread(file_away, path, self._rules.to, name, sha256, move=False)
        return Download(path, sha256, size), is_new

    async def _copy(
        self, transfer: Transfer, file: IO[bytes], types: tuple[str, ...], max_size: int
    ) -> tuple[str, str, int]:
        digest, size, head, tail, mask = hashlib.sha256(), 0, b"", b"", MASK.encode()
        async for chunk in self._chunks(transfer):
            if (size := size + len(chunk)) > max_size:
                raise ActionError(f"it is larger than the job's limit of {byte_size(max_size)}")
            if len(head) < HEAD_BYTES and len(head := (head + chunk)[:HEAD_BYTES]) == HEAD_BYTES:
                name_for_content(transfer.name, head, types)
            if self._surroundings.has_masked and mask in tail + chunk:
                raise ActionError("it holds a secret of this run, and would not be saved as the site sent it")
            tail = (tail + chunk[-len(mask) :])[-len(mask) :]
            digest.update(chunk)
            file.write(chunk)
        if not transfer.is_whole or size != transfer.size_in_browser:
            raise ActionError(
                self._surroundings.failure(transfer.url) or "it broke off before its end; try again"
            )
        return name_for_content(transfer.name, head, types), digest.hexdigest(), size

    async def _chunks(self, transfer: Transfer) -> AsyncIterator[bytes]:
        source = self._files.fetch(transfer.guid, transfer.is_over)
        while True:
            try:
                async with self._surroundings.clock.timeout(STALL_LIMIT):
                    chunk = await anext(source, None)
            except TimeoutError:
                raise ActionError(f"the site sent nothing for {STALL_LIMIT:.0f} seconds") from None
            if chunk is None:
                return
            yield chunk

    def _abandon(self, transfer: Transfer) -> None:
        if not transfer.is_over.is_set():
            transfer.is_over.set()
            self._session.tell("Browser.cancelDownload", {"guid": transfer.guid})
