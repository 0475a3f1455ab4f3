"""With nothing but psql and pg_cron, a market order fills."""

import subprocess

import pytest

from earmark.tools.cluster import Cluster
from waiting import wait_until


@pytest.mark.slow
def test_a_market_buy_fills_within_6_seconds(needs_pg_cron):
    with Cluster(cron_database="app") as cluster:
        dsn = cluster.create_database("app", install=True)
        cluster.enable_cron()

        def psql(statement):
            return subprocess.check_output([cluster.bin / "psql", dsn, "-XAtc", statement], text=True).strip()

        def buy(order):
            psql(f"select earmark.place_order('a', '{order}', 'AAPL', 'buy', 10)")
            wait_until(lambda: psql("select count(*) from earmark.orders where live") == "0", seconds=150)

        psql("select earmark.schedule_sweep()")
        psql("select earmark.set_price('AAPL', 100, now() - interval '20 hours', 'end_of_day')")
        psql("select earmark.open_account('a', 100000)")
        buy("first")  # pg_cron 1.4 starts a job on the next minute
        for order in range(3):
            buy(order)

        assert psql("select quantity from earmark.positions") == "40"
        slowest = psql(
            "select extract(epoch from max(received_at - placed_at))"
            " from earmark.fills join earmark.orders using (account_id, order_id) where order_id <> 'first'"
        )
        assert float(slowest) <= 6
