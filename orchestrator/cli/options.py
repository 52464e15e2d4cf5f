"""The options that several commands share."""

import getpass
import os
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import click

from orchestrator.errors import SetupError
from orchestrator.text import printable, shorten

if TYPE_CHECKING:
    from orchestrator.settings import Settings
    from orchestrator.store import Store

parallel_option = click.option(
    "--parallel",
    type=click.IntRange(1, 256),
    metavar="N",
    help="Runs at once on a machine. The default is what this one can hold.",
)


def input_option[F: Callable[..., object]](command: F) -> F:
    """`--input`, which the command gets as `inputs: dict[str, str]`."""
    return click.option(
        "--input",
        "inputs",
        multiple=True,
        metavar="NAME=VALUE",
        callback=lambda _context, _option, pairs: _parse_inputs(pairs),
        help="Give one of the job's inputs. Repeat it for more.",
    )(command)


def network_options[F: Callable[..., object]](command: F) -> F:
    """`--resolve` and `--local`, which the command gets as `resolve` and `local`, for `settings_from`."""
    resolve = click.option(
        "--resolve",
        multiple=True,
        metavar="NAME=ADDRESS",
        help="Point a name at an address, as in portal.test=127.0.0.1.",
    )
    local = click.option(
        "--local", multiple=True, metavar="PORTS", help="Let the job list these ports of localhost."
    )
    return resolve(local(command))


def settings_from(resolve: Iterable[str] = (), local: Iterable[str] = ()) -> "Settings":
    """The settings from the environment, with what the flags add to them."""
    from orchestrator.settings import load_settings, parse_ports, parse_resolve

    names = parse_flag("--resolve", parse_resolve, resolve)
    ports = parse_flag("--local", parse_ports, local)
    settings = load_settings()
    return settings.model_copy(update={"resolve": settings.resolve | names, "local": settings.local | ports})


def open_store() -> "Store":
    """Open until the command ends."""
    from orchestrator.settings import load_settings
    from orchestrator.store import Store

    store = Store.open(load_settings())
    click.get_current_context().call_on_close(store.close)
    return store


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user with no name.
        return f"uid {os.getuid()}"


def parse_flag[T](flag: str, parse: Callable[[str], T], values: Iterable[str]) -> T:
    try:
        return parse(",".join(values))
    except ValueError as error:
        raise SetupError(printable(f"{flag}: {error}")) from None


def moment_before(flag: str, age: str) -> datetime:
    from orchestrator.job.quantities import parse_duration

    return datetime.now(UTC) - timedelta(seconds=parse_flag(flag, parse_duration, [age]))


def _parse_inputs(pairs: Iterable[str]) -> dict[str, str]:
    inputs: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        shown = printable(shorten(name, 80))
        if not equals:
            raise SetupError(f"--input '{shown}' has no value. Write it as --input NAME=VALUE.")
        if name in inputs:
            raise SetupError(f"--input '{shown}' is given twice. Keep one.")
        inputs[name] = value
    return inputs
