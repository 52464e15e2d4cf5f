import io
import shutil

from PIL import Image

from orchestrator import open_session
from tests.support import backstage
from tests.support.records import FakeRun, command

HOSTILE = (
    "\"'></style></title><img src=/leak onerror=\"document.title='run'\">"
    "<script>fetch('/leak')</script>{{7*7}}\u202e"
)


def report(archive, *arguments):
    return command(archive.home, "audit", "report", *arguments).stdout


def hostile_run(archive):
    run = FakeRun(archive, job=HOSTILE)
    run.log.record("navigation", url=HOSTILE, tab=HOSTILE)
    run.log.record("model_turn", turn=1, stop_reason=None, cost=0, text=f"The page's title is {HOSTILE}")
    run.log.record("action", decision=HOSTILE, action=HOSTILE, category=HOSTILE, url=HOSTILE)
    run.log.record("download", url=HOSTILE, path=HOSTILE, sha256=HOSTILE, size=1)
    run.write(f"https://portal.example.com/{'long' * 100}{HOSTILE}", [(HOSTILE, HOSTILE)], approver=HOSTILE)
    run.request(f"javascript:{HOSTILE}", "blocked", reason=HOSTILE)
    Image.new("RGB", (64, 36), "teal").save(picture := io.BytesIO(), "PNG")
    (run.folder / "last-page.png").write_bytes(picture.getvalue())
    return run.seal()


async def test_in_a_browser_every_value_is_text_and_nothing_is_loaded(archive, site, settings, make_job):
    hostile_run(archive)
    pages = [site.page("/run", report(archive, "last")), site.page("/period", report(archive))]
    async with open_session(
        make_job({"sites": {site.origin: "read"}, "browser": {"viewport": "360x700"}}), settings=settings
    ) as session:
        for url in pages:
            await session.driver.navigate(url)
            seen = await backstage.evaluate(
                session,
                """(() => {
                  document.querySelectorAll("details").forEach((each) => each.open = true);
                  return {
                    title: document.title,
                    text: document.body.innerText,
                    images: [...document.images].map((image) => image.naturalWidth),
                    active: document.querySelectorAll("script, [onerror], a:not([href^='#'])").length,
                    overflow: document.documentElement.scrollWidth - innerWidth,
                  };
                })()""",
            )
            assert seen["title"].startswith("Cordon audit report")
            assert (seen["images"], seen["active"]) == ([64], 0)
            assert seen["overflow"] <= 0
            assert seen["text"].count(HOSTILE[:-1] + r"\u202e") >= 8
            assert "The record is intact" in seen["text"]
    assert [request.path for request in site.requests] == ["/", "/run", "/period"]


def test_a_filter_narrows_it(archive):
    for host in ("a.example", "b.example"):
        run = FakeRun(archive)
        run.write(f"https://{host}/orders", approver=f"approver of {host}")
        run.seal()
    page = report(archive, "--host", "a.example", "--month", "this")
    assert ("approver of a.example" in page, "b.example" in page) == (True, False)


def test_it_says_when_the_record_was_altered_or_a_run_is_gone(archive):
    damaged, gone = hostile_run(archive), hostile_run(archive)
    damaged.log.path.write_bytes(damaged.log.path.read_bytes() + b"[oops\n")
    shutil.rmtree(gone.folder)
    page = report(archive)
    assert "The record was altered" in page
    assert f"{damaged.id}: audit.jsonl:" in page
    assert f"{gone.id}: its folder was deleted" in page


def test_a_run_that_was_edited_to_slip_past_the_filter_shows(archive):
    run = FakeRun(archive)
    run.write("https://a.example/orders")
    run.seal().log.path.write_bytes(run.log.path.read_bytes().replace(b"a.example", b"b.example"))
    assert "The record was altered" in report(archive, "--host", "a.example")


def test_a_persons_denial_is_a_write_and_a_pages_own_is_a_block(archive):
    run = FakeRun(archive)
    for approver in ("ada", "bob", "cordon"):
        run.write("https://a.example/orders", approver=approver, ruling="denied")
    page = report(archive, run.seal().id)
    assert "<b>2</b>writes not sent" in page
    assert "<b>1</b>blocked" in page


def test_it_has_the_pictures_that_the_console_kept(archive):
    run = FakeRun(archive)
    (run.folder / "screenshots").mkdir()
    Image.new("RGB", (64, 36)).save(run.folder / "screenshots" / "0001-watched.jpg")
    assert 'src="data:image/jpeg' in report(archive, run.seal().id)


def test_a_run_that_crashed_before_its_log_was_made_does_not_stop_it(archive):
    FakeRun(archive).seal()
    (archive.runs / "20200101-000000-00000000").mkdir()
    assert "A part of the record has no seal" in report(archive)
