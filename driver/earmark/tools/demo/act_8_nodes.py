"""Where the earlier acts' accounts and orders are. Played only on a router."""

import psycopg

from earmark.client import Earmark
from earmark.tools.cli._shared import console, new_table

TITLE = "The nodes"
NEEDS_ROUTER = True
_COUNTS = "select (select count(*) from earmark.accounts), (select count(*) from earmark.orders)"


def play(earmark: Earmark) -> None:
    """Ask each node itself, and not the router."""
    console.print(
        "Every call so far went to a router, which holds no data. It sent each to its account's node, and"
        " prices and channels to all. Each node is an ordinary installation:\n"
    )
    table = new_table("", "accounts", "orders", figures=("accounts", "orders"))
    for node, dsn in enumerate(earmark.node_dsns()):
        with psycopg.connect(dsn) as conn:
            [(accounts, orders)] = conn.execute(_COUNTS)
        table.add_row(f"node {node}", f"{accounts:,}", f"{orders:,}")
    console.print(table)
    console.print(f"\nAlice is on node {earmark.node_of('alice')}.")
