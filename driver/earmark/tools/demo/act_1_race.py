"""A fill overtakes a cancel."""

from datetime import datetime, timedelta

from earmark.client import Earmark
from earmark.tools.cli import timeline
from earmark.tools.cli._shared import amount, console

TITLE = "A fill races a cancel"
ORDER = ("alice", "order-1")


def play(earmark: Earmark) -> None:
    """Tell the story on a clock that is moved by hand, so that nobody waits 30 seconds."""
    start = earmark.clock().replace(microsecond=0) - timedelta(minutes=1)

    def second(number: int) -> datetime:
        return start + timedelta(seconds=number)

    console.print(
        "Alice has 100,000 and buys 100 AAPL at market. 40 fill, and she cancels the rest. The venue"
        " confirms, but a fill of 25 that it made just before is still on its way, and will come twice.\n"
    )
    earmark.set_clock(second(0))
    earmark.create_channel("exchange", "venue")
    earmark.open_account("alice", 100_000, "exchange")
    earmark.set_price("AAPL", 100)
    earmark.place_order(*ORDER, "AAPL", "buy", 100)
    earmark.claim_messages("exchange")

    earmark.set_clock(second(2))
    earmark.report_accepted(*ORDER)
    earmark.set_clock(second(5))
    earmark.report_fill(*ORDER, "fill-1", 40, 100, executed_at=second(3))
    earmark.set_clock(second(7))
    earmark.cancel_order(*ORDER)
    earmark.set_clock(second(12))
    earmark.report_cancelled(*ORDER, effective_at=second(10))
    earmark.set_clock(second(22))
    first, again = (earmark.report_fill(*ORDER, "fill-2", 25, 100, executed_at=second(8)) for _ in range(2))

    earmark.set_clock(second(39))
    earmark.sweep()
    waiting = earmark.account("alice")
    earmark.set_clock(second(40))
    earmark.sweep()

    timeline.draw(earmark, *ORDER)
    console.print(
        f"\nThe late fill was {first}, and its copy was a {again}. In case more were coming,"
        f" {amount(waiting.reserved)} stayed reserved until 30 seconds after the cancel took effect."
        f" Alice now has {amount(earmark.account('alice').available)} available."
    )
