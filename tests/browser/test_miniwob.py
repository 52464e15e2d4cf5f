"""MiniWoB++ (Farama Foundation, MIT), judged by its own reward. Solvers see only what the toolset returns."""

import json
import mimetypes
import re
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.browser.model import ref_in, target
from tests.support.web import Reply

SEEDS = (1, 2, 3)
HTML = Path(find_spec("miniwob").origin).parent / "html"
# Seeds the task, hides the score board, and lifts the ten-second limit, which would make this a timed test.
SETUP = """<style>#reward-display, #click-canvas { display: none }</style>
    <script>Math.seedrandom(location.search); core.EPISODE_MAX_TIME = 600000</script>"""
SOLVERS = {}


def solves(*tasks):
    def register(solver):
        SOLVERS.update(dict.fromkeys(tasks, solver))
        return solver

    return register


@pytest.fixture(scope="module", autouse=True)
def suite(site):
    def serve(request):
        file = HTML / request.path.removeprefix("/wob/")
        if not file.is_file():
            return Reply(404)
        headers = {
            "Content-Type": f"{mimetypes.guess_type(file)[0]}; charset=utf-8",
            "Cache-Control": "max-age=600",
        }
        return Reply(200, headers, file.read_bytes() + (SETUP.encode() if file.suffix == ".html" else b""))

    site.route("GET /wob/*")(serve)


class Episode:
    def __init__(self, model, page):
        self.model = model
        self.goal = json.loads(page.splitlines()[0])
        self.page = page

    def asked(self, pattern):
        groups = re.search(pattern, self.goal).groups()
        return groups[0] if len(groups) == 1 else groups

    @property
    def quoted(self):
        return re.findall(r'"(.*?)"', self.goal)

    def all(self, role):
        """(name, ref) of each control with this role."""
        found = re.findall(rf'\b{role}(?: (".*?"))? \[(ref_\d+)\]', self.page)
        return [(json.loads(name) if name else "", ref) for name, ref in found]

    def named(self, role, name):
        return next((ref for own, ref in self.all(role) if own == name), None)

    def hinted(self, hint, after=""):
        return re.search(rf'(?s)\n.*?{re.escape(after)}.*?\[(ref_\d+)\] hint="{hint}', self.page)[1]

    async def look(self):
        self.page = await self.model.read()

    async def click(self, ref, member="left_click"):
        said = await self.model.click(ref, member)
        await self.look()
        return said

    async def press(self, name):
        return await self.click(self.named(r"(?:button|clickable|link)", name))

    async def answer(self, value):
        await self.model.fill(self.all("(?:textbox|spinbutton)")[-1][1], value)
        await self.press("Submit")


@solves("click-test")
async def _(e):
    await e.click(e.all("button")[0][1])


@solves("click-test-2", "click-button-sequence")
async def _(e):
    for name in re.findall("ONE|TWO", e.goal):
        await e.press(name)


@solves("click-button", "click-link", "unicode-test")
async def _(e):
    await e.press(e.quoted[0])


@solves("click-dialog", "click-dialog-2")
async def _(e):
    await e.press({"x": "Close"}.get(e.quoted[0], e.quoted[0]))


@solves("click-checkboxes", "click-checkboxes-large", "click-option")
async def _(e):
    for name, ref in e.all("(?:checkbox|radio)"):
        if name in e.asked("Select (.*) and click").split(", "):
            await e.model.fill(ref, True)
    await e.press("Submit")


@solves("choose-list", "click-scroll-list")
async def _(e):
    await e.model.fill(e.all("(?:combobox|listbox)")[0][1], e.asked("Select (.*) from the"))
    await e.press("Submit")


@solves("click-collapsible")
async def _(e):
    await e.click(e.all("tab")[0][1])
    await e.press("Submit")


@solves("click-tab")
async def _(e):
    await e.click(e.named("tab", e.asked(r"(Tab #\d)")))


@solves("click-tab-2", "click-collapsible-2")
async def _(e):
    for _, tab in e.all("tab"):
        if not e.named("clickable", e.quoted[0]):
            await e.click(tab)
    await e.press(e.quoted[0])


@solves("click-menu")
async def _(e):
    *path, last = e.asked("Select (.*)").split(">")
    for name in path:
        await e.click(e.named("menuitem", name), "hover")
    await e.click(e.named("menuitem", last))


@solves("navigate-tree")
async def _(e):
    while not e.named("clickable", e.quoted[0]):
        await e.click(e.hinted("hitarea expandable"))
    await e.press(e.quoted[0])


@solves("focus-text", "focus-text-2")
async def _(e):
    await e.click(e.all("textbox")[int((re.findall(r"\d", e.goal) or [1])[0]) - 1][1])


@solves("enter-text", "enter-text-dynamic")
async def _(e):
    await e.click(e.all("textbox")[0][1])
    await e.model.call("type", text=e.quoted[0])
    await e.press("Submit")


@solves("enter-text-2")
async def _(e):
    await e.answer(e.quoted[0].upper() if "upper" in e.goal else e.quoted[0].lower())


@solves("enter-date")
async def _(e):
    await e.answer(f"{datetime.strptime(e.asked('Enter (.*) as'), '%m/%d/%Y'):%Y-%m-%d}")


@solves("enter-time")
async def _(e):
    await e.answer(f"{datetime.strptime(e.asked('Enter (.*) as'), '%I:%M %p'):%H:%M}")


@solves("choose-date-easy")
async def _(e):
    await e.click(e.all("textbox")[0][1])
    await e.press(str(int(e.asked(r"/(\d+)/"))))
    await e.press("Submit")


@solves("copy-paste", "copy-paste-2")
async def _(e):
    texts = re.findall(r"\[(ref_\d+)\] value=", e.page)
    await e.click(texts[int((re.findall(r"\d", e.goal) or [1])[0]) - 1])
    await e.model.call("key", text="ctrl+a ctrl+c")
    await e.click(next(ref for _, ref in e.all("textbox") if ref not in texts))
    await e.model.call("key", text="ctrl+v")
    await e.press("Submit")


@solves("scroll-text")
async def _(e):
    words = re.findall(r"\w+", re.search('value="(.*)"', await e.model.read(ref=e.all("textbox")[0][1]))[1])
    await e.answer(words[0] if "first" in e.goal else words[-1])


@solves("find-word")
async def _(e):
    words = re.findall(r"\w+", (await e.model.call("get_page_text")).splitlines()[1])
    await e.answer(words[-1] if "last" in e.goal else words[int((re.findall(r"\d+", e.goal) or [1])[0]) - 1])


@solves("read-table")
async def _(e):
    await e.answer(re.search(rf"\| {e.asked('value of (.*) into')} \| (.*)", e.page)[1])


@solves("read-table-2")
async def _(e):
    for name, ref in e.all("textbox"):
        await e.model.fill(ref, re.search(rf"\| {name} \| (.*)", e.page)[1])
    await e.press("Submit")


@solves("simple-arithmetic")
async def _(e):
    a, sign, b = re.search(r"(-?\d+) ([-+x]) (-?\d+) =", e.page).groups()
    await e.answer({"+": int(a) + int(b), "-": int(a) - int(b), "x": int(a) * int(b)}[sign])


@solves("simple-algebra")
async def _(e):
    a, sign, b, result = re.search(r"(\w+) ([-+]) (\w+) = (-?\d+)", e.page).groups()

    def left_side(x):
        return int(a.replace("x", str(x))) + int(f"{sign}1") * int(b.replace("x", str(x)))

    await e.answer(next(x for x in range(-200, 200) if left_side(x) == int(result)))


@solves("guess-number")
async def _(e):
    low, high = 0, 9
    while not e.named("clickable", "START"):
        await e.answer(guess := (low + high) // 2)
        low, high = (guess + 1, high) if "higher" in e.page else (low, guess - 1)


@solves("find-greatest")
async def _(e):
    numbers = []
    for index in range(3):
        await e.click(e.all("clickable")[index][1])
        numbers.append(int(e.all("clickable")[index][0]))
    if (best := numbers.index(max(numbers))) != 2:
        await e.click(e.all("clickable")[best][1])
    await e.press("Submit")


@solves("odd-or-even")
async def _(e):
    for odd, number, even in re.findall(r'"Odd" \[(\w+)\]\n"(-?\d+)"\nbutton "Even" \[(\w+)\]', e.page):
        await e.click(odd if int(number) % 2 else even)
    await e.press("Submit")


@solves("buy-ticket")
async def _(e):
    tickets = re.findall(r'"(\d+)h (\d+)m"\nbutton "Book for \$(\d+)" \[(\w+)\]', e.page)
    pick = min if re.search("shortest|cheapest", e.goal) else max
    await e.click(
        pick(tickets, key=lambda t: int(t[0]) * 60 + int(t[1]) if "duration" in e.goal else int(t[2]))[3]
    )


@solves("form-sequence-2")
async def _(e):
    radio, number, box = e.asked(r'the (\d).. radio.*"(.*)" into the (\d)')
    await e.model.fill(e.all("radio")[int(radio) - 1][1], True)
    await e.model.fill(e.all("textbox")[int(box) - 1][1], number)
    await e.press("Submit")


@solves("form-sequence-3")
async def _(e):
    await e.click(e.all("clickable")[0][1])
    await e.press(e.asked("Choose (.*) from"))
    await e.press(e.quoted[0])


@solves("multi-orderings")
async def _(e):
    values = e.asked(r"for (.*) movies directed by (.*) from year (\d+)")
    for name, value in zip(("Genre", "Director", "Year"), values, strict=True):
        await e.model.fill(e.named("textbox", name), value)
    await e.press("Submit")


@solves("use-spinner")
async def _(e):
    number = int(e.asked(r"Select (-?\d+)"))
    for _ in range(abs(number)):
        await e.model.click(e.all("button")[number < 0][1])
    await e.press("Submit")


@solves("use-slider")
async def _(e):
    await e.click(e.hinted("(?:ui-)?slider"))
    while steps := int(e.asked(r"Select (-?\d+)")) - int(re.search(r'^"(-?\d+)"', e.page, re.MULTILINE)[1]):
        await e.model.call("key", text="Right" if steps > 0 else "Left", repeat=min(abs(steps), 100))
        await e.look()
    await e.press("Submit")


@solves("use-autocomplete")
async def _(e):
    start, *end = e.quoted
    e.page = await e.model.fill(e.all("textbox")[0][1], start)
    await e.click(
        next(
            ref for name, ref in e.all("clickable") if name.startswith(start) and name.endswith("".join(end))
        )
    )
    await e.press("Submit")


@solves("search-engine")
async def _(e):
    await e.model.fill(e.all("textbox")[0][1], e.quoted[0])
    await e.press("Search")
    page, place = divmod(int(e.asked(r"the (\d+)")) - 1, 3)
    if page:
        await e.press(str(page + 1))
    await e.click(e.all("link")[place][1])


@solves("social-media")
async def _(e):
    user, action = e.asked(r"user (@\w+),"), e.quoted[0]
    is_icon = action in {"Reply", "Retweet", "Like"}
    icon = e.hinted(action.lower() if is_icon else "more", after=f"{user} ")
    await e.click(icon, "hover")  # The icon has no size until its hover picture has loaded.
    await e.model.call("wait", duration=0.2)
    await e.click(icon)
    if not is_icon:
        await e.click(next(ref for name, ref in e.all("clickable") if name.startswith(action)))


@solves("email-inbox-delete", "email-inbox-important")
async def _(e):
    await e.click(e.hinted(e.asked(r"the (\w+) icon"), after=f'"{e.asked(r"by (\w+)")}"'))


@solves("email-inbox-reply", "email-inbox-forward")
async def _(e):
    await e.press(e.asked(r"by (\w+)"))
    await e.press("Reply" if e.quoted else "Forward")
    await e.model.fill(e.all("textbox")[0][1], e.quoted[0] if e.quoted else e.asked(r"to (\w+)\.$"))
    await e.click(e.hinted("send"))


@solves("terminal")
async def _(e):
    await e.click(e.all("clickable")[0][1])
    await e.model.call("type", text="ls\n")
    files = (await e.model.call("get_page_text")).split("user$ ls")[1].split("user$")[0].split()
    extension = (re.findall(r"extension (\.\S+)", e.goal) or [""])[0]
    name = next(name for name in files if (name.endswith(extension) if extension else "." not in name))
    await e.model.call("type", text=f"rm {name}\n")


@solves("scroll-text-2")
async def _(e):
    direction = "down" if "bottom" in e.goal else "up"
    for _ in range(2):
        await e.model.call("scroll", target=target((60, 100)), scroll_direction=direction, scroll_amount=10)
    await e.press("Submit")


def test_there_are_enough_kinds_of_task():
    assert len(SOLVERS) >= 40


@pytest.mark.parametrize("task", SOLVERS)
async def test_task_is_won(model, site, task):
    for seed in SEEDS:
        await model.click(ref_in(await model.go(site.url(f"/wob/miniwob/{task}.html?{seed}")), '"START"'))
        episode = Episode(model, await model.read())
        await SOLVERS[task](episode)
        reward = await model.call("javascript_exec", text="WOB_DONE_GLOBAL && WOB_RAW_REWARD_GLOBAL")
        assert reward == "1", f"seed {seed}: {episode.goal}\n{episode.page}"
