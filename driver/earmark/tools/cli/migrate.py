"""`earmark migrate`."""

from datetime import timedelta
from typing import Annotated

import psycopg
import typer

from earmark import __version__
from earmark.schema import cluster, installer
from earmark.tools.cli._shared import Dsn, complain, connect, console, safe

LockTimeout = Annotated[
    float, typer.Option(min=0, max=86400, help="Seconds to keep trying for locks before giving up.")
]
DEFAULT_LOCK_TIMEOUT = installer.LOCK_TIMEOUT.total_seconds()


def _warn(notice: psycopg.errors.Diagnostic) -> None:
    if notice.severity_nonlocalized == "WARNING":
        complain(f"warning: {notice.message_primary}. {notice.message_hint or ''}")


def command(dsn: Dsn = "", lock_timeout: LockTimeout = DEFAULT_LOCK_TIMEOUT) -> None:
    """Install or upgrade Earmark, wholly or not at all. Safe to repeat.

    Given a router, it upgrades each node, and then the router.
    """
    patience = timedelta(seconds=lock_timeout)
    with connect(dsn) as conn:
        if cluster.is_router(conn):
            cluster.migrate(dsn, console.print, patience)
        else:
            conn.add_notice_handler(_warn)
            for name in installer.migrate(conn, lock_timeout=patience):
                console.print(f"Applied {name}")
        console.print(safe(f"Database {conn.info.dbname} is up to date with Earmark {__version__}."))
