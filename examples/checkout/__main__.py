"""`python -m examples.checkout`: four checkouts in each style, on a private PostgreSQL."""

from pathlib import Path
from types import ModuleType

import psycopg

from earmark import Earmark
from earmark.schema import sources
from earmark.tools.cluster import Cluster
from earmark.worker import Connection, Worker

from . import choreographed, orchestrated

CART = {"sku": "lamp", "units": 1, "amount": 40, "address": "1 High Street"}
CARTS = {
    "in stock": CART,
    "out of stock": CART | {"units": 99},
    "card declined": CART | {"amount": 5000},
    "no address": CART | {"address": ""},
}


def create_tables(shop: Connection, bank: Connection) -> None:
    here = Path(__file__).parent
    shop.execute((here / "shop.sql").read_bytes())
    bank.execute((here / "payments.sql").read_bytes())
    bank.execute(sources.read(sources.INBOX))  # What `earmark sql --inbox` prints.


def serve(style: ModuleType, shop: Connection) -> None:
    """Take turns until nothing is left to do. In production each service is an `earmark worker`."""
    handlers = {channel: service.handler() for channel, service in style.SERVICES.items()}
    workers = [Worker(channel, handler) for channel, handler in handlers.items()]
    while sum(worker.step(shop) for worker in workers):
        pass
    for handler in handlers.values():
        handler.close()


def show(style: ModuleType, shop: Connection, bank: Connection) -> None:
    create_tables(shop, bank)
    shop.execute("insert into shop.stock values ('lamp', 5)")
    style.set_up(Earmark(shop))
    for order_id, cart in CARTS.items():
        style.check_out(Earmark(shop), order_id, cart)
    serve(style, shop)

    orders: dict[str, str] = dict(shop.execute("select order_id, state from shop.orders").fetchall())
    payments: dict[str, str] = dict(bank.execute("select order_id, state from payments").fetchall())
    for order_id in CARTS:
        print(f"  {order_id}: order {orders[order_id]}, payment {payments.get(order_id, 'none')}")
    [(units,)] = shop.execute("select units from shop.stock")
    print(f"  {units} of 5 lamps are left")


def main() -> None:
    with Cluster() as cluster:
        for name, style in {"orchestrated": orchestrated, "choreographed": choreographed}.items():
            print(name)
            style.payments.database = cluster.create_database(f"{name}_payments")
            with (
                psycopg.connect(cluster.create_database(name, install=True), autocommit=True) as shop,
                psycopg.connect(style.payments.database, autocommit=True) as bank,
            ):
                show(style, shop, bank)


if __name__ == "__main__":
    main()
