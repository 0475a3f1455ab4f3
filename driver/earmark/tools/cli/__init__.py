"""The `earmark` command.

Each module here whose name has no leading underscore is one command, and defines `command`: a function, or
a Typer with subcommands.
"""

import importlib
import pkgutil
import signal
import sys
from typing import Annotated

import psycopg
import typer

from earmark import __version__
from earmark.errors import EarmarkError
from earmark.tools.cli._shared import complain, describe

FAILED = 2
"""The exit code of a command that could not do its work. 1 means that it did, and a person is needed."""


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Trading orders and sagas that outlive a transaction, inside PostgreSQL."""


def build_app() -> typer.Typer:
    """Collect the commands."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_options)
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            command = importlib.import_module(f"{__name__}.{module.name}").command
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=module.name)
            else:
                app.command(module.name)(command)
    return app


def main() -> None:
    """Run the command line. A failure that a user can cause is one line, not a traceback."""
    # Unwinding lets each command clean up, as it does after Ctrl-C.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        build_app()(prog_name="earmark")
    except (EarmarkError, psycopg.Error, OSError) as error:
        complain(f"error: {describe(error)}")
        for note in getattr(error, "__notes__", ()):
            complain(note)
        sys.exit(FAILED)
