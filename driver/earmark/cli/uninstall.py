"""`earmark uninstall`."""

from typing import Annotated

import typer

from earmark import installer
from earmark.cli._shared import Dsn, connect, console, safe


def command(
    dsn: Dsn = "", yes: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False
) -> None:
    """Remove Earmark and all its data from a database."""
    with connect(dsn) as conn:
        database = safe(conn.info.dbname)
        if not yes:
            typer.confirm(f"Delete every Earmark account, order and saga in database {database}?", abort=True)
        installer.uninstall(conn)
    console.print(f"Earmark is removed from {database}. Its roles stay: other databases may use them.")
