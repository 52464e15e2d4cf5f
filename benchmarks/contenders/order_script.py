"""The replay benchmark's job as one would write it without Cordon: `python order_script.py JSON`"""

import asyncio
import json
import sys
from typing import Any

from playwright.async_api import Playwright, async_playwright


async def order(playwright: Playwright, given: dict[str, Any]) -> dict[str, Any]:
    browser = await playwright.chromium.launch(executable_path=given["binary"], args=given["flags"])
    page = await browser.new_page()
    await page.goto(given["start"])
    await page.get_by_label("Username").fill(given["username"])
    await page.get_by_label("Password").fill(given["password"])
    await page.get_by_role("button", name="Sign in").click()
    await page.get_by_role("textbox", name="Part").fill(given["part"])
    await page.get_by_role("button", name="Search").click()
    await page.get_by_role("link", name=given["part"], exact=True).click()
    days = await page.locator("dt:text-is('Lead time') + dd").inner_text()
    await page.get_by_label("Quantity").fill(given["quantity"])
    await page.get_by_label("Warehouse").select_option("Warehouse 2")
    await page.get_by_role("button", name="Place order").click()
    number = await page.locator("dt:text-is('Order number') + dd").inner_text()
    await browser.close()
    return {"lead_time_days": int(days.split()[0]), "order_id": number}


async def main() -> None:
    async with async_playwright() as playwright:
        print(json.dumps({"result": await order(playwright, json.loads(sys.argv[1]))}))


if __name__ == "__main__":
    asyncio.run(main())
