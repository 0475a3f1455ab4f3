"""`python -m examples.basket`: three baskets at the paper venue, on a private PostgreSQL."""

import psycopg

from earmark import Earmark
from earmark.tools.cluster import Cluster
from earmark.worker import Connection, Worker

from . import saga

PRICE = 100
BUDGET = 1000
# Each line is a symbol, a quantity and a limit. An order with a limit below the price waits.
BASKETS = {
    "affordable": [("AAA", 3, 100), ("BBB", 3, 100), ("CCC", 3, 100)],
    "too dear": [("AAA", 3, 90), ("BBB", 3, 90), ("CCC", 30, 100)],
    "half bought": [("AAA", 3, 100), ("BBB", 3, 90), ("CCC", 30, 100)],
}


def buy_baskets(conn: Connection) -> None:
    """Each basket is bought for an account of its own name."""
    earmark = Earmark(conn)
    saga.set_up(earmark)
    for symbol in ("AAA", "BBB", "CCC"):
        earmark.set_price(symbol, PRICE)
    for name, basket in BASKETS.items():
        earmark.open_account(name)
        lines = [dict(zip(("symbol", "quantity", "limit_price"), line, strict=True)) for line in basket]
        earmark.start_saga("basket", name, {"account_id": name, "budget": BUDGET, "lines": lines})

    # In production these are `earmark worker cashier examples.basket.saga:cashier` and pg_cron's sweep.
    worker = Worker("cashier", saga.cashier.handler())
    while worker.step(conn) + earmark.sweep().done:
        pass


def main() -> None:
    with (
        Cluster() as cluster,
        psycopg.connect(cluster.create_database("basket", install=True), autocommit=True) as conn,
    ):
        buy_baskets(conn)
        earmark = Earmark(conn)
        for name in BASKETS:
            found, orders = earmark.saga("basket", name), earmark.orders(name)
            states = ", ".join(sorted(f"{order.symbol} {order.state}" for order in orders))
            print(f"{name}: {found.state}, with {earmark.account(name).available:.2f} in cash; {states}")
            if found.waiting_for:
                print(f"  It waits for {found.waiting_for}")


if __name__ == "__main__":
    main()
