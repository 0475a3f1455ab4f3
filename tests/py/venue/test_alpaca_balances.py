"""Alpaca's cash and positions against the books, and its fees and income."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from psycopg.conninfo import make_conninfo

from earmark.worker.alpaca import Settings
from earmark.worker.venue import Books
from venue.alpaca_stand_in import KEY_ID, SECRET_KEY

CASH = {"cash_account": "ann", "cash_since": datetime.now(UTC).date() - timedelta(days=1)}


@pytest.fixture
def cashier(rig, cluster, superuser_dsn):
    """Workers have earmark_cashier too."""
    cluster.execute(
        "do $$ begin create role venue_and_cashier in role earmark_venue, earmark_cashier;"
        " exception when duplicate_object then null; end $$"
    )
    rig.dsn = make_conninfo(superuser_dsn, options="-c role=venue_and_cashier")


@pytest.fixture
def reported(monkeypatch):
    """What report_balances has answered."""
    answers, report = [], Books.report_balances
    monkeypatch.setattr(Books, "report_balances", lambda *given: answers.append(report(*given)))
    return answers


def first_reading(rig):
    rig.later(61)


def second_reading(rig):
    rig.later(301)


def cash(rig):
    account = rig.earmark.account("ann")
    return account.available + account.reserved


@pytest.fixture
def comparing(rig, start_alpaca, market):
    start_alpaca(balances_minutes=60)
    rig.buy(limit_price=11)
    rig.drain()
    return rig


def test_nothing_is_read_unless_it_is_asked_for(alpaca, server):
    first_reading(alpaca)
    second_reading(alpaca)
    assert [path for _, path in server.requests if "positions" in path or "non_trade" in path] == []


def test_a_difference_opens_a_break_and_the_next_statement_comes_a_period_later(comparing, market, reported):
    market.positions["ABC"] = 3
    first_reading(comparing)
    second_reading(comparing)
    assert [(each.symbol, each.difference) for each in comparing.earmark.breaks()] == [("ABC", 3)]
    assert comparing.incidents() == ["balance_break"]
    del market.positions["ABC"]
    comparing.later(3000)
    assert reported == ["differs"]
    for seconds in (300, 61, 301):
        comparing.later(seconds)
    assert (reported, comparing.incidents()) == (["differs", "agrees"], [])


@pytest.mark.parametrize("lagging", ["balances", "fills", "both"])
def test_alpacas_own_lag_makes_no_break(comparing, market, reported, lagging):
    """Three fills, each billed half a cent more than its quantity times its price."""
    market.silent = lagging != "balances"
    market.stale_balances = market.balances() if lagging != "fills" else None
    comparing.skip(59)
    fills = [market.fill(market.last, 1, "10.0051", listed=not market.silent) for _ in range(3)]
    comparing.later(2)
    comparing.later(200)
    market.stale_balances = None
    market.activities[:] = [each["activity"] for each in fills]
    comparing.later(101)
    assert reported == []
    first_reading(comparing)
    second_reading(comparing)
    assert (reported, cash(comparing)) == (["agrees"], 2000 - Decimal("30.03"))


def test_a_fee_between_the_two_readings_makes_no_break(rig, cashier, start_alpaca, market, reported):
    start_alpaca(balances_minutes=60, **CASH)
    rig.drain()
    market.move_cash("FEE", "-0.25")
    first_reading(rig)
    second_reading(rig)
    assert reported == []
    first_reading(rig)
    second_reading(rig)
    assert (reported, cash(rig)) == (["agrees"], Decimal("1999.75"))


def test_fees_and_income_are_booked_once_each_across_pages_and_restarts(rig, cashier, start_alpaca, market):
    for _ in range(101):
        market.move_cash("FEE", "-0.01", description="CAT fee")
    market.move_cash("DIV", "30", symbol="XYZ", created_at=market.stamp())
    market.move_cash("DIVNRA", "-4.5", symbol="XYZ")
    market.move_cash("CSD", "1000")
    market.move_cash("FEE", "-7", date=str(CASH["cash_since"] - timedelta(days=1)))
    expected = 2000 - Decimal("1.01") + 30 - Decimal("4.5")
    for _ in range(2):
        start_alpaca(**CASH)
        rig.drain()
        rig.later(3601)
        assert (cash(rig), rig.earmark.account("ann").income) == (expected, 30)
    assert (rig.earmark.account("ann").funded, rig.incidents()) == (2000, [])


def test_what_could_count_twice_goes_to_a_person(rig, cashier, start_alpaca, market):
    rig.earmark.record_dividend("xyz-q1", "XYZ", market.now() - timedelta(days=20), 1)
    rig.earmark.record_dividend("abc-q1", "ABC", market.now() - timedelta(days=20), 1, venue="paper")
    market.move_cash("DIV", "30", symbol="XYZ")
    market.move_cash("DIV", "5", symbol="ABC")
    fee = market.move_cash("FEE", "-1")
    start_alpaca(**CASH)
    rig.drain()
    fee["status"] = "canceled"
    rig.later(3601)
    rig.later(3601)
    assert cash(rig) == 2004
    [(_, twice), (_, withdrawn)] = rig.unreadable()
    assert "xyz-q1" in twice and "canceled" in withdrawn


def test_a_dividend_that_is_recorded_after_it_was_booked_goes_to_a_person(rig, cashier, start_alpaca, market):
    market.move_cash("DIV", "30", symbol="XYZ")
    start_alpaca(**CASH)
    rig.drain()
    assert (cash(rig), rig.unreadable()) == (2030, [])
    rig.earmark.record_dividend("xyz-q1", "XYZ", market.now() - timedelta(days=20), 1)
    rig.later(3601)
    rig.later(3601)
    [(_, twice)] = rig.unreadable()
    assert "xyz-q1" in twice and "both are booked" in twice


def test_a_recorded_dividend_that_is_paid_late_is_not_booked_again(rig, cashier, start_alpaca, market):
    rig.earmark.record_dividend("xyz-q1", "XYZ", market.now() - timedelta(days=90), 1, market.now())
    market.move_cash("DIV", "30", symbol="XYZ")
    start_alpaca(**CASH)
    rig.drain()
    [(_, twice)] = rig.unreadable()
    assert cash(rig) == 2000 and "xyz-q1" in twice


def test_a_worker_that_is_no_cashier_says_so_and_goes_on_trading(rig, start_alpaca, market):
    market.move_cash("FEE", "-1")
    start_alpaca(**CASH)
    rig.buy()
    rig.drain()
    [(_, error)] = rig.unreadable()
    assert "permission denied" in error and (cash(rig), rig.order.state) == (2000, "working")


def test_an_account_for_the_cash_needs_a_first_day():
    keys = {
        "APCA_API_KEY_ID": KEY_ID,
        "APCA_API_SECRET_KEY": SECRET_KEY,
        "EARMARK_ALPACA_CASH_ACCOUNT": "ann",
    }
    with pytest.raises(ValueError, match="go together"):
        Settings.from_environment(keys)
    more = {"EARMARK_ALPACA_CASH_SINCE": "2025-04-01", "EARMARK_ALPACA_BALANCES_MINUTES": "30"}
    settings = Settings.from_environment(keys | more)
    assert (settings.cash_account, str(settings.cash_since), settings.balances_minutes) == (
        "ann",
        "2025-04-01",
        30,
    )
