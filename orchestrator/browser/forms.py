"""Putting a value or a file into a field, and making sure that it stayed there."""

from collections.abc import Sequence
from pathlib import Path

from orchestrator.browser import pointer
from orchestrator.browser.action import Action, Report
from orchestrator.browser.keyboard import enter_text
from orchestrator.browser.surroundings import Files
from orchestrator.browser.world import Handle
from orchestrator.errors import ActionError
from orchestrator.text import shorten

CHOOSER_PATIENCE = 1.0
MAX_FILES_LISTED = 20

type Value = str | bool | Sequence[str]


async def set_value(action: Action, field: Handle, value: Value, *, secret: bool = False) -> None:
    world = field.world
    plan = await world.call("planInput", id=field.id, value=value, secret=secret)
    field = Handle(world, plan["id"])  # A radio group's ref leads to one of its buttons.
    await action.watch_from(world)
    match plan["how"]:
        case "pick":
            return await _pick(action, field, str(value), plan["isOpen"])
        case "click":
            await pointer.click(action, field)
        case "set":
            async with action.performing(plan):
                await world.call("setValue", id=field.id)
        case "type":
            await _replace_text(action, field, plan, value if isinstance(value, str) else plan["wanted"])
            if (
                plan["offersOptions"]
                and not world.is_gone
                and await _click_option(action, field, str(value), required=False)
            ):
                return None
    if not world.is_gone and not action.news.has_failed:
        # What the field holds now needs telling only if it is not what was asked for.
        action.notes = [note for note in action.notes if not note.startswith("Now ")]
        if reformatted := await world.call("verifyInput", id=field.id):
            action.notes.append(reformatted)
    return None


async def _replace_text(action: Action, field: Handle, plan: Report, text: str) -> None:
    keyboard = action.tab.keyboard
    async with action.performing(plan, is_text=True):
        await field.world.call("selectText", id=field.id)
        if text:
            await enter_text(keyboard, text, each_key=plan["eachKey"])
        else:
            await keyboard.press("Delete")
        if not action.tab.is_navigating and not field.world.is_gone:
            await field.world.call("commitText", id=field.id)


async def _pick(action: Action, select: Handle, wanted: str, is_open: bool) -> None:
    """Choose in a scripted select as a person does: open it, search if it asks for that, and click."""
    if not is_open:
        await pointer.click(action, select)
    if not await _click_option(action, select, wanted, required=False):
        focus = await select.world.call("aimAtFocus", again=False)
        if focus.get("isField") and focus["takesKeys"] and not focus["refusal"]:
            async with action.performing(focus, is_text=True):
                await enter_text(action.tab.keyboard, wanted, each_key=focus["eachKey"])
        await _click_option(action, select, wanted, required=True)
    if not select.world.is_gone and (
        shown := await select.world.call("verifyChoice", id=select.id, wanted=wanted)
    ):
        action.notes.append(shown)


async def _click_option(action: Action, select: Handle, wanted: str, *, required: bool) -> bool:
    option = await select.world.call("findOption", id=select.id, wanted=wanted, required=required)
    if option is not None:
        await pointer.click(action, Handle(select.world, option))
    return option is not None


def vet_upload(name: str, folder: Path | None) -> Path:
    """The file that `name` means, if it really lies in the job's upload folder."""
    if folder is None:
        raise ActionError("This job may not upload. Its file would need `uploads: {from: FOLDER}`.")
    folder = folder.resolve()
    try:
        path = (folder / name).resolve(strict=True)
        if path.is_relative_to(folder) and path.is_file():
            return path
    except (OSError, ValueError, RuntimeError):
        pass  # One answer for all, so that nobody learns which files exist elsewhere.
    offered = sorted(path.name for path in folder.glob("[!.]*") if path.is_file() and not path.is_symlink())
    listed = ", ".join(offered[:MAX_FILES_LISTED]) or "nothing"
    raise ActionError(
        f"{shorten(name, 100)!r} is not a file in the job's upload folder, which holds: {listed}."
    )


async def upload(action: Action, target: Handle, paths: Sequence[Path], files: Files) -> None:
    if not paths:
        raise ActionError("Give the path of at least one file in the job's upload folder.")
    world, tab = target.world, action.tab
    chosen: dict[str, object]
    if subject := await world.call("planUpload", id=target.id, count=len(paths)):
        await action.watch_from(world)
        session, chosen = world.session, {"objectId": await world.node(subject["id"])}
    else:  # A button that opens a hidden input's chooser.
        await pointer.click(action, target)
        await action.pulse.within(CHOOSER_PATIENCE, lambda: tab.activity.file_chooser)
        if not tab.activity.file_chooser:
            raise ActionError(
                "That element was clicked, but asked for no file. Give the ref of a file field or its button."
            )
        session, node = tab.activity.file_chooser
        subject, chosen = await world.call("begin"), {"backendNodeId": node}
    remote = [await files.put(path) for path in paths]
    async with action.performing(subject):
        await session.send("DOM.setFileInputFiles", {"files": remote, **chosen})
