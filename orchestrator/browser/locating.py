"""The one element that a step's target names, in whichever frame it is."""

from difflib import SequenceMatcher
from typing import Any

from orchestrator.browser.reading import NotFound
from orchestrator.browser.world import Handle, World
from orchestrator.errors import ActionError
from orchestrator.job.target import Target


async def locate(main: World, target: Target, within: Handle | None, *, exact: bool, twins: bool) -> Handle:
    kind = "img" if target.kind == "image" else target.kind
    if within and await within.world.call("frameName", id=within.id) is not None:
        main, within = await within.world.child(within.id), None
    worlds = [within.world] if within else [world async for world in main.with_descendants()]
    options = {"within": within and within.id, "exact": exact, "twins": twins}
    answers = {
        world: await world.read("locate", kind=kind, value=target.value, **options) for world in worlds
    }
    closest = min(answer["closeness"] for answer in answers.values())
    best = {world: answer for world, answer in answers.items() if answer["closeness"] == closest}
    matches = [
        (Handle(world, handle_id), line)
        for world, answer in best.items()
        for handle_id, line in answer["matches"]
    ]
    if not matches:
        place = "in it" if within else "on the page"
        raise NotFound(f"Nothing {place} matches {target}.{_nearest(target, list(answers.values()))}")
    if len(matches) > 1:
        count = sum(answer["count"] for answer in best.values())
        listed = "; ".join(line for _, line in matches)
        raise ActionError(
            f"{target} matches {count} elements, and must match one: {listed}. "
            "Name it more exactly, or use css."
        )
    return matches[0][0]


def _nearest(target: Target, answers: list[dict[str, Any]]) -> str:
    def likeness(candidate: tuple[str, str]) -> float:
        role, name = candidate
        return SequenceMatcher(None, target.value.lower(), name.lower()).ratio() + 0.2 * (role == target.kind)

    nearby = {(role, name): None for answer in answers for role, name in answer["nearby"]}
    nearest = sorted(nearby, key=likeness, reverse=True)[:3]
    return f" Nearest: {', '.join(str(Target(*candidate)) for candidate in nearest)}." if nearest else ""
