"""Finds when a day's close counts: its session's close, or else the hour that was asked for."""

from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple

from earmark import Earmark, NotFound
from earmark.client.sessions import Query
from earmark.tools.prices.files import Options
from earmark.tools.prices.reading import Close, FileReader

# A stamp this long after the bell is more likely midnight of the next day, written in another zone.
_LATEST_STAMP = timedelta(hours=4)


class Dated(NamedTuple):
    """A close's day, and the moment in UTC from which it counts, both in ISO 8601."""

    day: str
    as_of: str


@lru_cache(maxsize=2**16)
def _written(day: date, as_of: datetime) -> Dated:
    return Dated(day.isoformat(), as_of.isoformat())


class Dating:
    """The calendars of one load, and the time at which it began."""

    def __init__(self, earmark: Earmark, options: Options) -> None:
        self._earmark = earmark
        self._options = options
        self._sessions: dict[str, dict[date, datetime]] = {}
        [times] = earmark.fetch(Query("select earmark.clock(), statement_timestamp() as now", {}))
        self._real_time: datetime = times["now"]
        # A backtest's clock stands in the past, and its history lies ahead of that.
        self._closed_by: datetime = max(times["clock"], times["now"])
        self.instruments = {each.symbol: each for each in earmark.instruments()}
        if options.calendar:
            self._sessions_of(options.calendar)

    def of(self, close: Close, reader: FileReader) -> Dated | None:
        """When the close counts. None means that it was passed over."""
        stamp, options = close.stamp, self._options
        is_moment = stamp.tzinfo is not None and stamp.time() != time()
        day = (stamp.astimezone(options.time_zone) if is_moment else stamp).date()
        instrument = self.instruments.get(close.symbol)
        calendar = options.calendar or (instrument.calendar if instrument else None)
        in_session = self._sessions_of(calendar).get(day) if calendar else None
        as_of = in_session or datetime.combine(day, options.close_time, options.time_zone).astimezone(UTC)
        saved_at = reader.file.saved_at
        if as_of > self._closed_by:
            reader.pass_over(close.line, f"the session of {day} has not closed")
        elif calendar and not in_session:
            self._check_span(calendar, day, close, reader)
            reader.pass_over(close.line, f"{calendar} has no session on {day}")
        elif saved_at and saved_at < as_of < min(saved_at + timedelta(days=1), self._real_time):
            reader.pass_over(close.line, f"the session of {day} had not closed when the file was saved")
        elif is_moment and stamp > as_of + _LATEST_STAMP:
            cause = f"{stamp} is hours after the close of {day}, and may mean the next day"
            raise reader.refusal(close.line, cause, "Give the market's own zone with --time-zone.")
        else:
            return _written(day, as_of)
        return None

    def _sessions_of(self, calendar: str) -> dict[date, datetime]:
        if calendar not in self._sessions:
            sessions = {each.day: each.closes_at.astimezone(UTC) for each in self._earmark.sessions(calendar)}
            if not sessions:
                raise NotFound(
                    f"the calendar {calendar!r} has no sessions", f"Load them: earmark calendar {calendar}"
                )
            self._sessions[calendar] = sessions
        return self._sessions[calendar]

    def _check_span(self, calendar: str, day: date, close: Close, reader: FileReader) -> None:
        days = self._sessions[calendar]
        first, last = next(iter(days)), next(reversed(days))
        if not first <= day <= last:
            option = "--from" if day < first else "--to"
            raise reader.refusal(
                close.line,
                f"{day} is outside the calendar {calendar}, which runs from {first} to {last}",
                f"Load more of it: earmark calendar {calendar} {option} {day}",
            )
