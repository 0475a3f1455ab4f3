"""`earmark sql`."""

import sys
from datetime import timedelta
from typing import Annotated

import typer

from earmark import installer, sources
from earmark.cli.migrate import DEFAULT_LOCK_TIMEOUT, LockTimeout


def command(
    plain: Annotated[
        bool, typer.Option("--plain", help="No psql commands, BEGIN or COMMIT: for a migration tool.")
    ] = False,
    inbox: Annotated[bool, typer.Option("--inbox", help="Print the stand-alone inbox instead.")] = False,
    lock_timeout: LockTimeout = DEFAULT_LOCK_TIMEOUT,
) -> None:
    """Print the script that `migrate` runs, for psql or another migration tool."""
    if inbox:
        text = sources.read(sources.INBOX)
    else:
        script = installer.script(lock_timeout=timedelta(seconds=lock_timeout))
        text = script if plain else installer.for_psql(script)
    sys.stdout.buffer.write(text.encode())
