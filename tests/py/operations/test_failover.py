"""A pg_cron job keeps the host and port that it was scheduled with. docs/hosting.md has the remedy."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest

from earmark import Earmark
from earmark.tools import cron
from earmark.tools.cluster import Cluster
from faults.servers import Standby
from operations.scenes import NOON, buy, open_shop, troubles, wait
from pages import check, examples_in, point_at
from releases import REPOSITORY
from waiting import wait_until


@pytest.mark.parametrize("cron_database", ["app", "postgres"])
def test_scheduling_again_switches_the_jobs_on_and_aims_them_at_this_server(
    needs_pg_cron, cli, cron_database
):
    with Cluster(cron_database=cron_database) as cluster:
        schedule = ["sweep", "--schedule", "--dsn", cluster.create_database("app", install=True)]
        schedule += [] if cron_database == "app" else ["--cron-database", cron_database]
        cluster.enable_cron()
        assert cli(*schedule).returncode == 0
        cluster.execute("update cron.job set active = false, nodename = '/gone', nodeport = 1", cron_database)
        assert cli(*schedule).returncode == 0
        with psycopg.connect(cluster.dsn(cron_database)) as conn:
            jobs = conn.execute("select active, nodename, nodeport from cron.job").fetchall()
        assert jobs == [(True, str(cluster.directory), cluster.port)] * 3


def test_two_who_schedule_at_once_take_turns(needs_pg_cron):
    waiting = "select from pg_locks where not granted"
    with Cluster(cron_database="app") as cluster, ThreadPoolExecutor(2) as pool:
        dsn = cluster.create_database("app", install=True)
        cluster.enable_cron()
        with psycopg.connect(dsn) as first, psycopg.connect(dsn, autocommit=True) as second:
            for again in (Earmark(second).schedule_sweep, lambda: cron.schedule(second, second)):
                Earmark(second).schedule_sweep()
                Earmark(first).schedule_sweep()
                later = pool.submit(again)
                wait_until(lambda: first.execute(waiting).rowcount)
                first.commit()
                later.result()
                assert second.execute("select from cron.job").rowcount == 3


@pytest.mark.slow
def test_a_promoted_standby_at_another_address_sweeps_after_the_remedy(needs_pg_cron, monkeypatch, tmp_path):
    page = (REPOSITORY / "docs/hosting.md").read_text(encoding="utf-8")
    remedy = examples_in(page.partition("\n## Failover\n")[2].partition("\n## ")[0])
    with Cluster(cron_database="app") as primary:
        dsn = primary.create_database("app", install=True)
        primary.enable_cron()
        with Standby(primary) as standby:
            with psycopg.connect(dsn, autocommit=True) as conn:
                buy(open_shop(Earmark(conn)))
                Earmark(conn).schedule_sweep()
            primary.crash()
            standby.promote()

            point_at(standby, standby.dsn("app", "app_owner"), monkeypatch, tmp_path)
            with psycopg.connect(standby.either_dsn("app"), autocommit=True) as conn:
                shop = Earmark(conn)
                shop.report_cancelled("ann", "o1", NOON - timedelta(seconds=30))
                wait(shop, 61)
                failed = "select from cron.job_run_details where return_message = 'connection failed'"
                failed += " and command ^@ 'call earmark_private.keep_sweeping'"
                wait_until(lambda: conn.execute(failed).rowcount, seconds=150)
                assert troubles(shop) == {"overdue_deadlines": "critical", "sweep_job": "critical"}
                assert "cannot log in" in shop.health("overdue_deadlines")[0].advice

                check(remedy)
                wait_until(lambda: shop.account("ann").reserved == 0, seconds=150)
                assert troubles(shop) == {}
