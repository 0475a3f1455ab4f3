"""statement_timeout and lock_timeout bound the sweep's items, and end neither its pass nor its loop."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import psycopg
import pytest

from earmark import Earmark
from earmark.tools.cluster import OWNER, Cluster
from operations.scenes import NOON, reading, wait
from operations.stalls import busy_account, release_due, slow_down
from waiting import wait_until

# What release 0.1.0 scheduled on pg_cron 1.4.
OLD_JOB = "call earmark_private.keep_sweeping('5 seconds', date_trunc('minute', now()) + interval '1 minute')"


def releases_due(shop, orders):
    for order in orders:
        release_due(shop, "ann", order, NOON + timedelta(seconds=1))
    wait(shop, 1)


def test_the_loop_outlasts_its_statement_timeout(shop, conn):
    conn.execute("set statement_timeout = '1s'")
    conn.execute("call earmark_private.keep_sweeping('0.5 seconds', now() + interval '2 seconds')")


def test_an_operators_cancel_ends_the_loop(shop, conn, dsn):
    with psycopg.connect(dsn, autocommit=True) as job, ThreadPoolExecutor(1) as thread:
        job.execute("set statement_timeout = '1min'")
        loop = thread.submit(
            job.execute, "call earmark_private.keep_sweeping('5 s', now() + interval '20 s')"
        )
        asleep = "select from pg_stat_activity where pid = %s and wait_event = 'PgSleep'"
        wait_until(lambda: conn.execute(asleep, [job.info.backend_pid]).rowcount)
        job.cancel()
        with pytest.raises(psycopg.errors.QueryCanceled):
            loop.result()


def test_one_call_of_the_loop_drains_a_backlog_of_stale_costs(shop, conn):
    conn.execute("""
        select earmark.deposit_shares('ann', n || '/' || age, 'S' || n, 1, 10, at)
        from generate_series(1, 160) as n, generate_series(1, 2) as age,
            lateral (select earmark.clock() - age * interval '1 second' as at) as acquired
        order by age
    """)
    stale = "select from earmark_private.positions where stale_from is not null"
    assert conn.execute(stale).rowcount == 160
    conn.execute("call earmark_private.keep_sweeping('2 hours', now() + interval '1 hour')")
    assert conn.execute(stale).rowcount == 0


@pytest.mark.slow
def test_a_slow_item_in_a_backlog_is_found_one_by_one(shop, conn):
    releases_due(shop, [f"o{number}" for number in range(120)])
    slow_down(conn, "o20", 600)
    conn.execute("set statement_timeout = '3s'")
    wait_until(lambda: shop.sweep(50) and shop.account("ann").reserved == 10)
    assert shop.order("ann", "o20").reserved == 10
    assert reading(shop, "failing_due_items") == ("critical", 1)


@pytest.mark.slow
@pytest.mark.parametrize("statement_timeout", ["0", "3s"])
def test_an_item_that_waits_out_lock_timeout_is_not_met_in_every_pass(shop, conn, dsn, statement_timeout):
    releases_due(shop, ["o1", "o2", "o3"])
    conn.execute(f"set lock_timeout = '2s'; set statement_timeout = '{statement_timeout}'")
    with psycopg.connect(dsn) as holder:
        holder.execute("select from earmark_private.orders where order_id = 'o2' for update")
        assert [(result.done, result.failed) for result in (shop.sweep(), shop.sweep())] == [(2, 1), (0, 0)]
    assert "55P03" in shop.health("failing_due_items")[0].advice


@pytest.mark.slow
def test_pg_cron_keeps_going_through_each_stall_and_health_names_what_it_cannot_mend(needs_pg_cron):
    """Each stall has a database, and all share the wait for the minute on which pg_cron 1.4 starts."""
    with Cluster(cron_database="refused") as cluster, ExitStack() as stack:
        cluster.create_database("installed", install=True)

        def database(name, statement_timeout="0"):
            dsn = cluster.create_database(name, template="installed")
            cluster.execute(f"alter database {name} set statement_timeout = '{statement_timeout}'")
            earmark = Earmark(stack.enter_context(psycopg.connect(dsn, autocommit=True)))
            earmark.create_channel("exchange", "venue")
            for account in ("ann", "bob"):
                earmark.open_account(account, 1000, "exchange")
            return earmark

        def schedule(name, schedule, command, database):
            cron.execute(
                "select cron.schedule_in_database(%s, %s, %s, %s)", [name, schedule, command, database]
            )

        def reserved(earmark):
            return [earmark.account(account).reserved for account in ("ann", "bob")]

        refused = database("refused")
        cluster.enable_cron()
        cron = refused.connection
        old, slow, busy = database("old", "8s"), database("slow", "8s"), database("busy")
        busy.open_account("pat", 1000)
        busy.set_price("AAPL", 10, busy.clock() - timedelta(hours=20), "end_of_day")

        # All the jobs begin on one minute.
        wait_until(lambda: refused.clock().second < 50)
        minute = refused.clock().replace(second=0, microsecond=0) + timedelta(minutes=1)
        with cron.transaction():
            schedule("old", "* * * * *", OLD_JOB, "old")
            for job in slow.sweep_jobs() + busy.sweep_jobs():
                schedule(job.job_name, job.schedule, job.command, job.database or "refused")
            refused.schedule_sweep()
        cluster.execute(f"revoke connect on database refused from public, {OWNER}")

        # Everything falls due after the timeout of the call has struck.
        release_due(old, "ann", "o1", minute + timedelta(seconds=12))
        release_due(old, "bob", "o1", minute + timedelta(seconds=17))
        for account, order, second in [
            ("ann", "o1", 9),
            ("ann", "slow", 9),
            ("bob", "o1", 9),
            ("bob", "o2", 22),
        ]:
            release_due(slow, account, order, minute + timedelta(seconds=second))
        slow_down(slow.connection, "slow", 600)
        for account in ("ann", "bob"):
            release_due(busy, account, "o1", minute + timedelta(seconds=9))

        wait_until(lambda: refused.clock() > minute + timedelta(seconds=6), seconds=120)
        with (
            psycopg.connect(cluster.dsn("busy")) as stuck,
            busy_account(cluster.dsn("busy"), "ann"),
            busy_account(cluster.dsn("busy"), "pat"),
        ):
            Earmark(stuck).lock_accounts(["bob"])
            busy.place_order("pat", "o1", "AAPL", "buy", 1)
            wait_until(
                lambda: busy.account("ann").reserved == 0 and busy.order("pat", "o1").state == "filled"
            )
        wait_until(lambda: reserved(busy) + reserved(old) + reserved(slow) == [0, 0, 0, 0, 10, 0])

        failed = "select distinct database from cron.job_run_details where status = 'failed'"
        assert cron.execute(failed).fetchall() == [("refused",)]
        assert 'order "slow" of account "ann" is too slow' in slow.health("failing_due_items")[0].advice
        assert reading(slow, "sweep_job") == ("ok", 0)
        wait_until(lambda: "Make the jobs anew" in (old.health("sweep_job")[0].advice or ""))
        (check,) = refused.health("sweep_job")
        assert check.verdict == "critical" and "cannot log in (connection failed)" in check.advice


def test_health_names_a_job_that_fails_or_lacks_its_watch(needs_pg_cron):
    with Cluster({"cron.max_running_jobs": 0}, cron_database="app") as cluster:
        dsn = cluster.create_database("app", install=True)
        cluster.enable_cron()
        with psycopg.connect(dsn, autocommit=True) as conn:
            earmark = Earmark(conn)
            conn.execute("select cron.schedule('earmark sweep app', '* * * * *', %s)", [OLD_JOB])
            assert reading(earmark, "sweep_job") == ("ok", 0)
            conn.execute("alter database app set statement_timeout = '8s'")
            assert reading(earmark, "sweep_job") == ("warning", 1)
            earmark.schedule_sweep()
            assert reading(earmark, "sweep_job") == ("ok", 0)

            def log_run(status, message):
                cluster.execute(
                    "insert into cron.job_run_details (jobid, username, status, return_message)"
                    f" select jobid, username, '{status}', '{message}' from cron.job"
                    " where jobname = 'earmark sweep app'",
                    "app",
                )

            log_run("failed", "ERROR:  out of memory")
            earmark.create_channel("exchange", "venue")
            earmark.open_account("ann", 100, "exchange")
            earmark.configure("health_overdue_after", "0")
            release_due(earmark, "ann", "o1", earmark.clock())
            for check in earmark.health("sweep_job") + earmark.health("overdue_deadlines"):
                assert check.verdict == "critical" and check.advice.endswith("failed: ERROR:  out of memory")
            log_run("succeeded", "CALL")
            assert reading(earmark, "sweep_job") == ("ok", 0)
