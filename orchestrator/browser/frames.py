"""A tab's frames, as its events tell of them. No I/O."""

from dataclasses import dataclass

from orchestrator.browser.devtools import Message

BLANK = "about:blank"
MAX_FRAMES = 5000  # Chromium allows a page 1,000.


@dataclass
class _Frame:
    parent: str | None
    url: str = BLANK


class Frames:
    def __init__(self, top: str) -> None:
        self._frames = {top: _Frame(None)}

    def attach(self, frame_id: str, parent: str, url: str = BLANK) -> None:
        if len(self._frames) > MAX_FRAMES:
            raise ValueError(f"over {MAX_FRAMES} frames in a tab")
        if parent in self._frames:  # So that no frame can be its own ancestor.
            self._frames.setdefault(frame_id, _Frame(parent, url))

    def learn(self, tree: Message) -> None:
        """From `Page.getFrameTree`: the frames that came before their events could be heard."""
        for child in tree.get("childFrames", ()):
            self.attach(child["frame"]["id"], tree["frame"]["id"], child["frame"]["url"])
            self.learn(child)

    def arrive(self, frame_id: str, url: str) -> None:
        self._remove_children(frame_id)
        if frame := self._frames.get(frame_id):
            frame.url = url

    def remove(self, frame_id: str) -> None:
        self._remove_children(frame_id)
        self._frames.pop(frame_id, None)

    def has_children(self, frame_id: str) -> bool:
        return any(frame.parent == frame_id for frame in self._frames.values())

    def address_of(self, frame_id: str) -> str:
        """For the policy. A blank or `srcdoc` frame has the address of the document around it."""
        frame = self._frames.get(frame_id, _Frame(None))
        while frame.parent and not frame.url.startswith("http"):
            frame = self._frames[frame.parent]
        return frame.url

    def _remove_children(self, frame_id: str) -> None:
        gone = {frame_id}
        for child_id, frame in list(self._frames.items()):  # A parent comes before its children.
            if frame.parent in gone:
                gone.add(child_id)
                del self._frames[child_id]
