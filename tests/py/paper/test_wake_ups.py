"""When a pass clears its list of changed symbols, no order that a price reaches is forgotten."""

import subprocess
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from earmark import Earmark
from earmark.tools.cluster import Cluster
from earmark.tools.sweeper import drain
from waiting import wait_until

NOW = datetime(2025, 3, 4, 15, tzinfo=UTC)
CHURN = (
    "select count(*) from generate_series(1, 20) as n, earmark.set_price('S' || n, 100, kind => 'end_of_day')"
)
CHANGES = "select count(*) from earmark_paper.changes"


@pytest.fixture(autouse=True)
def market(earmark, conn):
    conn.execute("set lock_timeout = '5s'")
    earmark.configure("allow_set_clock", "on")
    earmark.configure("paper_partial_rate", 0)
    earmark.set_clock(NOW)
    earmark.open_account("a", 100_000)
    earmark.open_account("b", 100_000)
    for symbol in ["X", *(f"S{number}" for number in range(1, 21))]:
        earmark.place_order("a", symbol, symbol, "buy", 1, 90)
    drain(earmark)


@pytest.fixture
def other(dsn):
    with psycopg.connect(dsn) as connection:
        yield connection


def clear_changes(conn):
    conn.execute(CHURN)
    (before,) = conn.execute(CHANGES).fetchone()
    assert Earmark(conn).sweep().done == 0
    assert conn.execute(CHANGES).fetchone()[0] < before - 16


def test_a_price_that_was_uncommitted_at_the_clearing(earmark, conn, other):
    Earmark(other).set_price("X", 90)
    clear_changes(conn)
    other.commit()
    assert earmark.sweep().done == 1


def test_an_order_that_was_uncommitted_at_the_clearing(earmark, conn, other):
    Earmark(other).place_order("b", "racing", "NEW", "buy", 1, 90)
    Earmark(other).paper_step("b")
    earmark.set_price("NEW", 90)
    clear_changes(conn)
    other.commit()
    assert earmark.sweep().done == 1


def test_a_price_that_the_clearing_transaction_sets_afterwards(earmark, conn, other):
    with conn.transaction():
        earmark.set_price("EARLY", 1)
        Earmark(other).set_price("LATER", 1)
        other.commit()
        clear_changes(conn)
        earmark.set_price("X", 90)
    assert earmark.sweep().done == 1


def test_an_order_whose_account_was_locked_at_the_clearing(earmark, conn, other):
    Earmark(other).lock_accounts(["a"])
    earmark.set_price("X", 90)
    clear_changes(conn)
    other.commit()
    assert earmark.sweep().done == 1


@pytest.mark.parametrize(
    "freshen",
    [
        "select earmark.configure('live_price_max_age', '2 hours')",
        "select earmark.set_clock('2025-03-04 14:00+00')",
    ],
    ids=["by a setting", "by the clock going back"],
)
def test_a_stale_price_that_becomes_fresh(earmark, conn, freshen):
    earmark.set_price("X", 90, NOW - timedelta(hours=1))
    clear_changes(conn)
    conn.execute(freshen)
    assert earmark.sweep().done == 1


def test_a_close_whose_time_comes(earmark, conn):
    earmark.set_price("X", 90, NOW + timedelta(hours=6), "end_of_day")
    clear_changes(conn)
    earmark.set_clock(NOW + timedelta(hours=6))
    assert earmark.sweep().done == 1


@pytest.mark.parametrize("kind", ["live", "end_of_day"])
def test_a_price_whose_time_comes_again_after_the_clock_went_back(earmark, conn, kind):
    later = earmark.set_clock(NOW + timedelta(hours=6))
    earmark.set_price("NEW", 90, kind=kind)
    clear_changes(conn)
    earmark.set_clock(NOW)
    earmark.place_order("a", "second run", "NEW", "buy", 1, 90)
    drain(earmark)
    clear_changes(conn)
    earmark.set_clock(later)
    assert earmark.sweep().done == 1


def test_a_close_that_comes_due_during_a_transaction_too_old_to_see_the_order(earmark, conn, other):
    earmark.set_clock(None)
    clear_changes(conn)
    due = earmark.clock() + timedelta(seconds=1)
    earmark.set_price("NEW", 90, due, "end_of_day")
    other.execute("set transaction isolation level repeatable read")
    other.execute("select from earmark.accounts")
    earmark.place_order("b", "unseen", "NEW", "buy", 1, 90)
    drain(earmark)
    conn.execute(CHURN)
    drain(earmark)
    wait_until(lambda: earmark.clock() > due)
    other.execute(CHURN.replace("'S'", "'T'"))
    Earmark(other).sweep()
    other.commit()
    drain(earmark)
    assert earmark.order("b", "unseen").state == "filled"


def test_the_rest_of_an_order_that_was_amended_to_reach_the_price(earmark, conn):
    earmark.configure("paper_partial_rate", 1)
    earmark.set_price("NEW", 95)
    earmark.place_order("a", "amended", "NEW", "buy", 1000, 90)
    drain(earmark)
    clear_changes(conn)
    earmark.amend_order("a", "amended", "1", limit_price=95)
    drain(earmark)
    assert earmark.order("a", "amended").state == "filled"


def test_a_price_behind_more_changes_than_a_pass_reads(earmark, conn):
    conn.execute("create or replace function earmark_paper.most_changes() returns integer return 30")
    for _ in range(4):
        conn.execute(CHURN)
    earmark.set_price("X", 90)
    assert earmark.sweep().done == 1


def test_a_price_that_came_while_the_venue_was_paused(earmark, conn):
    earmark.pause_channel("paper")
    earmark.set_price("X", 90)
    clear_changes(conn)
    earmark.resume_channel("paper")
    assert earmark.sweep().done == 1


def test_a_close_that_takes_over_from_a_live_price_of_the_same_instant(earmark, conn):
    earmark.set_price("X", 90, kind="end_of_day")
    earmark.set_price("X", 95)
    clear_changes(conn)
    earmark.set_clock(NOW + timedelta(minutes=6))
    assert earmark.sweep().done == 1


def test_a_pass_neither_waits_for_anothers_clearing_nor_writes_without_news(earmark, conn, other):
    conn.execute(CHURN)
    other.execute("select earmark.sweep()")
    assert earmark.sweep().done == 0
    other.commit()
    with conn.transaction():
        earmark.sweep()
        assert conn.execute("select pg_current_xact_id_if_assigned()").fetchone() == (None,)


def use_up_transaction_ids(conn, beyond):
    conn.execute(f"do $$ begin while pg_current_xact_id() < '{beyond}' loop commit; end loop; end $$")


@pytest.mark.slow
@pytest.mark.parametrize("ahead", [-2000, -20, 2000], ids=["behind", "catching up", "ahead"])
def test_a_price_in_a_copy_restored_to_a_cluster_with_other_transaction_ids(cluster, conn, dsn, ahead):
    use_up_transaction_ids(conn, 5000)
    clear_changes(conn)
    (last_id,) = conn.execute("select pg_current_xact_id()").fetchone()
    dump = subprocess.check_output([cluster.bin / "pg_dump", "--no-owner", "--no-acl", dsn])
    with Cluster() as another:
        copy = another.create_database("copy")
        psql = [cluster.bin / "psql", copy, "-Xq1", "-v", "ON_ERROR_STOP=1", "-f", "-"]
        subprocess.run(psql, input=dump, check=True)
        with psycopg.connect(copy, autocommit=True) as restored:
            use_up_transaction_ids(restored, int(last_id) + ahead)
            for number in range(1, 21):
                Earmark(restored).set_price(f"S{number}", 90)
                assert Earmark(restored).sweep().done == 1
