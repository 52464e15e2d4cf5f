import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addons import cdp_filter
from proxy_addons.cdp_filter import Refusal, WholeMessages, check_command
from proxy_addons.policy import Access, Policy, Site, SitePattern
from sandbox_image.framing import DOWNLOAD_FOLDER

POLICY = Policy((Site(SitePattern.parse("portal.example.com"), Access.READ),))


def command(method, **params):
    return json.dumps({"id": 7, "sessionId": "S", "method": method, "params": params}).encode()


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


@given(st.lists(st.binary().map(lambda data: data.replace(b"\0", b"") + b"\0")), st.integers(1, 9))
def test_messages_are_whole_however_the_pipe_is_cut(messages, piece):
    data, whole = b"".join(messages), WholeMessages()
    passed = [whole.feed(data[start : start + piece]) for start in range(0, len(data), piece)]
    assert b"".join(passed) == data
    assert all(part.endswith(b"\0") for part in passed if part)


@given(st.text(), st.sampled_from(["", "file:", "https://", "https://portal.example.com", "blob:", "about:"]))
def test_a_navigation_passes_only_if_the_policy_allows_it(rest, start):
    sent = command("Page.navigate", url=start + rest)
    is_refused = isinstance(check_command(sent, POLICY), Refusal)
    assert is_refused != POLICY.decide_navigation(start + rest).allowed


def test_an_endless_message_is_refused():
    with pytest.raises(ValueError, match="over 64 MiB"):
        WholeMessages().feed(b"x" * (cdp_filter.MAX_MESSAGE + 1))
