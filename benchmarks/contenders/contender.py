"""The calls that a model makes, whichever tool serves them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any, ClassVar, Self

from benchmarks.bench import Bench, CheckFailed
from benchmarks.losses import Element

type Cookie = dict[str, Any]

SCROLL_AT = (800, 500)
NOTCHES = 3


class Contender(ABC):
    """Each call returns all the text that its result gives the model, and raises if that is an error."""

    name: ClassVar[str]
    _element: ClassVar[re.Pattern[str]]  # How a reading shows one, with a group for each field.

    def __init__(self, bench: Bench, cookies: Sequence[Cookie] = (), **job: Any) -> None:
        """`job` has keys of a job file. Only Cordon needs one."""
        self._bench = bench
        self._cookies = cookies
        self._job = job
        self._cleanup = AsyncExitStack()
        self.image = ""  # The last one that a result held, in base64.

    async def __aenter__(self) -> Self:
        await self._cleanup.enter_async_context(self._running())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()

    def elements(self, reading: str) -> list[Element]:
        return [Element(**found.groupdict("")) for found in self._element.finditer(reading)]

    def ref(self, reading: str, role: str, name: str = "") -> str:
        """Of the first element with this role whose name holds `name`."""
        for element in self.elements(reading):
            if element.role == role and name in element.name:
                return element.ref
        raise CheckFailed(f"{self.name} shows no {role} {name!r} in:\n{reading}")

    @abstractmethod
    def _running(self) -> AbstractAsyncContextManager[None]: ...

    def megabytes(self) -> float:
        """The memory of the processes that it started for this run. Only `CONTENDERS` are asked."""
        raise NotImplementedError

    async def evaluate(self, expression: str) -> Any:
        """For checks only, and never timed. Only `CONTENDERS` are asked."""
        raise NotImplementedError

    @abstractmethod
    async def navigate(self, url: str) -> str: ...

    @abstractmethod
    async def read(self) -> str:
        """The whole page, with refs."""

    @abstractmethod
    async def page_text(self) -> str: ...

    @abstractmethod
    async def find(self, text: str) -> str: ...

    @abstractmethod
    async def click(self, ref: str) -> str: ...

    @abstractmethod
    async def type(self, ref: str, text: str) -> str:
        """`ref` has the focus already."""

    @abstractmethod
    async def fill(self, ref: str, value: str) -> str: ...

    @abstractmethod
    async def press(self, key: str) -> str: ...

    @abstractmethod
    async def point(self) -> None:
        """Whatever must come before `scroll`."""

    @abstractmethod
    async def scroll(self) -> str:
        """Down by `NOTCHES` of the wheel, at `SCROLL_AT`."""

    @abstractmethod
    async def screenshot(self) -> str: ...
