"""The venue keeps the sweep's promises when other transactions are at work."""

import re
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege

from earmark import Earmark
from earmark.tools.sweeper import drain
from waiting import wait_until


@pytest.fixture(autouse=True)
def market(earmark, conn):
    conn.execute("set lock_timeout = '5s'")
    earmark.configure("paper_partial_rate", 0)
    earmark.set_price("ACME", 100, kind="end_of_day")
    for account in "ab":
        earmark.open_account(account, 100_000)
        earmark.place_order(account, "resting", "ACME", "buy", 10, 90)
    drain(earmark)


@pytest.fixture
def other(dsn):
    """A second client, whose transaction stays open until it commits."""
    with psycopg.connect(dsn) as connection:
        yield connection


def test_a_locked_account_is_passed_over_and_fills_later(earmark, other):
    earmark.place_order("a", "new", "ACME", "buy", 1)
    Earmark(other).lock_accounts(["a"])
    earmark.set_price("ACME", 90)

    result = earmark.sweep()
    assert (result.done, result.failed) == (1, 0)
    assert result.next_due_at <= earmark.clock()
    assert earmark.paper_step() == 0
    other.commit()
    assert earmark.sweep().done == 2


def test_a_price_that_commits_while_an_order_comes_to_rest_still_wakes_it(earmark, other):
    earmark.set_price("NEW", 100)
    Earmark(other).place_order("a", "racing", "NEW", "buy", 1, 90)
    Earmark(other).paper_step("a")
    earmark.set_price("NEW", 90)
    assert earmark.sweep().done == 0
    other.commit()

    earmark.sweep()
    assert earmark.order("a", "racing").state == "filled"


def test_a_step_waits_for_the_sweep_that_has_its_account_and_fills_nothing_twice(earmark, conn, other):
    earmark.set_price("ACME", 90)
    assert Earmark(other).sweep().done == 2
    pid = conn.info.backend_pid
    with ThreadPoolExecutor() as pool:
        step = pool.submit(earmark.paper_step, "a")
        wait_until(lambda: other.execute("select pg_blocking_pids(%s)", [pid]).fetchone()[0])
        other.commit()
        assert step.result() == 0
    assert len(earmark.fills("a")) == 1


def test_an_idle_pass_takes_no_transaction_id(earmark, conn):
    earmark.set_price("ACME", 91)
    with conn.transaction():
        assert (earmark.sweep().done, earmark.sweep(account_id="a").done, earmark.paper_step()) == (0, 0, 0)
        assert conn.execute("select pg_current_xact_id_if_assigned()").fetchone() == (None,)


def test_neither_a_pass_nor_a_step_after_placing_makes_a_multixact(earmark, conn):
    age = "select mxid_age('1')"
    before = conn.execute(age).fetchone()
    with conn.transaction():
        earmark.place_order("a", "at once", "ACME", "buy", 1)
        assert earmark.paper_step("a") == 1
    earmark.place_order("a", "expiring", "ACME", "buy", 1, 50, expires_at=earmark.clock())
    earmark.place_order("a", "swept", "ACME", "buy", 1)
    earmark.cancel_order("b", "resting")
    earmark.set_price("ACME", 90)
    assert earmark.sweep().done == 4
    assert conn.execute(age).fetchone() == before


def test_a_client_may_step_and_a_reader_may_not(superuser_dsn):
    with psycopg.connect(superuser_dsn, autocommit=True) as conn:
        conn.execute("set role earmark_client")
        Earmark(conn).place_order("a", "o", "ACME", "buy", 1)
        assert Earmark(conn).paper_step("a") == 1
        conn.execute("set role earmark_reader")
        assert Earmark(conn).watchlist("a")[0].quantity == 1
        assert "Bought 1" in Earmark(conn).timeline("a", "o")[-1].summary
        with pytest.raises(InsufficientPrivilege):
            conn.execute("select earmark_paper.step('a')")


def test_the_venue_writes_none_of_the_engines_tables(conn):
    sources = conn.execute("select prosrc from pg_proc where pronamespace = 'earmark_paper'::regnamespace")
    text = "".join(source for (source,) in sources)
    assert "earmark.report_fill" in text
    written = re.findall(r"(?:insert into|update|delete from) earmark_private\.(\w+)", text)
    assert set(written) == {"live_prices"}
