"""pg_cron alone keeps the time. The test only places the deadlines, and reads what became of them."""

import re
from datetime import timedelta

import psycopg
import pytest

from earmark import Earmark
from earmark.tools.cluster import Cluster
from waiting import wait_until

WINDOW = timedelta(minutes=5)  # So long that each cancel took effect in the past.


def release_due_at(earmark, order, due):
    earmark.place_order("a", order, "AAPL", "buy", 1, 10)
    earmark.report_cancelled("a", order, due - WINDOW)
    assert earmark.order("a", order).release_due_at == due


def cron_options(cron_database):
    return [] if cron_database == "app" else ["--cron-database", cron_database]


@pytest.mark.slow
@pytest.mark.parametrize("cron_database", ["app", "postgres"])
def test_money_is_released_within_6_seconds_across_a_minutes_end(needs_pg_cron, cli, cron_database):
    with Cluster(cron_database=cron_database) as cluster:
        dsn = cluster.create_database("app", install=True)
        cluster.enable_cron()
        with psycopg.connect(dsn, autocommit=True) as conn:
            earmark = Earmark(conn)
            earmark.create_channel("exchange", "venue")
            earmark.configure("late_fill_window", "5 minutes")
            earmark.open_account("a", 1000, "exchange")
            scheduled = cli("sweep", "--schedule", "--dsn", dsn, *cron_options(cron_database))
            assert scheduled.returncode == 0, scheduled.stderr

            # pg_cron 1.4 starts a job on the next minute, so the minute's end after that one is watched.
            minute = (earmark.clock() + timedelta(seconds=125)).replace(second=0, microsecond=0)
            dues = {f"o{n}": minute + timedelta(seconds=n) for n in range(-12, 8)}
            for order, due in dues.items():
                release_due_at(earmark, order, due)
            wait_until(lambda: earmark.account("a").reserved == 0, seconds=200)

            for order, due in dues.items():
                released_at = earmark.timeline("a", order)[-1].received_at
                assert timedelta(0) <= released_at - due <= timedelta(seconds=6), order


@pytest.mark.slow
@pytest.mark.parametrize("cron_database", ["app", "postgres"])
def test_unscheduling_and_uninstalling_leave_no_job(needs_pg_cron, cli, cron_database):
    with Cluster(cron_database=cron_database) as cluster:
        dsn = cluster.create_database("app", install=True)
        cluster.enable_cron()

        def jobs_after(*command):
            finished = cli(*command, "--dsn", dsn, *cron_options(cron_database))
            assert finished.returncode == 0, finished.stderr
            with psycopg.connect(cluster.dsn(cron_database)) as cron:
                return cron.execute("select from cron.job").rowcount

        jobs = jobs_after("sweep", "--schedule")
        assert jobs_after("sweep", "--schedule", "--every", 2) == jobs > 0
        assert jobs_after("sweep", "--unschedule") == 0
        assert jobs_after("sweep", "--schedule") == jobs
        assert jobs_after("uninstall", "--yes") == 0


@pytest.mark.slow
def test_each_missing_step_towards_pg_cron_in_another_database_is_named(needs_pg_cron, cli):
    with Cluster() as cluster:
        dsn = cluster.create_database("app", install=True)
        schedule = ["sweep", "--schedule", "--dsn", dsn]
        assert "--cron-database" in cli(*schedule).stderr
        schedule += ["--cron-database", "postgres"]
        for _ in ("the extension", "the grants"):
            cluster.execute(re.search(r": ((create|grant) .*;)", cli(*schedule).stderr)[1])
        assert cli(*schedule).returncode == 0
        cluster.execute(re.search(r"select cron.*;", cli("uninstall", "--yes", "--dsn", dsn).stdout)[0])
        with psycopg.connect(cluster.dsn()) as cron:
            assert cron.execute("select from cron.job").rowcount == 0
