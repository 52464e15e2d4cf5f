"""`cordon image`: the sandbox image, which a first run also builds by itself."""

import click


@click.group()
def image() -> None:
    """Manage the browser's container image."""


@image.command()
@click.option("--fresh", is_flag=True, help="Build it again, to get Chromium's latest security fixes.")
def build(fresh: bool) -> None:
    """Build the image unless it exists, and print its name."""
    from rich.console import Console

    from orchestrator.cli.progress import Progress
    from orchestrator.sandbox import engine
    from orchestrator.sandbox.image import ensure_image
    from orchestrator.settings import load_settings

    progress = Progress(Console(stderr=True, highlight=False))
    click.echo(ensure_image(engine.connect(), load_settings(), progress.show_build, fresh=fresh))
