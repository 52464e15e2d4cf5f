"""Each case breaks one rule in a request that is otherwise accepted."""

import base64
import io
import json
from http.client import HTTPConnection

import pytest
from PIL import Image

from tests.support.stand_in import Result, StandIn, browser, say
from tests.support.stand_in.rules import MEMBERS, TOOLSET

MODEL = "claude-opus-5-5"
CACHE = {"type": "ephemeral"}
TEXT = {"type": "text", "text": "Hi."}
TAB = {"tab_id": "t1", "title": "T", "url": "https://a.test/", "active": True}
OPENED = {"type": "tab_opened", "tab_id": "t1"}
DOWNLOAD = {"type": "download_completed", "download_id": "d1", "url": "https://a.test/f"}
THREADS = "message-threads-2026-08-12"
CLEARING = {"edits": [{"type": "clear_tool_uses_20250919"}]}


def chatter(model):
    while True:
        yield say("Go on.")


@pytest.fixture(scope="module")
def api():
    with StandIn(chatter, window=100_000) as stand_in:
        yield stand_in


def post(api, body, beta="", key=None):
    headers = {
        "authorization": f"Bearer {key or api.env['ANTHROPIC_API_KEY']}",
        "anthropic-version": "2026-10-21",
        "anthropic-beta": beta,
    }
    connection = HTTPConnection(api.url.removeprefix("http://"))
    connection.request("POST", "/v1/messages", json.dumps(body), headers)
    answer = json.load(connection.getresponse())
    connection.close()
    return answer


def rejection(api, body, beta=""):
    error = post(api, body, beta)["error"]
    assert api.rejections.pop() == error["message"]
    return json.dumps(error)


def request(*messages, **fields):
    messages = [user(TEXT), *messages]
    return {"model": MODEL, "max_tokens": 99, "tools": [{"type": TOOLSET}], "messages": messages, **fields}


def user(*content):
    return {"role": "user", "content": list(content)}


def toolset(**fields):
    return request(tools=[{"type": TOOLSET, **fields}])


def answered(*content, name="navigate", family="browser", before=(), **fields):
    call = {"type": "tool_use", "id": "c1", "name": name, "input": {}, "toolset_name": family}
    result = {
        "type": "tool_result",
        "tool_use_id": "c1",
        "toolset_name": family,
        "content": content,
        **fields,
    }
    return request({"role": "assistant", "content": [call]}, user(*before, result))


def state(*tabs, **fields):
    return {"type": "browser_state", "tabs": tabs or [TAB], **fields}


def changed(*changes):
    return answered(state(state_changes=changes))


def image(width, height, padding=0):
    png = io.BytesIO()
    Image.new("1", (width, height)).save(png, "PNG")
    data = base64.b64encode(png.getvalue() + bytes(padding)).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


ACCEPTED = [
    toolset(configs={"zoom": {"enabled": False}}),
    answered(TEXT, image(2576, 8), state(TAB, {**TAB, "tab_id": "t2", "active": False})),
    answered(state(state_changes=[OPENED, DOWNLOAD]), name="new_tab"),
    answered(TEXT, name="list_tabs", is_error=True),
    answered(TEXT, family=None),
    answered(*[image(8, 8)] * 600),
    request(system=[{**TEXT, "cache_control": CACHE}] * 3, cache_control=CACHE),
]
REJECTED = [
    ("undeclared fields: ['name']", toolset(name="web")),
    ("strict", toolset(strict=True)),
    ("['input_examples']", toolset(input_examples=[])),
    ("['defer_loading']", toolset(defer_loading=True)),
    ("direct callers", toolset(allowed_callers=["code_execution_20260120"])),
    ("unknown member", toolset(configs={"teleport": {}})),
    ("['speed']", toolset(configs={"zoom": {"speed": 1}})),
    ("mixed deferral", toolset(configs={"zoom": {"defer_loading": True}})),
    ("disabled", toolset(configs={name: {"enabled": False} for name in MEMBERS})),
    ("duplicate toolset", request(tools=[{"type": TOOLSET}] * 2)),
    (
        "named browser",
        request(tools=[{"type": TOOLSET}, {"name": "browser", "input_schema": {"type": "object"}}]),
    ),
    ("input_schema", request(tools=[{"name": "t", "input_schema": {"type": "object", "required": 1}}])),
    ("force", request(tool_choice={"type": "tool", "name": "navigate"})),
    ("force", request(tool_choice={"type": "any"})),
    ("does not support", request(model="claude-haiku-4-5")),
    ("not_found_error", request(model="claude-nonesuch")),
    ("temperature", request(temperature=0)),
    ("adaptive", request(thinking={"type": "enabled", "budget_tokens": 1024})),
    ("max_tokens", request(max_tokens=128_001)),
    ("needs its beta", request(context_management=CLEARING)),
    ("breakpoints", request(system=[{**TEXT, "cache_control": CACHE}] * 4, cache_control=CACHE)),
    ("non-empty content", request({"role": "assistant", "content": []}, user(TEXT))),
    ("non-empty", request(user({"type": "text", "text": ""}))),
    ("not valid JSON", request(user({"type": "text", "text": "\ud800"}))),
    ("too long", request(user({"type": "text", "text": "x" * 400_000}))),
    ("needs one tool_result", request(answered()["messages"][1], user(TEXT))),
    ("needs one tool_result", answered(TEXT, tool_use_id="other")),
    ("come first", answered(TEXT, before=[TEXT])),
    ("toolset_name", answered(TEXT, toolset_name=None)),
    ("toolset_name", answered(TEXT, toolset_name="computer")),
    ("toolset_name", answered(TEXT, family=None, toolset_name="browser")),
    ("unsupported block", answered({"type": "document"})),
    ("needs content", answered(is_error=True)),
    ("repeated", answered(state(), state())),
    ("successful member", answered(state(), is_error=True)),
    ("successful member", answered(state(), family=None)),
    ("duplicate tab", answered(state(TAB, TAB))),
    ("one tab", answered(state({**TAB, "active": False}))),
    ("one tab", answered(state(TAB, {**TAB, "tab_id": "t2"}))),
    ("too many tabs", answered(state(*[TAB] * 101))),
    ("too many tabs or changes", changed(*[OPENED] * 201)),
    ("empty state_changes", changed()),
    ("unlisted tab", changed({**OPENED, "tab_id": "t2"})),
    ("one download", changed(DOWNLOAD, DOWNLOAD)),
    ("['name']", changed({**DOWNLOAD, "name": "f"})),
    ("negative", changed({**DOWNLOAD, "size_bytes": -1})),
    ("empty id", changed({**DOWNLOAD, "download_id": ""})),
    ("too long", answered(state({**TAB, "title": "x" * 4097}))),
    ("control", answered(state({**TAB, "title": "a\u2028b"}))),
    ("exactly one browser_state", answered(TEXT, state(), name="list_tabs")),
    ("new_tab", answered(state(), name="new_tab")),
    ("too large", answered(image(2577, 8))),
    ("too large", answered(image(2000, 2000))),
    ("many-image", answered(image(2001, 8), *[image(8, 8)] * 20)),
    ("too many images", answered(*[image(8, 8)] * 601)),
]


@pytest.mark.parametrize("body", ACCEPTED)
def test_accepts(api, body):
    assert post(api, body)["stop_reason"] == "end_turn"


@pytest.mark.parametrize(("words", "body"), REJECTED)
def test_rejects(api, words, body):
    assert words in rejection(api, body)


def test_rejects_by_header_and_by_size(api):
    assert post(api, request(), key="wrong")["error"]["type"] == "authentication_error"
    assert "fine-grained" in rejection(api, request(), "fine-grained-tool-streaming-2025-05-14")
    assert "10 MB" in rejection(api, answered(image(8, 8, padding=7_600_000)))
    assert "request_too_large" in rejection(api, request(system="x" * 32_000_000))


def test_thinking_is_bound_to_all_that_came_before(api):
    messages = []
    for _ in range(3):
        messages += [{"role": "assistant", "content": post(api, request(*messages))["content"]}, user(TEXT)]

    def replaced(index, message):
        return request(*messages[:index], message, *messages[index + 1 :])

    unthinking = {"role": "assistant", "content": [say("Go on.")]}
    for body in (
        replaced(1, user({**TEXT, "cache_control": CACHE})),
        *(replaced(i, unthinking) for i in (0, 4)),
    ):
        assert "error" not in post(api, body)
    assert "in the middle" in rejection(api, replaced(2, unthinking))
    for body in (
        replaced(1, user(say("Ho."))),
        request(*messages, system="New."),
        request(*messages, tools=[]),
    ):
        assert "bound to a different conversation" in rejection(api, body)


def test_threads(api):
    started = post(api, request(thread={"type": "create"}), THREADS)
    thread = {"type": "continue", "previous_message_id": started["id"]}
    follow_up = {"model": MODEL, "max_tokens": 99, "messages": [user(TEXT)], "thread": thread}
    for words, change in [
        ("no system or tools", {"system": "New."}),
        ("thread_fingerprint_mismatch", {"cache_control": CACHE}),
        ("thread_unsupported_request", {"context_management": CLEARING}),
        ("thread_not_found", {"thread": {**thread, "previous_message_id": "msg_0"}}),
    ]:
        assert words in rejection(api, {**follow_up, **change}, THREADS)
    assert post(api, follow_up, THREADS)["usage"]["input_tokens"] > started["usage"]["input_tokens"]
    assert "thread_already_continued" in rejection(api, follow_up, THREADS)


async def test_serves_the_sdks_own_runner(bench):
    def script(model):
        page = yield browser("read_page")
        yield browser("left_click", target=page.ref("button"))
        yield say("Ordered.")

    with StandIn(script) as api:
        async with api.client() as client:
            options = {"model": MODEL, "max_tokens": 999, "messages": [user(TEXT)]}
            await client.beta.messages.tool_runner(tools=[bench.browser], **options).until_done()
    assert bench.browser.clicked == ["ref_2"]
    assert api.requests[-1].body["thread"]["type"] == "continue"


def test_a_failing_script_an_ended_one_and_a_rejection_each_fail_the_test():
    def failing(model):
        yield say(str(1 / 0))

    def ended(model):
        yield from ()

    with pytest.raises(ZeroDivisionError), StandIn(failing) as api:
        post(api, request())
    with pytest.raises(AssertionError, match="script ended"), StandIn(ended) as api:
        post(api, request())
    with pytest.raises(AssertionError, match="top_k"), StandIn(chatter) as api:
        post(api, request(top_k=1))


def test_references_are_found_by_role_and_name():
    tree = """form [ref_1]
      button "Save all" [ref_2]
      button "Save" [ref_3] disabled
      link "A \\"b\\"" [ref_4]"""
    page = Result({"content": tree})
    wanted = [("form",), ("button", "all"), ("button", "Save"), ("link", 'A "b"')]
    assert [page.ref(*line)["ref"] for line in wanted] == ["ref_1", "ref_2", "ref_3", "ref_4"]
    with pytest.raises(AssertionError, match="no link 'Save'"):
        page.ref("link", "Save")
