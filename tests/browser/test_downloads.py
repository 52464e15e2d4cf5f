import asyncio
import hashlib
from contextlib import suppress

import psutil
import pytest

from orchestrator.browser.tabs import MAX_TABS
from orchestrator.demo.pdf import text_pdf
from orchestrator.errors import ActionError
from proxy_addons.masking import MASK
from tests.browser.model import Refused, ref_in, target
from tests.support.web import Drop, Reply, redirect

CSV = b"part,price\r\nX-42,4.20\r\n"


def attachment(name, body, **headers):
    return Reply(
        200,
        {
            "Content-Type": "application/octet-stream",
            "Content-Disposition": f'attachment; filename="{name}"',
            **headers,
        },
        body,
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("invoices")


@pytest.fixture(scope="module")
async def shared_model(open_model, folder):
    async with open_model(downloads={"types": ["pdf", "csv"], "max_size": "1MB", "to": str(folder)}) as model:
        yield model


WAYS = {
    "link": "<a href=/file>Get</a>",
    "attribute": "<a href=/inline.pdf download>Get</a>",
    "inline": "<a href=/inline.pdf>Get</a>",
    "tab": "<a href=/file target=_blank>Get</a>",
    "post": "<form method=post action=/file><button>Get</button></form>",
    "redirect": "<a href=/signed>Get</a>",
    "frame": "<button onclick='f.src = `/file`'>Get</button><iframe id=f hidden></iframe>",
    "blob": """<button onclick="fetch('/file').then((r) => r.blob()).then((blob) => Object.assign(
        document.createElement('a'), {href: window.URL.createObjectURL(blob),
        download: 'made.pdf'}).click())">Get</button>""",
}


@pytest.mark.parametrize("way", WAYS)
async def test_a_file_arrives_whole(model, site, other, folder, way):
    body = text_pdf(way, ["Total: 12.50"])
    site.route("* /file")(lambda _: attachment(f"{way}.pdf", body))
    site.page("/inline.pdf", Reply(200, {"Content-Type": "application/pdf"}, body))
    site.page("/signed", redirect(other.page("/bucket", attachment("signed.pdf", body)) + "?signature=abc"))
    await model.show(WAYS[way])
    said = await model.click("Get")
    download = model.driver.downloads[-1]
    assert f'Downloaded "{download.path.name}"' in said
    assert (download.path.parent, download.path.read_bytes()) == (folder, body)
    assert download.sha256 == hashlib.sha256(body).hexdigest()
    assert [change["type"] for change in model.changes] == ["download_completed"] and "abc" not in str(
        model.changes
    )
    assert len(model.tabs) == 1


async def test_tabs_that_open_only_for_a_download_do_not_pile_up(model, site):
    site.route("GET /file")(lambda _: attachment("same.csv", CSV))
    await model.show(WAYS["tab"])
    for _ in range(MAX_TABS + 1):
        assert "Downloaded" in await model.click("Get")


async def test_the_model_can_read_what_it_downloaded(model, site):
    await model.go(site.page("/a", attachment("read.pdf", text_pdf("Invoice", ["Total: 99.50"]))))
    await model.go(site.page("/b", attachment("long.csv", CSV * 3000 + b"END")))
    assert "Total: 99.50" in await model.driver.read_download("read.pdf")
    assert (await model.driver.read_download("long.csv")).endswith("start=45000.)")
    assert (await model.driver.read_download("long.csv", 45000)).endswith("4.20\nEND")
    with pytest.raises(ActionError, match=r"It has: .*read\.pdf"):
        await model.driver.read_download("../audit.jsonl")
    await model.go(site.page("/c", attachment("broken.pdf", b"%PDF-1.4 and no more")))
    with pytest.raises(ActionError, match="could not be read"):
        await model.driver.read_download("broken.pdf")


async def test_nothing_is_overwritten_or_stored_twice(model, site, folder):
    (folder / "same.csv").write_bytes(b"from last month")
    await model.go(site.page("/same", attachment("same.csv", CSV)))
    assert "there already" in await model.go(site.page("/again", attachment("same-again.csv", CSV)))
    assert {path.name: path.read_bytes() for path in folder.glob("same*")} == {
        "same.csv": b"from last month",
        "same (2).csv": CSV,
    }


async def test_a_step_names_its_file(model, site, folder):
    site.page("/named", attachment("x.csv", b"named"))
    await model.show("<a href=/named>Get</a>")
    download = await model.driver.download(await model.ref("Get"), "../INV/7.csv")
    assert download.path == folder / "_INV_7.csv"


def endless():
    while True:
        yield CSV * 1000


def broken_off():
    yield CSV * 1000
    raise Drop


@pytest.mark.parametrize(
    ("name", "body", "complaint"),
    [
        ("setup.exe", lambda: b"MZ\x90\x00", "only pdf, csv"),
        ("setup.pdf", lambda: b"MZ\x90\x00", "not that of a pdf"),
        ("login.csv", lambda: b"<!DOCTYPE html><title>Sign in", "a web page"),
        ("endless.csv", endless, "limit of 1 MB"),
        ("half.csv", broken_off, "failed"),
    ],
)
async def test_a_refused_file_leaves_nothing(model, site, folder, name, body, complaint):
    def files():
        return {*folder.iterdir(), *model.session.run_dir.glob("downloads/*")}

    before = files()
    site.route("GET /bad")(lambda _: attachment(name, body()))
    await model.show("<a href=/bad>Get</a>")
    with pytest.raises(Refused, match=complaint):
        await model.click("Get")
    assert files() == before


async def test_a_file_in_which_the_gate_masked_a_secret_is_not_kept(model, site, monkeypatch):
    assert "Downloaded" in await model.go(site.page("/plain", attachment("plain.csv", f"a,{MASK}")))
    monkeypatch.setattr(type(model.driver.surroundings), "has_masked", True)
    with pytest.raises(Refused, match="holds a secret"):
        await model.go(site.page("/echo", attachment("echo.csv", f"b,{MASK}")))


async def test_without_downloads_a_file_is_refused(open_model, site):
    async with open_model() as model:
        with pytest.raises(Refused, match="would need `downloads`"):
            await model.go(site.page("/unasked", attachment("a.csv", CSV)))
        assert not model.driver.downloads


async def test_a_large_file_streams_through_little_memory(open_model, site):
    block, blocks = bytes(range(250)) * 4000, 500
    site.route("GET /large")(lambda _: attachment("large.dat", (block for _ in range(blocks))))

    def host_memory():
        total, me = 0, psutil.Process()
        for process in me, *me.children(recursive=True):
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    async with open_model(downloads={"max_size": "600MB"}) as model:
        await model.show("<a href=/large>Get</a>")
        peak = before = host_memory()
        clicking = asyncio.create_task(model.click("Get"))
        while not (await asyncio.wait([clicking], timeout=0.1))[0]:
            peak = max(peak, host_memory())
        assert "500 MB" in clicking.result()
        [download] = model.driver.downloads
    expected = hashlib.sha256()
    for _ in range(blocks):
        expected.update(block)
    download.path.unlink()
    assert download.sha256 == expected.hexdigest()
    assert peak - before < 50_000_000


async def test_uploads_come_only_from_the_folder(open_model, site, tmp_path):
    (outbox := tmp_path / "outbox").mkdir()
    (outbox / "scan.csv").write_bytes(CSV)
    (tmp_path / "private.txt").write_text("private")
    (outbox / "link.txt").symlink_to(tmp_path / "private.txt")
    site.route("POST /upload")(lambda _: "Received")
    async with open_model(uploads={"from": str(outbox)}) as model:
        page = await model.show("""<form method=post action=/upload enctype=multipart/form-data>
            <input type=file name=a aria-label=Plain><input type=file name=b id=b hidden>
            <button type=button onclick=b.click()>Attach</button><button>Send</button></form>""")
        plain = target(ref_in(page, "Plain"))
        for path in "../private.txt", str(tmp_path / "private.txt"), "link.txt", "missing", ".", "a\0b":
            with pytest.raises(Refused, match=r"which holds: scan\.csv"):
                await model.call("file_upload", target=plain, paths=[path])
        assert "scan.csv" in await model.call("file_upload", target=plain, paths=["scan.csv"])
        await model.call(
            "file_upload", target=target(ref_in(page, "Attach")), paths=[str(outbox / "scan.csv")]
        )
        assert "Received" in await model.click("Send")
    assert site.writes[-1].body.count(CSV) == site.writes[-1].body.count(b'filename="scan.csv"') == 2
