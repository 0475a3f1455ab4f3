"""Simulated time: whole seconds since the start of a run."""

import math
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 2, 15, tzinfo=UTC)


def moment(seconds: int) -> datetime:
    """The time of day at that second."""
    return START + timedelta(seconds=seconds)


def second(at: datetime | None) -> int | None:
    """The first second that is not before `at`."""
    return None if at is None else math.ceil((at - START).total_seconds())


def earliest(*seconds: int | None) -> int | None:
    """The least of those that are given."""
    return min((each for each in seconds if each is not None), default=None)


class Clock:
    """The present second, which all parts of a run share."""

    def __init__(self) -> None:
        self.now = 0
