"""Three players trade on the paper venue."""

from datetime import timedelta

from rich.padding import Padding
from rich.table import Table

from earmark.client import Earmark
from earmark.tools.cli._shared import amount, console
from earmark.tools.sweeper import drain

TITLE = "A game on the paper venue"
CLOSES = ({"ACME": 100, "GLOBEX": 50}, {"ACME": 110, "GLOBEX": 44}, {"ACME": 104, "GLOBEX": 48})


def play(earmark: Earmark) -> None:
    """Play three days of closing prices. Nothing but the sweep runs the venue."""
    start = earmark.clock() - timedelta(days=len(CLOSES))

    def close_day(day: int) -> None:
        earmark.set_clock(start + timedelta(days=day))
        for symbol, price in CLOSES[day].items():
            earmark.set_price(symbol, price, kind="end_of_day")
        drain(earmark)

    console.print(
        "Three players start with 100,000. Ada buys ACME at market and asks 108 for half of it. Ben bids 45"
        " for GLOBEX, and waits. Cy bids too low, and gives up. The venue is SQL, and the sweep runs it.\n"
    )
    close_day(0)
    for player in ("ada", "ben", "cy"):
        earmark.open_account(player, 100_000)
    earmark.place_order("ada", "buy", "ACME", "buy", 600)
    earmark.place_order("ben", "bid", "GLOBEX", "buy", 2_000, limit_price=45)
    earmark.place_order("cy", "bid", "ACME", "buy", 1_000, limit_price=90)
    drain(earmark)
    earmark.place_order("ada", "ask", "ACME", "sell", 300, limit_price=108)
    close_day(1)
    earmark.cancel_order("cy", "bid")
    close_day(2)

    for player in ("Ben", "Cy"):
        console.print(f"{player}'s order:")
        for step in earmark.timeline(player.lower(), "bid"):
            console.print(Padding.indent(step.summary, 2))
    console.print(_leaderboard(earmark))
    agrees = "does not agree" if earmark.check_leaderboard() else "agrees"
    console.print(f"The leaderboard {agrees} with the ledger.")


def _leaderboard(earmark: Earmark) -> Table:
    table = Table("Rank", "Player", "Equity", "Holds")
    for standing in earmark.leaderboard("paper"):
        holds = ", ".join(
            f"{position.quantity:,} {position.symbol} at {position.average_cost}, now {position.price}"
            for position in earmark.positions(standing.account_id)
        )
        table.add_row(str(standing.rank), standing.account_id, amount(standing.equity), holds or "cash")
    return table
