"""Finds a sign-in form, in any frame of the one origin that may be given the password."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from orchestrator.browser import reading
from orchestrator.browser.driver import Driver
from orchestrator.browser.world import page_script


@dataclass(frozen=True)
class LoginPage:
    """What a document shows of a sign-in. The controls are refs."""

    url: str = ""  # Empty if no frame is of the origin.
    status: int = 0
    was_redirected: bool = False  # Within its origin: a page is not told of other redirects.
    offers_sign_out: bool = False
    refuses: bool = False  # In words, such as "wrong password".
    hands_on: bool = False  # It holds single sign-on's answer for another site.
    username: str | None = None
    username_name: str = ""
    password: str | None = None
    password_name: str = ""
    password_length: int | None = None  # The most that the field takes.
    encoding: str = "utf-8"
    code: list[str] = field(default_factory=list)  # One field, or one for each character.
    submit: str | None = None

    @property
    def has_form(self) -> bool:
        return bool(self.username or self.password)


class LoginFinder:
    def __init__(self, driver: Driver, origin: str, *, expects_code: bool) -> None:
        self._driver = driver
        self._options = {"origin": origin, "expectsCode": expects_code}

    async def look(self) -> LoginPage:
        found = await self._driver.run_in_frames(page_script("login_form"), self._options)
        pages = [LoginPage(**page) for page in found if page]
        return max(pages, key=_relevance, default=LoginPage())

    async def wait_for(self, condition: Callable[[LoginPage], object], seconds: float) -> LoginPage:
        """The page once it meets `condition`, or as it is when the time is up."""
        now = asyncio.get_running_loop().time
        deadline = now() + seconds
        while not condition(page := await self.look()) and now() < deadline:
            async with self._driver.stage.on(None) as tab:
                await reading.on_main(tab, lambda world: world.call("stirred"))
        return page


def _relevance(page: LoginPage) -> tuple[bool, ...]:
    return bool(page.password or page.code), page.has_form, page.refuses
