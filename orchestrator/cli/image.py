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


@image.command()
def base() -> None:
    """Make a base image for `docker compose`, where none can be pulled.

    Prints the line that names it, for compose's .env file.
    """
    from rich.console import Console

    from orchestrator.cli.progress import Progress
    from orchestrator.sandbox import engine
    from orchestrator.sandbox.compose_base import build_compose_base
    from orchestrator.settings import load_settings

    progress = Progress(Console(stderr=True, highlight=False))
    name = build_compose_base(engine.connect(), load_settings(), progress.show_build)
    click.echo(f"CORDON_COMPOSE_BASE={name}")
