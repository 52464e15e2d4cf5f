"""The same calls through Cordon and its peers, on real applications: their time, and what the model reads."""

import base64
import io
import json
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from statistics import geometric_mean

from PIL import Image

from benchmarks import losses, scenes
from benchmarks.adminer import Adminer
from benchmarks.bench import Bench, Samples, check, milliseconds
from benchmarks.contenders import CONTENDERS, Contender, Cordon
from benchmarks.report import Cell, Measure, Table, comparison, ratio, targets
from benchmarks.scenes import Scene
from tests.support.apps import DjangoAdmin, DokuWiki, Roundcube

MOST_OF_PEER = 0.5
EFFECT_LIMIT = 20_000  # ms
_SCROLLED = "[...document.querySelectorAll('*')].some((element) => element.scrollTop > 0)"
_NAMES = [kind.name for kind in CONTENDERS]


async def run(bench: Bench) -> list[Table]:
    samples = Samples(bench.rounds)
    async with AsyncExitStack() as stack:
        pages = [
            scenes.django_admin(stack.enter_context(DjangoAdmin())),
            scenes.dokuwiki(stack.enter_context(DokuWiki())),
            scenes.roundcube(stack.enter_context(Roundcube())),
            scenes.adminer(stack.enter_context(Adminer())),
        ]
        sites = {page.application.origin: {"access": "read", **page.rules} for page in pages}
        contenders = []
        for kind in CONTENDERS:
            cookies = [cookie for page in pages for cookie in page.application.signed_in_cookies()]
            contenders.append(await stack.enter_async_context(kind(bench, cookies, sites=sites)))
        visits = [Visit(contender, page, samples) for page in pages for contender in contenders]
        for visit in samples.turns(visits):
            await visit.play()
    return _tables(samples, [visit for visit in visits if isinstance(visit.contender, Cordon)])


class Visit:
    """One contender's calls on one page."""

    def __init__(self, contender: Contender, scene: Scene, samples: Samples) -> None:
        self.contender = contender
        self.scene = scene
        self.characters: dict[str, int] = {}  # of each action's last result
        self._samples = samples

    async def play(self) -> None:
        last_row = json.dumps(self.scene.rows[-1][:2])
        loaded = f"{last_row}.every((cell) => document.body.innerText.includes(cell))"
        await self._timed("navigate", self.contender.navigate(self.scene.url), loaded)
        await self._look()
        await self._act()
        self._note("all results", sum(self.characters.values()))

    async def _look(self) -> None:
        contender, scene = self.contender, self.scene
        reading = await self._timed("read", contender.read())
        controls = await contender.evaluate(losses.VISIBLE_CONTROLS)
        self._note("whole page", len(reading))
        self._note("floor", losses.floor(scene.rows, contender.elements(reading), reading))
        self._note("rows", len(scene.rows))
        self._note("controls", len(controls))
        self._note("lost rows", len(losses.lost_rows(scene.rows, reading)))
        self._note("lost controls", len(losses.lost_controls(controls, contender.elements(reading))))

        text = await self._timed("page text", contender.page_text())
        self._check(not losses.lost_rows(scene.rows, text), "page text")
        found = await self._timed("find", contender.find(scene.sought))
        self._check(any(scene.sought in line and "[" in line for line in found.splitlines()), "find")

        contender.image = ""
        await self._timed("screenshot", contender.screenshot())
        image = Image.open(io.BytesIO(base64.b64decode(contender.image)))
        self._check(image.size == (1280, 720) and image.entropy() > 2, "screenshot")

    async def _act(self) -> None:
        contender, scene = self.contender, self.scene
        field = await self._ref(scene.field_role)
        holds = f"document.querySelector('{scene.field}').value == '{{}}'".format
        await contender.click(field)
        await self._timed("type", contender.type(field, "hex bolts"), holds("hex bolts"))
        await self._timed("key", contender.press("Backspace"), holds("hex bolt"))
        await self._timed("form input", contender.fill(field, "valve"), holds("valve"))
        await contender.fill(field, "")  # So that no list of suggestions covers what comes next.
        if scene.scrolls:
            await contender.point()
            self._check(not await contender.evaluate(_SCROLLED), "scroll")
            await self._timed("scroll", contender.scroll(), _SCROLLED)
        for action, click in (("click that stays", scene.staying), ("click that navigates", scene.leaving)):
            ref = await self._ref(click.role, click.name)
            self._check(not await contender.evaluate(click.effect), action)
            await self._timed(action, contender.click(ref), click.effect)

    async def _timed(self, action: str, call: Awaitable[str], effect: str | None = None) -> str:
        """A call that returns before its effect shows is timed up to the start of the look that sees it."""
        start = milliseconds()
        said = await call
        end = milliseconds()
        while effect and not await self.contender.evaluate(effect):
            end = milliseconds()
            self._check(end - start < EFFECT_LIMIT, action)
        self._note(action, end - start)
        self.characters[action] = len(said)
        return said

    async def _ref(self, role: str, name: str = "") -> str:
        return self.contender.ref(await self.contender.read(), role, name)

    def _note(self, figure: str, value: float) -> None:
        self._samples.add(value, self.scene.name, figure, self.contender.name)

    def _check(self, holds: bool, action: str) -> None:
        check(holds, f"{self.contender.name} on {self.scene.name}: the check of '{action}' failed.")


def _tables(samples: Samples, visits: list[Visit]) -> list[Table]:
    def medians(page: str, figure: str) -> list[float]:
        return [samples.median(page, figure, name) for name in _NAMES]

    pages = [visit.scene.name for visit in visits]
    times: dict[str, list[float]] = {}
    means = {}
    for group, members in _groups(visits).items():
        own = {
            f"{visit.scene.name}: {action}": medians(visit.scene.name, action)
            for visit in members
            for action in visit.characters
        }
        means[group] = [geometric_mean(each) for each in zip(*own.values(), strict=True)]
        times |= {**own, f"**Geometric mean: {group}**": means[group]}
    sizes = {
        f"{page}: {figure}": medians(page, figure)
        for figure in ("whole page", "all results")
        for page in pages
    }
    for page in pages:
        sizes[f"{page}: Cordon's floor"] = [medians(page, "floor")[0], *medians(page, "whole page")[1:]]
    lost: list[list[Cell]] = []
    for page in pages:
        for what in ("rows", "controls"):
            pairs = zip(medians(page, f"lost {what}"), medians(page, what), strict=True)
            lost.append([f"{page}: {what}", *(f"{missing:g} of {total:g}" for missing, total in pairs)])
    our_losses = sum(medians(page, f"lost {what}")[0] for page in pages for what in ("rows", "controls"))
    return [
        targets(
            *((f"{Measure.ACTIONS}: {group}", ratio(each), MOST_OF_PEER) for group, each in means.items()),
            *(
                (f"{Measure.CHARACTERS}: {page}", ratio(medians(page, "whole page")), MOST_OF_PEER)
                for page in pages
            ),
            (f"{Measure.CHARACTERS}: rows and controls lost", round(our_losses), 0),
        ),
        comparison("Time, ms", _NAMES, times),
        comparison("Characters", _NAMES, sizes),
        Table(("Lost from the reading", *_NAMES), lost),
    ]


def _groups(visits: list[Visit]) -> dict[str, list[Visit]]:
    """The applications that Cordon is tuned to count together, and any other by itself."""
    return {
        "tuned to": [visit for visit in visits if visit.scene.is_tuned_to],
        **{f"{visit.scene.name}, not tuned to": [visit] for visit in visits if not visit.scene.is_tuned_to},
    }
