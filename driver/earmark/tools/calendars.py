"""An exchange's sessions, from `exchange_calendars`."""

from datetime import date
from typing import Any

import psycopg

from earmark import Earmark, InvalidInput
from earmark.tools.extras import needs_extra
from earmark.tools.together import together

with needs_extra("calendars"):
    import exchange_calendars  # type: ignore[import-untyped]
    from exchange_calendars.errors import CalendarError  # type: ignore[import-untyped]

_SESSIONS_A_CALL = 10_000


def exchange_named(name: str) -> str:
    """The library's spelling of a name such as xnys."""
    names: dict[str, str] = {each.upper(): each for each in exchange_calendars.get_calendar_names()}
    if name.strip().upper() not in names:
        codes = ", ".join(exchange_calendars.get_calendar_names(include_aliases=False))
        raise InvalidInput(f"no exchange is called {name!r}", f"Give one of these codes: {codes}.")
    return names[name.strip().upper()]


def sessions_of(
    name: str, first_day: date | None = None, last_day: date | None = None
) -> list[dict[str, Any]]:
    """The sessions as `set_sessions` takes them: by default from 20 years ago to a year ahead."""
    exchange = exchange_named(name)
    try:
        schedule = exchange_calendars.get_calendar(exchange, first_day, last_day).schedule
    except (CalendarError, ValueError) as error:
        raise InvalidInput(f"{name} has no such span: {error}", "Change --from or --to.") from error
    return [
        {"day": day.date(), "opens_at": opens_at.to_pydatetime(), "closes_at": closes_at.to_pydatetime()}
        for day, opens_at, closes_at in schedule[["open", "close"]].itertuples()
    ]


def store_sessions(conn: psycopg.Connection[Any], calendar: str, sessions: list[dict[str, Any]]) -> None:
    """Replace the calendar over the span of the sessions, however many they are."""
    with together(conn):
        # Each part begins with the last day of the one before, so that no day between them is spared.
        for start in range(0, len(sessions), _SESSIONS_A_CALL - 1):
            Earmark(conn).set_sessions(calendar, sessions[start : start + _SESSIONS_A_CALL])
