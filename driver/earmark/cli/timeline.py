"""`earmark timeline`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from rich.text import Text

from earmark import Earmark, Order, TimelineStep
from earmark.cli._shared import Dsn, amount, connect, console, safe

HEADINGS = ("at venue", "arrived", "reserved", "spent", "available")
AT_VENUE, ARRIVED, BOTH = "○", "●", "◉"


def command(account_id: str, order_id: str, dsn: Dsn = "") -> None:
    """Draw one order on a time axis: when each thing happened, when it arrived, and the cash after it."""
    with connect(dsn) as conn:
        draw(Earmark(conn), account_id, order_id)


@dataclass(frozen=True)
class Axis:
    """The stretch of time that an order's story covers, as a row of characters."""

    start: datetime
    end: datetime
    width: int

    def place(self, moment: datetime) -> int:
        """Return a moment's column."""
        return round((moment - self.start) / ((self.end - self.start) or timedelta.max) * (self.width - 1))

    def lane(self, step: TimelineStep) -> Text:
        """Draw a step: a line from when it happened to when it arrived."""
        arrived = self.place(step.received_at)
        happened = self.place(step.venue_time or step.received_at)
        first, last = sorted((happened, arrived))
        cells = ["─" if first < column < last else "·" for column in range(self.width)]
        cells[happened] = AT_VENUE
        cells[arrived] = BOTH if step.venue_time and happened == arrived else ARRIVED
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


def draw(earmark: Earmark, account_id: str, order_id: str) -> None:
    """Print an order's timeline."""
    order = earmark.order(account_id, order_id)
    steps = earmark.timeline(account_id, order_id)
    terms = f"limit {amount(order.limit_price)}" if order.limit_price else "market"
    title = (
        f"Order {order_id} of {account_id}: {order.side} {_count(order.quantity)} {order.symbol} at {terms}"
    )
    for line in (safe(title, "bold"), *_chart(steps), Text(), _ending(order)):
        console.print(line)


def _chart(steps: Sequence[TimelineStep]) -> Iterator[Text]:
    moments = [moment for step in steps for moment in (step.venue_time, step.received_at) if moment]
    axis = Axis(min(moments), max(moments), 0)
    figures = [
        (
            axis.offset(s.venue_time),
            axis.offset(s.received_at),
            *map(amount, (s.reserved, s.spent, s.available)),
        )
        for s in steps
    ]
    widths = [2 + max(map(len, column)) for column in zip(HEADINGS, *figures, strict=True)]
    axis = Axis(axis.start, axis.end, min(max(console.width - sum(widths) - 2, 12), 60))

    def row(lane: Text, cells: Sequence[str]) -> Text:
        return Text.assemble("  ", lane, *map(str.rjust, cells, widths))

    start = axis.start.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S")
    yield Text(f"From {start} UTC.  {AT_VENUE} at the venue  {ARRIVED} arrived  {BOTH} both\n", "dim")
    yield row(Text("0" + axis.offset(axis.end).rjust(axis.width - 1)), HEADINGS)
    for step, cells in zip(steps, figures, strict=True):
        yield safe(step.summary)
        yield row(axis.lane(step), cells)


def _ending(order: Order) -> Text:
    parts = {
        "filled": order.filled_quantity,
        "open": order.open_quantity,
        "cancelled": order.cancelled_quantity,
    }
    counts = ", ".join(f"{_count(quantity)} {name}" for name, quantity in parts.items() if quantity)
    reason = f" ({order.reason})" if order.reason else ""
    waiting = f" Waiting for: {order.waiting_for}" if order.waiting_for else ""
    attention = " It has an open incident." if order.needs_attention else ""
    return safe(f"Now {order.state}{reason}: {counts}.{attention}{waiting}", "bold")


def _count(quantity: Decimal) -> str:
    return amount(quantity).removesuffix(".00")
