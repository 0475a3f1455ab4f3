"""Above READ COMMITTED a transaction may have begun before another committed, and so not see its work.

No lock is in its way. The call must then either fail with 40001, or be right all the same.
"""

from datetime import timedelta

import psycopg
import pytest


@pytest.fixture
def late(duel):
    """Make the call in the transaction that `duel.first` has begun, and again if the server asks."""

    def run(call):
        try:
            result = call(duel.first)
            duel.end_first("commit")
        except psycopg.errors.SerializationFailure:
            duel.end_first("rollback")
            return call(duel.earmark)
        return result

    return run


def test_a_cancel_does_not_release_an_order_that_was_claimed_meanwhile(duel, account, late):
    duel.earmark.place_order(account, "o", "AAPL", "buy", 10, 50)
    duel.first.account(account)
    assert len(duel.earmark.claim_messages("exchange", key=account)) == 1
    order = late(lambda earmark: earmark.cancel_order(account, "o"))
    assert (order.state, order.reserved) == ("cancel_requested", 500)


def test_a_claim_does_not_hand_out_an_order_that_was_cancelled_meanwhile(duel, account, late):
    duel.earmark.place_order(account, "o", "AAPL", "buy", 10, 50)
    duel.first.account(account)
    duel.earmark.cancel_order(account, "o")
    assert late(lambda earmark: earmark.claim_messages("exchange", key=account)) == []


def test_a_sale_does_not_take_shares_that_were_reserved_meanwhile(duel, account, late):
    duel.earmark.deposit_shares(account, "t", "AAPL", 1, 50)
    duel.first.account(account)
    duel.earmark.place_order(account, "first", "AAPL", "sell", 1, 50)
    assert late(lambda earmark: earmark.place_order(account, "o", "AAPL", "sell", 1, 50)).state == "rejected"


def test_a_fill_takes_up_a_correction_that_was_held_meanwhile(duel, account, now, late):
    duel.earmark.place_order(account, "o", "AAPL", "buy", 10, 50)
    duel.earmark.report_accepted(account, "o")
    duel.first.account(account)
    assert duel.earmark.report_correction(account, "o", "f", "c", 3, 50, now) == "held"
    late(lambda earmark: earmark.report_fill(account, "o", "f", 4, 50, now - timedelta(seconds=1)))
    assert duel.earmark.order(account, "o").filled_quantity == 3
    assert duel.earmark.open_incidents(account) == []


def test_an_adopted_order_takes_up_a_fill_that_was_held_meanwhile(duel, account, now, late):
    duel.first.account(account)
    assert duel.earmark.report_fill(account, "o", "f", 4, 50, now) == "held"
    assert late(lambda earmark: earmark.adopt_order(account, "o", "AAPL", "buy", 10, 50)).filled_quantity == 4


def test_a_fill_is_booked_on_an_order_that_was_placed_meanwhile(duel, account, now, late):
    duel.earmark.deposit_shares(account, "t", "AAPL", 10, 50)
    duel.first.account(account)
    duel.earmark.place_order(account, "o", "AAPL", "sell", 10, 50)
    assert late(lambda earmark: earmark.report_fill(account, "o", "f", 4, 50, now)) == "applied"


def test_an_order_that_was_rejected_meanwhile_gets_the_same_answer(duel, account, late):
    def place(earmark):
        return earmark.place_order(account, "o", "AAPL", "buy", 1000, 50)

    duel.first.account(account)
    place(duel.earmark)
    assert late(place).reason == "insufficient_funds"


def test_a_report_that_was_held_meanwhile_is_held_once(duel, account, now, late):
    def report(earmark):
        return earmark.report_fill(account, "unknown", "f", 4, 50, now)

    duel.first.account(account)
    report(duel.earmark)
    assert late(report) == "held"
    held = "select count(*) from earmark.held_reports where account_id = %s"
    assert duel.earmark.connection.execute(held, (account,)).fetchone() == (1,)
    assert len(duel.earmark.open_incidents(account)) == 1
