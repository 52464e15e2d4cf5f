"""The supplier's portal by itself: for docs/recipes.md, and as a service of compose.yaml."""

import click
from werkzeug.serving import make_server

from orchestrator.demo.pages import Account, portal_app
from orchestrator.demo.portal import ADDRESS, MAKER_HOST, USERNAME, QuietHandler


@click.command(context_settings={"show_default": True})
@click.option("--host", default=ADDRESS)
@click.option("--port", default=8000, type=click.IntRange(1, 65535))
@click.option("--password", envvar="DEMO_PASSWORD", show_envvar=True, required=True)
def serve(host: str, port: int, password: str) -> None:
    """Serve the sample portal."""
    app = portal_app(Account(USERNAME, password), f"http://{MAKER_HOST}")
    make_server(host, port, app, threaded=True, request_handler=QuietHandler).serve_forever()


serve()
