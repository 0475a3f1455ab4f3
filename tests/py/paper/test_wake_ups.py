"""In a venue large enough to remember its last look, no order that a price reaches is forgotten."""

import subprocess
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from earmark import Earmark
from earmark.cluster import Cluster
from earmark.sweeper import drain

NOW = datetime(2025, 3, 4, 15, tzinfo=UTC)
CHURN = (
    "select count(*) from generate_series(1, 20) as n, earmark.set_price('S' || n, 100, kind => 'end_of_day')"
)
LOOKER = "select looked_by from earmark_paper.last_look"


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


def take_note(conn):
    before = conn.execute(LOOKER).fetchone()
    conn.execute(CHURN)
    assert Earmark(conn).sweep().done == 0
    assert conn.execute(LOOKER).fetchone() != before


def test_a_price_that_was_uncommitted_at_the_look(earmark, conn, other):
    Earmark(other).set_price("X", 90)
    take_note(conn)
    other.commit()
    assert earmark.sweep().done == 1


def test_an_order_that_was_uncommitted_at_the_look(earmark, conn, other):
    Earmark(other).place_order("b", "racing", "NEW", "buy", 1, 90)
    Earmark(other).paper_step("b")
    earmark.set_price("NEW", 90)
    take_note(conn)
    other.commit()
    assert earmark.sweep().done == 1


def test_a_price_that_the_looker_sets_afterwards(earmark, conn, other):
    with conn.transaction():
        earmark.set_price("EARLY", 1)
        Earmark(other).set_price("LATER", 1)
        other.commit()
        take_note(conn)
        earmark.set_price("X", 90)
    assert earmark.sweep().done == 1


def test_an_order_whose_account_was_locked_at_the_look(earmark, conn, other):
    Earmark(other).lock_accounts(["a"])
    earmark.set_price("X", 90)
    take_note(conn)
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
    take_note(conn)
    conn.execute(freshen)
    assert earmark.sweep().done == 1


def test_a_close_that_counts_again(earmark, conn):
    earmark.set_price("X", 90, NOW - timedelta(hours=18), "end_of_day")
    earmark.set_price("X", 95)
    take_note(conn)
    earmark.set_clock(NOW + timedelta(minutes=6))
    assert earmark.sweep().done == 1


def test_a_pass_neither_waits_for_anothers_note_nor_writes_without_news(earmark, conn, other):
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
    take_note(conn)
    dump = subprocess.check_output([cluster.bin / "pg_dump", "--no-owner", "--no-acl", dsn])
    with Cluster() as another:
        copy = another.create_database("copy")
        psql = [cluster.bin / "psql", copy, "-Xq1", "-v", "ON_ERROR_STOP=1", "-f", "-"]
        subprocess.run(psql, input=dump, check=True)
        with psycopg.connect(copy, autocommit=True) as restored:
            use_up_transaction_ids(restored, int(conn.execute(LOOKER).fetchone()[0]) + ahead)
            for number in range(1, 21):
                Earmark(restored).set_price(f"S{number}", 90)
                assert Earmark(restored).sweep().done == 1
