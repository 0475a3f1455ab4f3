"""An order follows a change of its calendar that neither transaction could see the other make."""

from datetime import timedelta

import psycopg
import pytest
from psycopg.types.json import Jsonb

from earmark import Earmark
from earmark.schema import installer
from earmark.tools.cluster import Cluster

HOUR = timedelta(hours=1)


def set_hours(earmark, calendar, now, opens):
    """One session, which opens so many hours from now. A market order's deadline is 15 minutes into it."""
    hours = {"day": now.date(), "opens_at": now + opens * HOUR, "closes_at": now + 8 * HOUR}
    sessions = Jsonb([{key: value.isoformat() for key, value in hours.items()}])
    earmark.connection.execute("select earmark.set_sessions(%s, %s)", (calendar, sessions))


def sweep(earmark):
    while earmark.sweep().done:
        pass


def deadline(earmark, account):
    query = "select since from earmark_private.deadlines where account_id = %s and kind = 'cancel'"
    return earmark.connection.execute(query, (account,)).fetchone()[0]


def list_symbol(earmark, account, symbol, now):
    set_hours(earmark, symbol, now, opens=2)
    earmark.set_instrument(symbol, symbol)
    earmark.deposit_shares(account, "t", symbol, 1, 50)
    sweep(earmark)


@pytest.fixture
def symbol(duel, account, name, now):
    list_symbol(duel.earmark, account, name, now)
    return name


@pytest.mark.parametrize("other_calendar", [False, True])
def test_an_order_that_commits_after_the_change_and_a_sweep(duel, account, symbol, now, other_calendar):
    set_hours(duel.earmark, f"{symbol}-early", now, opens=1)
    duel.first.place_order(account, "o", symbol, "sell", 1)
    if other_calendar:
        duel.earmark.set_instrument(symbol, f"{symbol}-early")
    else:
        set_hours(duel.earmark, symbol, now, opens=1)
    sweep(duel.earmark)
    assert duel.earmark.sweep().next_due_at != now, "the sweep rests while it waits"
    duel.end_first("commit")
    sweep(duel.earmark)
    assert deadline(duel.earmark, account) == now + 1.25 * HOUR
    left = "select from earmark_private.calendar_changes where needs_look"
    assert duel.earmark.connection.execute(left).fetchall() == []


def test_an_order_that_commits_before_the_change_does(duel, account, symbol, now):
    set_hours(duel.first, symbol, now, opens=1)
    duel.earmark.place_order(account, "o", symbol, "sell", 1)
    sweep(duel.earmark)
    duel.end_first("commit")
    duel.alongside(lambda earmark: earmark.sweep())
    assert deadline(duel.earmark, account) == now + 1.25 * HOUR


def test_a_transaction_that_had_only_read_and_another_that_stays_open(duel, account, symbol, now):
    duel.first.account(account)
    duel.second.connection.execute("select")
    set_hours(duel.earmark, symbol, now, opens=1)
    sweep(duel.earmark)
    duel.first.place_order(account, "o", symbol, "sell", 1)
    duel.end_first("commit")
    sweep(duel.earmark)
    assert deadline(duel.earmark, account) == now + 1.25 * HOUR


def test_a_sweep_whose_snapshot_hides_the_order(duel, account, symbol, now):
    duel.first.place_order(account, "o", symbol, "sell", 1)
    set_hours(duel.earmark, symbol, now, opens=1)
    duel.second.connection.execute("select")
    duel.end_first("commit")
    duel.second.sweep()
    duel.second.connection.commit()
    duel.alongside(lambda earmark: earmark.sweep())
    assert deadline(duel.earmark, account) == now + 1.25 * HOUR


def test_the_sweep_of_one_account_keeps_no_old_deadline(duel, account, symbol, now):
    duel.first.place_order(account, "o", symbol, "sell", 1)
    set_hours(duel.earmark, symbol, now, opens=1)
    duel.end_first("commit")
    duel.earmark.sweep(account_id=account)
    assert deadline(duel.earmark, account) == now + 1.25 * HOUR


def test_an_amendment(duel, account, symbol, now):
    tomorrow = now + 24 * HOUR
    set_hours(duel.earmark, symbol, tomorrow, opens=2)
    duel.earmark.place_order(account, "o", symbol, "sell", 1, time_in_force="day")
    duel.earmark.report_accepted(account, "o")
    sweep(duel.earmark)
    duel.first.report_amended(account, "o", "a", now, limit_price=50)
    set_hours(duel.earmark, symbol, tomorrow, opens=1)
    duel.end_first("commit")
    sweep(duel.earmark)
    assert deadline(duel.earmark, account) == now + 25 * HOUR


@pytest.mark.slow
def test_an_order_whose_transaction_is_prepared_after_the_sweep(now):
    with Cluster({"max_prepared_transactions": 1}) as cluster:
        dsn = cluster.create_database("prepared")
        with psycopg.connect(dsn, autocommit=True) as observer, psycopg.connect(dsn) as client:
            installer.migrate(observer)
            earmark = Earmark(observer)
            earmark.configure("allow_set_clock", True)
            earmark.set_clock(now)
            earmark.create_channel("exchange", "venue")
            earmark.open_account("ann", 1, "exchange")
            list_symbol(earmark, "ann", "ACME", now)
            client.tpc_begin("order")
            Earmark(client).place_order("ann", "o", "ACME", "sell", 1)
            set_hours(earmark, "ACME", now, opens=1)
            for step in client.tpc_prepare, client.tpc_commit:
                sweep(earmark)
                step()
            sweep(earmark)
            assert deadline(earmark, "ann") == now + 1.25 * HOUR
