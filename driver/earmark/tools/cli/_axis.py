"""The time axis that `earmark timeline` draws on."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from rich.text import Text


@dataclass(frozen=True)
class Axis:
    """The stretch of time that a story covers, as a row of characters."""

    start: datetime
    end: datetime
    width: int

    def place(self, moment: datetime) -> int:
        """Return a moment's column."""
        fraction = (moment - self.start) / ((self.end - self.start) or timedelta.max)
        return round(min(max(fraction, 0), 1) * (self.width - 1))

    def line(self, first: int, last: int, marks: Mapping[int, str]) -> Text:
        """Draw a line between two columns, with marks at some."""
        cells = (marks.get(column, "─" if first <= column <= last else "·") for column in range(self.width))
        lane = Text("".join(cells))
        lane.highlight_regex("·+", "dim")
        lane.stylize("cyan", first, last + 1)
        return lane

    def offset(self, moment: datetime | None) -> str:
        """Write how long after the start a moment is."""
        if moment is None:
            return ""
        seconds = (moment - self.start).total_seconds()
        if seconds < 600:
            return f"+{seconds:.3f}".rstrip("0").rstrip(".") + "s"
        return "+" + str(timedelta(seconds=round(seconds))).replace(" days, ", "d ").replace(" day, ", "d ")
