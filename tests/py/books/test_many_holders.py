"""An action among many accounts: what it locks, what readers see meanwhile, and what others pay for it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import psycopg
import pytest

from earmark import Earmark
from rules.test_work_is_bounded import reads
from waiting import wait_until

NOW = datetime(2030, 1, 7, 15, tzinfo=UTC)


def open_holders(conn, first, last):
    conn.execute(
        "select earmark.open_account(n::text, 100), earmark.deposit_shares(n::text, 't', 'ACME', 10, 150)"
        " from generate_series(%s::integer, %s) as n",
        (first, last),
    )


def posted(conn):
    return conn.execute("select count(*) from earmark_private.action_entries").fetchone()[0]


def test_a_polled_equity_never_jumps_while_a_split_comes_and_is_swept(dsn, conn, earmark):
    holders = 40
    open_holders(conn, 1, holders)
    earmark.set_price("ACME", 200)

    def split_and_sweep():
        with psycopg.connect(dsn, autocommit=True) as other:
            sweeper = Earmark(other)
            sweeper.record_split("split", "ACME", sweeper.clock() + timedelta(seconds=0.3), 4, 1)
            wait_until(lambda: sweeper.sweep(7).failed == 0 and posted(other) == holders)

    seen = {standing.equity for standing in earmark.leaderboard()}
    with ThreadPoolExecutor(1) as pool:
        sweeping = pool.submit(split_and_sweep)
        while not sweeping.done():
            seen |= {standing.equity for standing in earmark.leaderboard()}
        sweeping.result()
    assert seen == {2100}
    assert {(held.quantity, held.price) for held in earmark.positions()} == {(40, 50)}


def test_a_locked_holder_stops_neither_the_recording_nor_the_other_holders(dsn, conn, earmark):
    open_holders(conn, 1, 3)
    conn.execute("set lock_timeout = '10s'")
    with psycopg.connect(dsn) as other:
        Earmark(other).open_account("unseen")
        Earmark(other).deposit_shares("unseen", "t", "ACME", 10, 150)
        Earmark(other).lock_accounts(["2"])
        earmark.record_split("split", "ACME", earmark.clock(), 4, 1)
        earmark.sweep()
        assert posted(conn) == 2
        assert [held.quantity for held in earmark.positions()] == [40, 40, 40]
    earmark.sweep()
    assert posted(conn) == 4
    assert earmark.check_invariants() == []


@pytest.mark.usefixtures("without_autovacuum")
@pytest.mark.parametrize(
    "read",
    [
        lambda earmark: earmark.equity_curve("1", date(2030, 1, 1), date(2030, 1, 31)),
        lambda earmark: earmark.rankings("paper", limit=10),
        lambda earmark: earmark.rankings(account_id="7"),
        lambda earmark: earmark.sweep(),
    ],
    ids=["equity_curve", "top_ten", "one_rank", "idle_sweep"],
)
def test_a_read_does_not_grow_with_other_accounts(conn, earmark, read):
    earmark.configure("allow_set_clock", "on")
    earmark.set_clock(NOW)
    earmark.record_split("earlier", "ACME", NOW, 2, 1)
    earmark.record_dividend("later", "ACME", NOW + timedelta(days=90), 1)
    conn.execute("set enable_seqscan = off")  # On tables this small, reading them whole is the better plan.
    work = []
    for first, last in (1, 20), (21, 120):
        open_holders(conn, first, last)
        earmark.sweep()
        earmark.refresh_rankings("paper")
        conn.execute("analyze")
        read(earmark)
        work.append(reads(conn, lambda: read(earmark)))
    assert work[1] <= work[0] + 10
