"""The console as a person uses it, in a real browser."""

import asyncio

from playwright.async_api import expect

from orchestrator.audit import read_audit_log

MARKUP = "<img src=x onerror=alert(1)><b id=injected>"
GAP = "\n" * 30
PLACED = """<style>body > * > * { position: absolute; left: 0; width: 400px; height: 100px }</style>
<form method=post action=/save>
  <input name=note style="top: 0">
  <select name=size style="top: 100px"><option>Small<option value=l>Large</select>
  <button style="top: 200px">Save</button>
</form>"""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def press(page, name):
    """By keyboard."""
    await expect(button(page, name)).to_be_enabled()
    await button(page, name).press("Enter")


async def holds_the_page(page):
    await expect(page.get_by_text("You have the page.")).to_be_visible()
    await expect(page.get_by_label("Keys go to it")).to_be_focused()


async def test_start_watch_sign_in_by_hand_approve_and_find_it_in_the_audit(page, served):
    portal, before = served.portal, len(served.portal.orders)
    form = page.get_by_role("form", name="Run demo")
    await form.get_by_label("quantity").fill("37")
    await form.get_by_label("Let me sign in first").press("Space")
    await form.get_by_label("quantity").press("Enter")

    await holds_the_page(page)
    is_drawn = "canvas => canvas.getContext('2d').getImageData(640, 360, 1, 1).data[3] > 0"
    while not await page.locator("canvas").evaluate(is_drawn):
        await asyncio.sleep(0.05)
    await page.keyboard.type(portal.username)
    await page.keyboard.press("Tab")
    await page.keyboard.insert_text(portal.password)
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("Address")).to_have_value(f"{portal.origin}/parts")
    await page.keyboard.press("Escape")
    await expect(button(page, "Hand back")).to_be_focused()
    await page.keyboard.press("Enter")

    card = page.get_by_role("article", name="Send this write?")
    await expect(card.locator(".entered dd")).to_have_text(["37", "Warehouse 2"])
    assert len(portal.orders) == before
    await press(page, "Approve")
    await expect(page.locator("#heading .status")).to_have_text("Succeeded")
    (order,) = portal.orders[before:]
    assert order.quantity == 37
    await expect(page.get_by_role("region", name="Outcome")).to_contain_text(order.number)

    await press(page, "Next")
    first = await page.locator("#picture").get_attribute("src")
    await page.locator("#steps li").last.click()
    await expect(page.locator("#picture")).not_to_have_attribute("src", first)

    folder = served.machine.settings.home / "runs" / served.ada.read("/api/runs")[0]["run_id"]
    (sign_in,) = [event for event in read_audit_log(folder) if event["event"] == "sign_in"]
    assert sign_in["tries"] == 0

    await page.get_by_role("link", name="Audit").press("Enter")
    await page.get_by_label("Address or field").fill("quantity=37")
    await page.keyboard.press("Enter")
    await expect(page.locator("tbody tr")).to_have_count(1)
    await expect(page.locator("tbody tr")).to_contain_text("Approved by ada")


async def test_a_denied_order_never_reaches_the_portal_and_its_fields_stay_text(page, served):
    shop = served.shop
    shop.page(
        "/markup",
        f'<form method=post action=/markup><input type=hidden name="{MARKUP}" value="{MARKUP}\u202e{GAP}end">'
        "<button>Order</button></form>",
    )
    shop.route("POST /markup")(lambda _: "Ordered")
    steps = [{"goto": "/markup"}, {"click": {"button": "Order"}}]
    served.machine.write_job("jobs/markup.yaml", {"sites": {shop.origin: "write"}, "steps": steps})
    orders = len(served.portal.orders)

    for job in ("demo", "markup"):
        run = served.ada.start(job)
        await page.goto("/approvals")
        await expect(page.get_by_role("img", name="The page when the run asked")).to_be_visible()
        if job == "markup":
            value = page.locator(".ask dd")
            await expect(value).to_have_text(f"{MARKUP}\\u202e{GAP}end")
            assert await value.evaluate("value => value.scrollHeight <= value.clientHeight")
        await press(page, "Deny")
        await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
        ended = served.ada.ended(run)
        assert (ended["status"], ended["writes"][0]["approver"]) == ("failed", "ada")
    assert len(served.portal.orders) == orders
    assert "POST /markup" not in map(str, shop.writes)

    for path in (f"/runs/{run}", "/audit?outcome=denied"):
        html = served.ada.get(path).text
        assert "&lt;img src=x" in html
        assert "<img src=x" not in html


async def test_mouse_paste_and_select_lists_work_and_the_write_is_the_persons(page, served):
    shop = served.shop
    shop.page("/placed", PLACED)
    shop.route("POST /save")(lambda _: "Saved")
    job = {
        "start": shop.url("/placed"),
        "sites": {shop.origin: "write"},
        "steps": [{"expect": {"text": "Saved"}}],
    }
    served.machine.write_job("jobs/placed.yaml", job)
    run = served.ada.start("placed", take_over=True)
    await page.goto(f"/runs/{run}")
    await holds_the_page(page)
    canvas = page.locator("canvas")
    scale = (await canvas.bounding_box())["width"] / 1280

    async def click(y):
        await canvas.click(position={"x": 200 * scale, "y": y * scale})

    await click(50)
    await page.keyboard.type("Grüße x")
    await page.keyboard.press("Backspace")
    await page.evaluate(
        "async () => { addEventListener('copy', (event) => { "
        "event.clipboardData.setData('text', 'pasted'.repeat(2000)); "
        "event.preventDefault() }); document.execCommand('copy') }"
    )
    await page.keyboard.press("Control+v")
    await click(150)
    await page.get_by_role("option", name="Large").click()
    await click(250)
    await expect(page.get_by_label("Address")).to_have_value(shop.url("/save"))
    await press(page, "Hand back")

    ended = served.ada.ended(run)
    assert [write.form for write in shop.writes if write.path == "/save"] == [
        {"note": "Grüße " + "pasted" * 2000, "size": "l"}
    ]
    assert (ended["status"], ended["writes"][0]["approver"]) == ("succeeded", "ada")
    assert ended["writes"][0]["fields"] == [["note", "[masked]"], ["size", "[masked]"]]


async def test_no_page_is_wider_than_a_phone(page, served):
    await page.set_viewport_size({"width": 360, "height": 740})
    runs = [f"/runs/{run['run_id']}" for run in served.ada.read("/api/runs", limit=2)]
    for path in ["/jobs", "/runs", "/approvals", "/audit", "/nowhere", "/sign-in", *runs]:
        await page.goto(path)
        assert await page.evaluate("document.documentElement.scrollWidth") == 360, path
