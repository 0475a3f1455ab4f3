"""`earmark calendar`."""

from datetime import date
from typing import Annotated

import typer

from earmark.tools.cli._shared import Dsn, connect, console, day_option


def command(
    exchange: Annotated[str, typer.Argument(help="An exchange's code, such as XNYS, XLON or XETR.")],
    first_day: Annotated[date | None, day_option("--from", "By default, 20 years ago.")] = None,
    last_day: Annotated[date | None, day_option("--to", "By default, a year ahead.")] = None,
    dsn: Dsn = "",
) -> None:
    """Load an exchange's sessions, with its holidays and half days, as the calendar of that name."""
    from earmark.tools.calendars import exchange_named, sessions_of, store_sessions  # An extra.

    name = exchange_named(exchange)
    sessions = sessions_of(name, first_day, last_day)
    with connect(dsn) as conn:
        store_sessions(conn, name, sessions)
    console.print(f"{name}: {len(sessions):,} sessions, from {sessions[0]['day']} to {sessions[-1]['day']}.")
