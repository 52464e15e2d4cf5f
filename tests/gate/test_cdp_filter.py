import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addons import cdp_filter
from proxy_addons.cdp_filter import Refusal, Splitter, check_command, is_sound
from proxy_addons.policy import Access, Policy, Site, SitePattern
from sandbox_image.framing import DOWNLOAD_FOLDER

POLICY = Policy((Site(SitePattern.parse("portal.example.com"), Access.READ),))
GUID = "0b6f1c9e-1234-4abc-8def-0123456789ab"
BEGINS = {"guid": GUID, "url": "https://a/", "suggestedFilename": "a.pdf", "frameId": "F"}


def command(method, **params):
    return json.dumps({"id": 7, "sessionId": "S", "method": method, "params": params})


@pytest.mark.parametrize("method", ["Page.navigate", "Target.createTarget"])
@pytest.mark.parametrize(
    "url",
    [
        "file:///etc/os-release",
        " JaVa\tScript:alert(1)",
        "view-source:https://portal.example.com/",
        "http://localhost/",
    ],
)
def test_only_the_jobs_pages_can_be_opened(method, url):
    refusal = check_command(command(method, url=url), POLICY)
    assert isinstance(refusal, Refusal)
    assert json.loads(refusal.reply).keys() == {"id", "sessionId", "error"}

    for fine in (command(method, url="https://portal.example.com/"), command(method, url="about:blank")):
        assert check_command(fine, POLICY) == fine


def test_downloads_go_to_the_relays_folder_or_nowhere():
    ours = command("Browser.setDownloadBehavior", behavior="allowAndName", downloadPath=DOWNLOAD_FOLDER)
    other = command("Browser.setDownloadBehavior", behavior="allow", downloadPath="/home/me")
    assert check_command(ours, POLICY) == ours
    assert json.loads(check_command(other, POLICY))["params"] == {"behavior": "deny"}


@pytest.mark.parametrize(
    ("message", "passes"),
    [
        ({"id": 1, "result": {"value": "\ud800"}}, True),
        ({"method": "Browser.downloadWillBegin", "params": BEGINS}, True),
        (
            {"method": "Browser.downloadWillBegin", "params": BEGINS | {"guid": "../../.ssh/id_ed25519"}},
            False,
        ),
        ({"method": "Browser.downloadWillBegin", "params": BEGINS | {"guid": 5}}, False),
        ({"method": "Page.downloadProgress", "params": {"guid": GUID}}, False),
        ({"method": "error", "params": {}}, False),
        ({"method": "Page.loadEventFired"}, False),
        ({"id": -9999}, False),
        ({"id": 1, "result": float("nan")}, False),
        ([], False),
    ],
)
def test_what_playwright_would_choke_on_is_dropped(message, passes):
    assert is_sound(json.dumps(message)) is passes


@given(st.one_of(st.text(), st.text('[]{}":,1')))
def test_nothing_passes_that_is_not_a_json_object(text):
    assert not is_sound(text) or isinstance(json.loads(text), dict)


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"))), st.integers(1, 9))
def test_messages_are_whole_however_the_pipe_is_cut(messages, piece):
    data, splitter = "".join(message + "\0" for message in messages).encode(), Splitter()
    assert [
        m for start in range(0, len(data), piece) for m in splitter.feed(data[start : start + piece])
    ] == messages


def test_an_endless_message_is_refused():
    with pytest.raises(ValueError, match="over 64 MiB"):
        Splitter().feed(b"x" * (cdp_filter.MAX_MESSAGE + 1))
