"""The supplier's portal as a service of compose.yaml. Only the other services can reach it."""

import os

from werkzeug.serving import make_server

from orchestrator.demo.pages import Account, portal_app
from orchestrator.demo.portal import MAKER_HOST, USERNAME, QuietHandler

PORT = 8000

app = portal_app(Account(USERNAME, os.environ["DEMO_PASSWORD"]), f"http://{MAKER_HOST}")
make_server("0.0.0.0", PORT, app, threaded=True, request_handler=QuietHandler).serve_forever()
