"""`earmark uninstall`."""

from typing import Annotated

import typer

from earmark.schema import installer
from earmark.tools import cron
from earmark.tools.cli._shared import CronDatabase, Dsn, connect, console, safe


def command(
    dsn: Dsn = "",
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False,
    cron_database: CronDatabase = None,
) -> None:
    """Remove Earmark and all its data from a database."""
    with connect(dsn) as conn:
        database = safe(conn.info.dbname)
        if not yes:
            typer.confirm(f"Delete every Earmark account, order and saga in database {database}?", abort=True)
        if cron_database and cron_database != conn.info.dbname:
            # One transaction in each database: if Earmark cannot be removed, its sweep stays scheduled.
            with connect(dsn, cron_database) as elsewhere, elsewhere.transaction():
                cron.unschedule(elsewhere, cron.job_names(conn))
                installer.uninstall(conn)
        elif advice := installer.uninstall(conn):
            console.print(safe(advice), soft_wrap=True)
    console.print(f"Earmark is removed from {database}. Its roles stay: other databases may use them.")
