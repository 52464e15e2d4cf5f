"""The job's `actions`, where they depend on what an action turns out to touch: a frame's site, a button."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from orchestrator.browser.surroundings import Surroundings
from orchestrator.browser.world import World

if TYPE_CHECKING:
    from orchestrator.job import Plan


class Permits:
    def __init__(self, plan: "Plan", surroundings: Surroundings) -> None:
        self._plan = plan
        self._surroundings = surroundings
        self._categories: Sequence[str] = ()
        self._description = ""
        self._granted: set[tuple[str, object]] = set()

    @contextmanager
    def extending(self, categories: Sequence[str], description: str, url: str) -> Iterator[None]:
        """The caller has been permitted `categories` at `url`. Inside, whatever goes beyond is asked for."""
        self._categories, self._description = categories, description
        self._granted = {(category, self._site_of(url)) for category in categories}
        try:
            yield
        finally:
            self._categories = ()

    async def require(self, worlds: Sequence[World], *also: str) -> None:
        """Raises `ActionError` unless each of these documents may be acted on."""
        if not self._categories:
            return
        for world in worlds:
            url = await world.address()
            for category in (*self._categories, *also):
                key = category, self._site_of(url)
                if key not in self._granted and self._plan.action_rule(category, url) != "allow":
                    await self._surroundings.permit(category, self._description, url)
                    self._granted.add(key)

    def _site_of(self, url: str) -> object:
        site = self._plan.policy.site_for(url)
        return site and site.pattern
