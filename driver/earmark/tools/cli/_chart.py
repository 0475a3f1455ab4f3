"""The small chart of `earmark statement`."""

import math
from collections.abc import Iterator, Sequence

from rich.text import Text

from earmark import EquityPoint

_BLOCKS = " ▁▂▃▄▅▆▇█"
_HEIGHT, _WIDTH = 5, 60


def equity_chart(points: Sequence[EquityPoint]) -> Iterator[Text]:
    """A column a day. Where there are too many days, each column shows the last of its share."""
    count = min(len(points), _WIDTH)
    shown = [points[math.ceil((column + 1) * len(points) / count) - 1].equity for column in range(count)]
    low, high = min(shown), max(shown)
    height = _HEIGHT if high > low else 1
    eighths = [1 + round((each - low) / ((high - low) or 1) * (8 * height - 1)) for each in shown]
    labels = {0: f"{low:,.2f}", height - 1: f"{high:,.2f}"}
    margin, repeat = max(map(len, labels.values())), _WIDTH // count
    for row in reversed(range(height)):
        bars = "".join(_BLOCKS[min(max(each - 8 * row, 0), 8)] * repeat for each in eighths)
        yield Text.assemble(labels.get(row, "").rjust(margin), " │", (bars.rstrip(), "cyan"))
    first, last = str(points[0].day), str(points[-1].day)
    yield Text(" " * (margin + 2) + first + last.rjust(count * repeat - len(first)), "dim")
