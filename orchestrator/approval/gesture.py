"""What the agent was doing when the page made a request. The driver tells it; an approver reads it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    """A value that the agent put into a field."""

    label: str  # As a person reads it on the page.
    name: str  # The control's `name`, or "".
    value: str  # What a form would send: an option's value, not its text.
    shown: str  # What the page shows: an option's text.


@dataclass(frozen=True, eq=False)
class Gesture:
    """One action that can make the page send something."""

    page_url: str
    control: str  # Such as `button "Place order"`, or "" for a navigation by address.
    entries: tuple[Entry, ...] = ()
    # Whether the page requested this URL from a timer of its own, and not because of the action.
    is_ambient: Callable[[str], Awaitable[bool]] | None = None
    # Whether the action was a link, and has led to another page as links do.
    has_followed_link: Callable[[], bool] = bool

    async def caused(self, url: str, is_navigation: bool) -> bool:
        """False for a request that only happened to come during this action."""
        # A frame that is navigating answers no question.
        return is_navigation or (bool(self.control) and not (self.is_ambient and await self.is_ambient(url)))
