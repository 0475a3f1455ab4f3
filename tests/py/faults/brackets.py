"""More calls for a round of traffic: a buy by amount, with a child and a stop that takes the child's place.

100 buys 10 shares, of which 1 goes as the fee. The child sells 3 at 12, and the stop the other 6 at 8.
"""

from collections import Counter
from datetime import UTC, datetime

from concurrency.traffic import AGO, CASH

ACCOUNT = "trader"


def open_account(earmark):
    earmark.create_channel("desk", "venue")
    earmark.set_channel("desk", supports=["amount"])
    earmark.open_account(ACCOUNT, CASH, "desk")


def calls(chance, name):
    """Each round has a symbol of its own, so that its price reaches no other round's stop."""
    symbol, at = f"B{name}", datetime.now(UTC) - AGO

    def call(function, leg, **arguments):
        return {"call": function, "account_id": ACCOUNT, "order_id": f"{name} {leg}", **arguments}

    def fill(leg, quantity, price, **billing):
        return call(
            "report_fill", leg, fill_id="f", quantity=quantity, price=price, executed_at=at, **billing
        )

    ending = [fill("sale", 3, 12), call("report_cancelled", "sale", effective_at=at, filled_quantity=3)]
    chance.shuffle(ending)
    return [
        call("place_order", "buy", symbol=symbol, side="buy", amount=100),
        call(
            "place_order", "sale", symbol=symbol, side="sell", limit_price=12, parent_order_id=f"{name} buy"
        ),
        call("place_order", "stop", symbol=symbol, side="sell", stop_price=9, oco_with=f"{name} sale"),
        fill("buy", 10, "9.999", value=100, fee_quantity=1),
        call("report_amended", "buy", amend_id="total", effective_at=at, quantity=10),
        call("report_accepted", "sale"),
        {"call": "set_price", "symbol": symbol, "price": 8},
        # A cancel first tries the prices that have come, so the stop triggers whether or not a sweep has run.
        call("cancel_order", "sale"),
        *ending,
        fill("stop", 6, 8),
    ]


def assert_books(earmark, rounds):
    books = earmark.account(ACCOUNT)
    assert (books.available, books.reserved) == (CASH + rounds * (3 * 12 + 6 * 8 - 100), 0)
    ends = Counter((o.order_id.split()[-1], o.state, o.filled_quantity) for o in earmark.orders(ACCOUNT))
    assert ends == dict.fromkeys(
        [("buy", "filled", 10), ("sale", "cancelled", 3), ("stop", "filled", 6)], rounds
    )
    assert {(held.quantity, held.reserved_quantity) for held in earmark.positions(ACCOUNT)} == {(0, 0)}
    assert (earmark.check_invariants(ACCOUNT), earmark.open_incidents(ACCOUNT)) == ([], [])
