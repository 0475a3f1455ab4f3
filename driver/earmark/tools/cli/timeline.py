"""`earmark timeline`."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer
from rich.text import Text

from earmark import Earmark, NotFound, Order, TimelineStep
from earmark.tools.cli._axis import Axis
from earmark.tools.cli._saga_timeline import draw_saga
from earmark.tools.cli._shared import Dsn, amount, connect, console, in_utc, safe, shares

HEADINGS = ("at venue", "arrived", "reserved", "spent", "available")
AT_VENUE, ARRIVED, BOTH = "○", "●", "◉"


def command(
    owner: Annotated[str, typer.Argument(help="An account's id, a saga's name, or a saga_id alone.")],
    subject: Annotated[str | None, typer.Argument(help="The order's id, or the saga's business id.")] = None,
    saga: Annotated[
        bool, typer.Option("--saga", help="Mean the saga, where an order has the same ids.")
    ] = False,
    dsn: Dsn = "",
) -> None:
    """Draw one order or one saga on a time axis."""
    with connect(dsn) as conn:
        earmark = Earmark(conn)
        if subject is None:
            found = earmark.sagas(saga_id=owner)
            if not found:
                raise NotFound(
                    f"no saga has the id {owner!r}", "An order needs its account's id and its own."
                )
            draw_saga(earmark, found[0])
        elif saga or _means_a_saga(earmark, owner, subject):
            draw_saga(earmark, earmark.saga(owner, subject))
        else:
            draw(earmark, owner, subject)


def _means_a_saga(earmark: Earmark, owner: str, subject: str) -> bool:
    try:
        earmark.order(owner, subject)
    except NotFound:
        return bool(earmark.sagas(name=owner, limit=1))
    return False


def draw(earmark: Earmark, account_id: str, order_id: str) -> None:
    """Print an order's timeline."""
    order = earmark.order(account_id, order_id)
    steps = earmark.timeline(account_id, order_id)
    title = f"Order {order_id} of {account_id}: {terms_of(order)}"
    for line in (safe(title, "bold"), *_chart(steps), Text(), _ending(order)):
        console.print(line)
    for incident in earmark.open_incidents(account_id, order_id):
        console.print(safe(f"Incident {incident.incident_id}, {incident.kind}: {incident.detail}", "red"))


def terms_of(order: Order) -> str:
    """What an order asks for, in a few words."""
    if order.amount is not None:
        size = f"{amount(order.amount)} worth of"
    else:
        size = "its parent's" if order.quantity is None else shares(order.quantity)
    price = f"limit {amount(order.limit_price)}" if order.limit_price else "market"
    stop = f", stop {amount(order.stop_price)}" if order.stop_price else ""
    parent = f", after {order.parent_order_id}" if order.parent_order_id else ""
    other = f", or else {order.oco_with}" if order.oco_with else ""
    return f"{order.side} {size} {order.symbol} at {price}{stop}{parent}{other}"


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

    start = in_utc(axis.start)
    yield Text(f"From {start}.  {AT_VENUE} at the venue  {ARRIVED} arrived  {BOTH} both\n", "dim")
    yield row(Text("0" + axis.offset(axis.end).rjust(axis.width - 1)), HEADINGS)
    for step, cells in zip(steps, figures, strict=True):
        yield safe(step.summary)
        yield row(_lane(axis, step), cells)


def _lane(axis: Axis, step: TimelineStep) -> Text:
    arrived = axis.place(step.received_at)
    happened = axis.place(step.venue_time or step.received_at)
    marks = {happened: AT_VENUE, arrived: BOTH if step.venue_time and happened == arrived else ARRIVED}
    return axis.line(min(marks), max(marks), marks)


def _ending(order: Order) -> Text:
    parts = {
        "filled": order.filled_quantity,
        "open": order.open_quantity,
        "cancelled": order.cancelled_quantity,
    }
    counts = ", ".join(f"{shares(quantity)} {name}" for name, quantity in parts.items() if quantity)
    reason = f" ({order.reason})" if order.reason else ""
    waiting = f" Waiting for {order.waiting_for}." if order.waiting_for else ""
    return safe(f"Now {order.state}{reason}{counts and ': '}{counts}.{waiting}", "bold")
