"""A paged table as one would read it without Cordon: `python table_script.py URL BROWSER FLAG...`"""

import json
import sys

from playwright.sync_api import sync_playwright

_CELLS = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.innerText))"

if __name__ == "__main__":
    url, binary, *flags = sys.argv[1:]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=binary, args=flags).new_page()
        page.goto(url)
        rows, more = [], page.locator("a:text-is('Next')")
        while True:
            for number, name, total, due in page.locator("tr").evaluate_all(_CELLS)[1:]:
                rows.append({"id": number, "name": name, "total": float(total.replace(",", "")), "due": due})
            if not more.count():
                break
            with page.expect_navigation():
                more.click()
        print(json.dumps({"result": rows}))
