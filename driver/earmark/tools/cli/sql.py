"""`earmark sql`."""

import sys
from datetime import timedelta
from typing import Annotated

import typer

from earmark.schema import installer, sources
from earmark.tools.cli.migrate import DEFAULT_LOCK_TIMEOUT, LockTimeout


def command(
    plain: Annotated[
        bool, typer.Option("--plain", help="No psql commands, BEGIN or COMMIT: for a migration tool.")
    ] = False,
    gate: Annotated[
        bool,
        typer.Option("--gate", help="Print the step to commit before --plain, if calls go on meanwhile."),
    ] = False,
    inbox: Annotated[bool, typer.Option("--inbox", help="Print the stand-alone inbox instead.")] = False,
    lock_timeout: LockTimeout = DEFAULT_LOCK_TIMEOUT,
) -> None:
    """Print the script that `migrate` runs, for psql or another migration tool."""
    if gate and inbox:
        raise typer.BadParameter("give only one of --gate and --inbox")
    timeout = timedelta(seconds=lock_timeout)
    if inbox:
        text = sources.read(sources.INBOX)
    elif gate:
        text = installer.gate_script()
    else:
        text = (installer.script if plain else installer.psql_script)(lock_timeout=timeout)
    sys.stdout.buffer.write(text.encode())
