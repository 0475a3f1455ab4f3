from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest

from earmark import Earmark
from earmark.tools.cluster import Cluster
from operations.scenes import (
    NOON,
    break_releases,
    buy,
    fail_a_paper_order,
    reading,
    troubles,
    unmatched_fill,
    wait,
)
from waiting import wait_until


def test_a_new_install_is_ok_and_gives_no_advice(earmark):
    assert {(check.verdict, check.advice) for check in earmark.health()} == {("ok", None)}


def test_a_release_that_nobody_sweeps_is_a_warning_and_turns_critical_after_a_minute(shop, conn):
    buy(shop)
    shop.report_cancelled("ann", "o1", NOON)
    wait(shop, 30 + 30)
    assert reading(shop, "overdue_deadlines") == ("ok", 30)
    wait(shop, 1)
    assert reading(shop, "overdue_deadlines") == ("warning", 31)
    wait(shop, 29)
    assert reading(shop, "overdue_deadlines") == ("warning", 60)
    wait(shop, 1)
    assert reading(shop, "overdue_deadlines") == ("critical", 61)
    conn.execute(shop.health("overdue_deadlines")[0].advice.split('"')[1])
    assert reading(shop, "overdue_deadlines") == ("ok", 0)


def test_an_expiry_and_an_unanswered_message_are_deadlines_too(shop):
    shop.place_order("ann", "o1", "AAPL", "buy", 1, 10, expires_at=NOON + timedelta(seconds=100))
    wait(shop, 200)
    assert reading(shop, "overdue_deadlines") == ("critical", 100)
    shop.sweep()
    buy(shop, "o2")
    wait(shop, 300 + 70)
    assert reading(shop, "overdue_deadlines") == ("critical", 70)


def test_a_cancel_reported_hours_late_is_not_the_sweeps_fault(shop):
    buy(shop)
    wait(shop, 7200)
    shop.report_cancelled("ann", "o1", NOON)
    wait(shop, 4)
    assert reading(shop, "overdue_deadlines") == ("ok", 4)


def test_a_stream_of_fills_does_not_hide_an_expiry_that_nobody_sweeps(shop):
    shop.place_order("ann", "o1", "AAPL", "buy", 100, 10, expires_at=NOON + timedelta(seconds=10))
    for number in range(10):
        wait(shop, 10)
        shop.report_fill("ann", "o1", f"f{number}", 1, 10, shop.clock())
    assert reading(shop, "overdue_deadlines") == ("critical", 90)


LOCK, WRITE = "select earmark.lock_accounts('{ann}')", "select earmark.deposit('ann', 'd1', 5)"


@pytest.mark.parametrize(
    "statements",
    [LOCK, WRITE, f"savepoint s; {WRITE}; release s", f"{LOCK}; savepoint s; {WRITE}; release s"],
    ids=["locked", "written", "in a savepoint", "as a multixact"],
)
def test_a_lock_that_holds_up_work_is_named_with_its_holder(shop, dsn, statements):
    buy(shop)
    shop.report_cancelled("ann", "o1", NOON)
    buy(shop, "unsent")
    wait(shop, 100)
    with psycopg.connect(dsn, application_name="month end") as holder:
        holder.execute(statements)
        assert shop.sweep().done == 0
        named = f'Account "ann" is locked by process {holder.info.backend_pid} (role app_owner, '
        for check in shop.health("overdue_deadlines") + shop.health("unclaimed_messages", "exchange"):
            assert check.verdict == "critical"
            assert check.advice.startswith(named + 'application "month end")')
            assert "No sweep" not in check.advice and "No worker" not in check.advice
    assert shop.health("overdue_deadlines")[0].advice.startswith("No sweep is running")


def test_a_sweep_that_waits_for_a_table_names_who_has_it(shop, dsn):
    buy(shop)
    shop.report_cancelled("ann", "o1", NOON)
    wait(shop, 100)
    with (
        psycopg.connect(dsn, autocommit=True) as job,
        ThreadPoolExecutor(1) as thread,
        psycopg.connect(dsn) as holder,
    ):
        holder.execute("lock table earmark_private.steps in share mode")
        thread.submit(job.execute, "call earmark_private.keep_sweeping('5 seconds', now())")
        named = f"waits for a lock of process {holder.info.backend_pid} "
        wait_until(lambda: named in shop.health("overdue_deadlines")[0].advice)
    assert shop.account("ann").reserved == 0


def test_a_failing_release_blames_the_sweep_only_once_it_stops_trying(shop, conn):
    buy(shop)
    shop.report_cancelled("ann", "o1", NOON)
    break_releases(conn)
    wait(shop, 600)
    assert shop.sweep().failed == 1
    assert troubles(shop) == {"failing_due_items": "warning"}
    wait(shop, 61)
    assert reading(shop, "overdue_deadlines") == ("critical", 61)


def test_a_dead_worker_shows_on_its_own_channel_and_again_when_its_lease_ends(shop):
    buy(shop)
    wait(shop, 61)
    assert troubles(shop) == {"unclaimed_messages exchange": "critical"}
    shop.claim_messages("exchange", lease="10 seconds")
    assert reading(shop, "unclaimed_messages", "exchange") == ("ok", 0)
    wait(shop, 10 + 61)
    assert reading(shop, "unclaimed_messages", "exchange") == ("critical", 61)


def test_a_worker_that_always_fails_is_a_warning_at_the_third_time(shop):
    buy(shop)
    for expected in [("ok", 0), ("ok", 0), ("warning", 1)]:
        (message,) = shop.claim_messages("exchange")
        shop.fail_message(message.message_id, "HTTP 503")
        assert reading(shop, "failing_messages", "exchange") == expected
        wait(shop, 10)


def test_a_paper_order_that_the_sweep_fails_on_is_a_warning(shop, conn):
    fail_a_paper_order(shop, conn)
    assert troubles(shop) == {"failing_paper_orders": "warning"}


def test_a_paper_day_order_that_nobody_expires_is_overdue_unless_the_venue_is_paused(shop):
    shop.open_account("pat", 100)
    shop.place_order("pat", "o1", "AAPL", "buy", 1, 10, "day")
    shop.sweep()
    wait(shop, 12 * 3600 + 61)
    assert reading(shop, "overdue_deadlines") == ("critical", 61)
    shop.pause_channel("paper")
    assert reading(shop, "overdue_deadlines") == ("ok", 0)


def test_a_paused_channel_is_named_and_its_worker_is_not_blamed(shop):
    buy(shop)
    shop.pause_channel("exchange")
    wait(shop, 61)
    assert troubles(shop) == {"paused_channels": "warning", "unclaimed_messages exchange": "warning"}
    assert '"exchange"' in shop.health("paused_channels")[0].advice


def test_an_incident_turns_critical_at_the_end_of_the_grace_period(shop):
    incident = unmatched_fill(shop)
    wait(shop, 29)
    assert reading(shop, "open_incidents") == ("warning", 1)
    wait(shop, 1)
    assert reading(shop, "open_incidents") == ("critical", 1)
    shop.resolve_incident(incident.incident_id, "dismiss", "a test trade")
    assert reading(shop, "open_incidents") == ("ok", 0)


def test_a_frozen_clock_is_a_warning_until_it_is_freed(shop):
    (check,) = shop.health("frozen_clock")
    assert check.verdict == "warning" and "2026-01-05T12:00:00" in check.advice
    shop.set_clock(None)
    assert reading(shop, "frozen_clock") == ("ok", 0)


def test_the_limit_on_waiting_is_a_setting(shop):
    shop.configure("health_overdue_after", "1 hour")
    buy(shop)
    wait(shop, 1800)
    assert troubles(shop) == {}


def test_an_old_snapshot_is_named_and_the_outbox_works_behind_it(shop, dsn):
    shop.configure("health_snapshot_age", 300)
    with psycopg.connect(dsn) as report:
        report.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        report.execute("select from earmark.messages")
        for number in range(150):
            buy(shop, f"o{number}", 1)
            (message,) = shop.claim_messages("exchange")
            assert message.payload["order_id"] == f"o{number}"
            shop.report_fill("ann", f"o{number}", "f", 1, 10, NOON)
        assert troubles(shop) == {"old_snapshot": "warning"}
        assert f"Process {report.info.backend_pid} " in shop.health("old_snapshot")[0].advice
    assert shop.account("ann").spent == 1500


def test_health_and_metrics_need_no_write_and_wait_for_no_writer(shop, conn, dsn):
    with psycopg.connect(dsn) as writer:
        writer.execute("select earmark.place_order('ann', 'o1', 'AAPL', 'buy', 1, 10)")
        conn.execute("set default_transaction_read_only = on; set lock_timeout = '1s'")
        assert shop.health() and shop.metrics()


@pytest.mark.slow
def test_health_and_metrics_can_be_read_on_a_standby():
    with Cluster() as cluster:
        dsn = cluster.create_database("app", install=True)
        cluster.stop()
        (cluster.directory / "data" / "standby.signal").touch()
        cluster.start()
        with psycopg.connect(dsn) as conn:
            assert conn.execute("select pg_is_in_recovery()").fetchone() == (True,)
            assert troubles(Earmark(conn)) == {} and Earmark(conn).metrics()
