"""What a sign-in left in the browser, so that a later run's fresh browser can start with it."""

import json
from typing import Any, Self

from orchestrator.browser.driver import Driver
from proxy_addons.policy import parse_url

_OF_COOKIE = ("name", "value", "domain", "path", "expires", "httpOnly", "secure", "sameSite", "partitionKey")
_READ_STORAGE = "() => { try { return [origin, Object.entries(localStorage)] } catch { return null } }"
_RESTORE_STORAGE = """try {
  if (!localStorage.length) for (const [key, value] of (%s)[origin] ?? []) localStorage.setItem(key, value);
} catch {}"""


class LoginState:
    """Covers only the hosts that took part in the sign-in: another credential may not want to be kept."""

    def __init__(self, driver: Driver, hosts: set[str], cookies_before: list[Any] | None) -> None:
        self._driver = driver
        self._hosts = hosts
        self._cookies_before = cookies_before
        self._storage: dict[str, list[list[str]]] = {}

    @classmethod
    async def before_signing_in(cls, driver: Driver) -> Self:
        return cls(driver, set(), await _cookies(driver))

    @classmethod
    async def restore(cls, driver: Driver, saved: dict[str, Any]) -> Self:
        state = cls(driver, set(saved["hosts"]), None)
        state._storage = saved["storage"]
        async with driver.stage.on(None):
            await driver.stage.browser.send("Storage.setCookies", {"cookies": saved["cookies"]})
            await driver.stage.tabs.add_script(_RESTORE_STORAGE % json.dumps(saved["storage"]))
        return state

    def include(self, *urls: str) -> None:
        """Keep these hosts' state even if the sign-in changed none of their cookies."""
        self._hosts |= {parse_url(url).host for url in urls}

    async def capture(self) -> dict[str, Any]:
        cookies = await _cookies(self._driver)
        if self._cookies_before is not None:
            self._hosts |= {_host(cookie) for cookie in cookies if cookie not in self._cookies_before}
            self._cookies_before = None
        for origin, items in filter(None, await self._driver.run_in_frames(_READ_STORAGE)):
            if origin != "null" and parse_url(origin).host in self._hosts:
                self._storage[origin] = items
        kept = [cookie for cookie in cookies if any(_reaches(cookie, host) for host in self._hosts)]
        return {"hosts": sorted(self._hosts), "cookies": kept, "storage": self._storage}


async def _cookies(driver: Driver) -> list[Any]:
    async with driver.stage.on(None):
        cookies = (await driver.stage.browser.send("Storage.getCookies"))["cookies"]
    return [{name: cookie[name] for name in _OF_COOKIE if name in cookie} for cookie in cookies]


def _host(cookie: Any) -> str:
    return str(cookie["domain"]).removeprefix(".")


def _reaches(cookie: Any, host: str) -> bool:
    return host == _host(cookie) or (cookie["domain"].startswith(".") and host.endswith(cookie["domain"]))
