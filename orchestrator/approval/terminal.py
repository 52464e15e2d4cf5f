"""The person at the terminal, as an approver."""

import asyncio
import getpass
import os
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from orchestrator.approval.approval import Answer, Approval
from orchestrator.approval.card import card
from orchestrator.text import plain_ascii

_ANSWERS = {"y": Answer.YES, "yes": Answer.YES, "n": Answer.NO, "no": Answer.NO}
_READ = {"r": Answer.READ, "read": Answer.READ}


def is_attended() -> bool:
    """Whether a question would be seen and could be answered. A background job may not read the terminal."""
    try:
        return sys.stderr.isatty() and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except (OSError, ValueError):
        return False


class TerminalApprover:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._turn = asyncio.Lock()
        self.name = f"{getpass.getuser()} at the terminal"
        self.is_asking = False

    async def approve(self, approval: Approval, wait: float) -> Answer:
        answers = _ANSWERS | (_READ if approval.may_be_a_read else {})
        choices = ["[y]es", "[n]o"]
        choices += ["this is a [r]ead"] if approval.may_be_a_read else []
        choices += [] if approval.action else ["[s]how all"]
        try:
            async with self._turn, asyncio.timeout(wait):
                with self._asking():
                    self._show(approval, unfolded=False)
                    while (line := await self._read_line(", ".join(choices) + ": ")) is not None:
                        if answer := answers.get(line.lower()):
                            return answer
                        if line.lower() in {"s", "show", "show all"}:
                            self._show(approval, unfolded=True)
        except TimeoutError:
            pass
        return Answer.NONE

    async def ask(self, question: str, wait: float) -> str | None:
        try:
            async with self._turn, asyncio.timeout(wait):
                with self._asking():
                    return await self._read_line(f"\n{plain_ascii(question)} ")
        except TimeoutError:
            return None

    @contextmanager
    def _asking(self) -> Iterator[None]:
        # A "y" typed ahead, or meant for a withdrawn question, must not answer this one.
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        self.is_asking = True
        try:
            yield
        except asyncio.CancelledError:
            self._console.print("\nThe question was withdrawn. Nothing was sent.", style="yellow")
            raise
        finally:
            self.is_asking = False

    def _show(self, approval: Approval, *, unfolded: bool) -> None:
        lines = [Text(text, style) for text, style in card(approval, self._console.width, unfolded=unfolded)]
        self._console.print(Text("\n").join([Text(), *lines, Text()]), soft_wrap=True)

    async def _read_line(self, prompt: str) -> str | None:
        self._console.print(Text(prompt, "bold"), end="")
        loop, typed = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(sys.stdin, typed.set)
        try:
            await typed.wait()
        finally:
            loop.remove_reader(sys.stdin)
        line = os.read(sys.stdin.fileno(), 4096)
        return line.decode(errors="replace").strip() if line else None
