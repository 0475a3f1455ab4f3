"""Two calls want what only one can have."""

import pytest

from earmark import InsufficientFunds, StaleVersion

pytestmark = pytest.mark.usefixtures("no_multixact")


def test_of_two_orders_for_the_last_dollar_one_is_rejected(duel, open_account, ending):
    account = open_account(cash=1)
    duel.first.place_order(account, "first", "AAPL", "buy", 1, 1)
    order = duel.behind(lambda second: second.place_order(account, "second", "MSFT", "buy", 1, 1), ending)

    expected = {"commit": ("rejected", "insufficient_funds"), "rollback": ("accepted", None)}
    assert (order.state, order.reason) == expected[ending]
    books = duel.earmark.account(account)
    assert (books.available, books.reserved, books.shortfall) == (0, 1, 0)


def test_of_two_sales_of_the_last_share_one_is_rejected(duel, account, ending):
    duel.earmark.deposit_shares(account, "t", "AAPL", 1, 50)
    duel.first.place_order(account, "first", "AAPL", "sell", 1, 50)
    order = duel.behind(lambda second: second.place_order(account, "second", "AAPL", "sell", 1, 50), ending)

    assert order.reason == {"commit": "insufficient_shares", "rollback": None}[ending]
    assert duel.earmark.positions(account)[0].reserved_quantity == 1


def test_a_withdrawal_cannot_take_what_an_uncommitted_order_reserves(duel, open_account):
    account = open_account(cash=1)
    duel.first.place_order(account, "o", "AAPL", "buy", 1, 1)
    with pytest.raises(InsufficientFunds):
        duel.behind(lambda second: second.withdraw(account, "t", 1), "commit")
    assert duel.earmark.account(account).funded == 1


def test_an_amendment_cannot_take_what_an_uncommitted_withdrawal_takes(duel, open_account):
    account = open_account(cash=2)
    duel.earmark.place_order(account, "o", "AAPL", "buy", 1, 1)
    duel.earmark.report_accepted(account, "o")
    duel.first.withdraw(account, "t", 1)
    with pytest.raises(InsufficientFunds):
        duel.behind(lambda second: second.amend_order(account, "o", "more", quantity=2), "commit")
    assert duel.earmark.account(account).shortfall == 0


def test_of_two_fills_for_the_last_shares_one_is_held(duel, account, now, ending):
    duel.earmark.place_order(account, "o", "AAPL", "buy", 10, 50)
    duel.first.report_fill(account, "o", "first", 10, 50, now)
    outcome = duel.behind(lambda second: second.report_fill(account, "o", "second", 10, 50, now), ending)

    assert outcome == {"commit": "held", "rollback": "applied"}[ending]
    assert duel.earmark.account(account).spent == 500


def test_a_cancel_of_the_version_before_an_uncommitted_fill_is_stale(duel, account, now):
    seen = duel.earmark.place_order(account, "o", "AAPL", "buy", 10, 50)
    duel.first.report_fill(account, "o", "f", 4, 50, now)
    with pytest.raises(StaleVersion):
        duel.behind(lambda second: second.cancel_order(account, "o", seen.version), "commit")
    assert duel.earmark.order(account, "o").state == "partially_filled"
