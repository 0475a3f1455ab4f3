"""A sweep waits for nobody, and a release happens once."""

from datetime import timedelta

import psycopg
import pytest

pytestmark = pytest.mark.usefixtures("no_multixact")


@pytest.fixture
def due(duel, open_account, now):
    """Open an account in which 40 of 100 filled, and the rest's 3,000 is due for release."""

    def open_one():
        account = open_account()
        duel.earmark.place_order(account, "o", "AAPL", "buy", 100, 50)
        duel.earmark.report_fill(account, "o", "early", 40, 50, now - timedelta(seconds=50))
        duel.earmark.set_clock(now - timedelta(seconds=40))
        duel.earmark.report_cancelled(account, "o", now - timedelta(seconds=40))
        duel.earmark.set_clock(now)
        assert duel.earmark.account(account).reserved == 3000
        return account

    return open_one


def balances(duel, account):
    books = duel.earmark.account(account)
    return books.available, books.reserved, books.spent


def test_two_sweeps_share_the_work_and_release_once(duel, due, ending):
    taken, other = due(), due()
    assert duel.first.sweep(account_id=taken).done == 1
    duel.alongside(lambda second: second.sweep())
    assert (balances(duel, taken), balances(duel, other)) == ((5000, 3000, 2000), (8000, 0, 2000))

    end_or_sweep_again(duel, taken, ending)
    assert duel.earmark.sweep().done == {"commit": 0, "rollback": 1}[ending]
    assert balances(duel, taken) == (8000, 0, 2000)


def end_or_sweep_again(duel, account, ending):
    """At SERIALIZABLE, two sweeps that read each other's deadlines may not both commit."""
    try:
        duel.end_first(ending)
    except psycopg.errors.SerializationFailure:
        assert duel.isolation == psycopg.IsolationLevel.SERIALIZABLE
        duel.earmark.sweep(account_id=account)


def test_a_late_fill_behind_the_release_is_booked(duel, due, now, ending):
    account = due()
    executed_at = now - timedelta(seconds=45)
    duel.first.sweep(account_id=account)
    outcome = duel.behind(
        lambda second: second.report_fill(account, "o", "late", 25, 50, executed_at), ending
    )

    assert outcome == "applied"
    duel.earmark.sweep()
    assert balances(duel, account) == (6750, 0, 3250)


def test_a_sweep_passes_over_an_uncommitted_late_fill(duel, due, now, ending):
    account = due()
    duel.first.report_fill(account, "o", "late", 25, 50, now - timedelta(seconds=45))
    assert duel.alongside(lambda second: second.sweep(account_id=account)).done == 0

    duel.end_first(ending)
    duel.earmark.sweep()
    assert balances(duel, account) == {"commit": (6750, 0, 3250), "rollback": (8000, 0, 2000)}[ending]
