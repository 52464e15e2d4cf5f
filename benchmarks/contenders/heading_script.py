"""A one-step job as one would write it without Cordon: `python heading_script.py URL BROWSER FLAG...`"""

import json
import sys

from playwright.sync_api import sync_playwright

if __name__ == "__main__":
    url, binary, *flags = sys.argv[1:]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=binary, args=flags).new_page()
        page.goto(url)
        print(json.dumps({"result": {"heading": page.inner_text("h1")}}))
