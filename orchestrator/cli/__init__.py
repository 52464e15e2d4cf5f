"""The `cordon` command. Each command is a module here, which loads what it needs only when it runs."""

import atexit
import gc
import sys
from importlib import import_module

import click

from orchestrator.errors import BAD_SETUP_EXIT_CODE, CordonError, SetupError, Status
from orchestrator.text import printable

_COMMANDS = (
    "init",
    "run",
    "learn",
    "demo",
    "batch",
    "serve",
    "worker",
    "mcp",
    "schedules",
    "runs",
    "approvals",
    "vault",
    "login",
    "tokens",
    "policy",
    "audit",
    "doctor",
    "image",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except CordonError as error:
            click.echo("\n".join(map(printable, f"Error: {error}".splitlines())), err=True)
            sys.exit(BAD_SETUP_EXIT_CODE if isinstance(error, SetupError) else Status.FAILED.exit_code)
        except KeyboardInterrupt:
            sys.exit(Status.CANCELLED.exit_code)


@click.group("cordon", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cordon-browser", prog_name="cordon")
def main() -> None:
    """Run Claude browser jobs on portals that have no API, inside limits that hold."""
    # Loading modules makes many objects and no garbage, and the last collection only delays the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # A thread that imports would keep the others waiting for 5 ms at each of their calls to Docker.
    sys.setswitchinterval(0.0005)
