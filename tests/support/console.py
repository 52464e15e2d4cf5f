"""`cordon serve` with its console, and a browser on this machine to use it with."""

import re
import time
from contextlib import asynccontextmanager

import httpx2
from playwright.async_api import async_playwright

from tests.support.apps import ensure_packages
from tests.support.fleet import until

PATIENCE = 90  # Seconds


def link_of(process):
    process.says("/sign-in?token=")
    return re.search(r"(http://\S+)/sign-in\?token=(\S+)", process.log)


class Api(httpx2.Client):
    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=url, headers=headers, timeout=PATIENCE + 10, trust_env=False)
        self.link = f"{url}/sign-in?token={token}"

    def read(self, path, **query):
        return self.get(path, params=query).raise_for_status().json()

    def start(self, job, **options):
        return self.post("/api/runs", json={"job": job, **options}).raise_for_status().json()["id"]

    def ended(self, run):
        return self.read(f"/api/runs/{run}", wait=PATIENCE)

    def until(self, path, condition):
        def look():
            time.sleep(0.05)
            return found if condition(found := self.read(path)) else None

        return until(look, PATIENCE)

    def asked(self):
        return self.until("/api/approvals", lambda waiting: waiting and waiting[0]["kind"] != "late")[0]

    def answer(self, waiting, decision):
        return self.post(f"/api/approvals/{waiting['id']}", json={"decision": decision})


@asynccontextmanager
async def launch_browser():
    ensure_packages("chromium-headless-shell")
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path="/usr/bin/chromium-headless-shell", args=flags)
