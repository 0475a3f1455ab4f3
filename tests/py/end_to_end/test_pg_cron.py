"""pg_cron alone keeps the time. The test only places the deadlines, and reads what became of them."""

from datetime import timedelta

import psycopg
import pytest

from earmark import Earmark
from earmark.cluster import Cluster
from waiting import wait_until

WINDOW = timedelta(seconds=30)


def release_due_at(earmark, order, due):
    earmark.place_order("a", order, "AAPL", "buy", 1, 10)
    earmark.report_cancelled("a", order, due - WINDOW)
    assert earmark.order("a", order).release_due_at == due


def schedule(cluster, earmark, cron_database):
    earmark.schedule_sweep()


@pytest.mark.slow
@pytest.mark.parametrize("cron_database", ["app", "postgres"])
def test_money_is_released_within_6_seconds_across_a_minutes_end(needs_pg_cron, cron_database):
    with Cluster(cron_database=cron_database) as cluster:
        dsn = cluster.create_database("app", install=True)
        cluster.enable_cron()
        with psycopg.connect(dsn, autocommit=True) as conn:
            earmark = Earmark(conn)
            earmark.create_channel("exchange", "venue")
            earmark.open_account("a", 1000, "exchange")
            schedule(cluster, earmark, cron_database)

            # pg_cron 1.4 starts a job on the next minute. The first release shows that it has.
            release_due_at(earmark, "first", earmark.clock() + timedelta(seconds=2))
            wait_until(lambda: earmark.account("a").reserved == 0, seconds=150)
            minute = (earmark.clock() + timedelta(seconds=80)).replace(second=0, microsecond=0)
            dues = {f"o{n}": minute + timedelta(seconds=n) for n in range(-12, 8)}
            for order, due in dues.items():
                release_due_at(earmark, order, due)
            wait_until(lambda: earmark.account("a").reserved == 0, seconds=150)

            for order, due in dues.items():
                released_at = earmark.timeline("a", order)[-1].received_at
                assert timedelta(0) <= released_at - due <= timedelta(seconds=6), order
