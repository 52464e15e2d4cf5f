"""Large writes: they work up to a limit, and are refused past it."""

import hashlib
import random

import psutil
import pytest

from orchestrator import open_session
from orchestrator.audit import read_audit_log
from orchestrator.errors import ActionError
from orchestrator.job.target import Target
from proxy_addons.flows import MAX_FIELD_TEXT
from proxy_addons.messages import MAX_REQUEST_BODY
from tests.writes.shop import GO, arrived

ANYTHING = {"allow": [{"request": "POST /orders", "fields": "any"}]}


async def test_an_upload_of_100_mb(any_shop, run, tmp_path):
    content = random.Random(1).randbytes(100 * 10**6)
    (tmp_path / "scan.pdf").write_bytes(content)
    any_shop.show(
        "<form method=post action=/orders enctype=multipart/form-data>"
        "<label>Scan <input type=file name=scan></label><button>Go</button></form>"
    )
    shown = []

    async def hook(approval):
        shown.extend(approval.files)
        return True

    upload = {"upload": {"label": "Scan"}, "with": "scan.pdf"}
    outcome = await run(any_shop.job(upload, GO, uploads={"from": str(tmp_path)}), confirm=hook)
    (tmp_path / "scan.pdf").unlink()

    assert (outcome.status, outcome.reason, shown) == ("succeeded", None, [("scan.pdf", len(content))])
    [request] = any_shop.writes
    received = request.body.partition(b"\r\n\r\n")[2][: len(content)]
    assert hashlib.sha256(received).digest() == hashlib.sha256(content).digest()


async def test_a_body_over_the_limit_is_refused_without_being_kept(any_shop, make_job, settings):
    megabytes = MAX_REQUEST_BODY // 10**6 + 1
    any_shop.button(
        f"const body = new Blob(Array({megabytes}).fill(new Blob([new Uint8Array(1e6)])));"
        "await fetch('/orders', {method: 'POST', body})"
    )
    async with open_session(make_job(any_shop.job(rules=ANYTHING)), settings=settings) as session:
        with pytest.raises(ActionError, match="was not sent: its body is over the limit of 250 MB"):
            await session.driver.click(await session.driver.locate(Target("button", "Go")))
        gate = psutil.Process(session._sandbox._gate_pid)
        assert gate.memory_info().rss < MAX_REQUEST_BODY * 0.6

    assert arrived(any_shop) == []
    assert "over the limit" in session.outcome.blocked[0].reason


async def test_more_text_than_an_approver_could_be_shown_is_refused(shop, run):
    shop.button(f"await post('/orders', {{note: 'x'.repeat({MAX_FIELD_TEXT})}})")
    outcome = await run(shop.job(GO, rules=ANYTHING))

    assert (outcome.status, arrived(shop)) == ("failed", [])
    assert "are over 8 MB" in outcome.reason


async def test_long_fields_push_no_other_off_the_record_and_a_cut_shows(shop, run):
    shop.button("await post('/orders', Array.from({length: 2000}, (_, n) => [`f${n}`, 'x'.repeat(3000)]))")
    outcome = await run(shop.job(GO, rules=ANYTHING))

    assert (outcome.status, len(shop.writes[0].form)) == ("succeeded", 2000)
    [recorded] = [
        event["fields"] for event in read_audit_log(outcome.run_dir) if event["event"] == "approval"
    ]
    assert [name for name, _ in recorded[:-1]] == [f"f{n}" for n in range(1500)]
    assert recorded[-1] == ["[cut]", "500 more fields"]
