"""A second delivery arrives while the first is uncommitted. It waits, and the thing happens once."""

import pytest

from earmark import IdConflict

pytestmark = pytest.mark.usefixtures("no_multixact")


def in_a_batch(call):
    return lambda earmark: earmark.batch([call])[0].outcome


def singly(call):
    arguments = {name: value for name, value in call.items() if name != "call"}
    return lambda earmark: getattr(earmark, call["call"])(**arguments)


@pytest.mark.parametrize("first_way", [singly, in_a_batch])
@pytest.mark.parametrize("second_way", [singly, in_a_batch])
def test_a_fill_is_booked_once(duel, account, now, ending, first_way, second_way):
    duel.earmark.place_order(account, "o", "AAPL", "buy", 100, 50)
    fill = {"call": "report_fill", "account_id": account, "order_id": "o", "fill_id": "f"}
    fill |= {"quantity": 40, "price": 50, "executed_at": now}

    assert first_way(fill)(duel.first) == "applied"
    outcome = duel.behind(second_way(fill), ending)

    assert outcome == {"commit": "duplicate", "rollback": "applied"}[ending]
    books = duel.earmark.account(account)
    assert (books.available, books.reserved, books.spent) == (5000, 3000, 2000)


def test_a_fill_id_with_other_content_is_held_only_if_the_first_commits(duel, account, now, ending):
    duel.earmark.place_order(account, "o", "AAPL", "buy", 100, 50)

    duel.first.report_fill(account, "o", "f", 40, 50, now)
    outcome = duel.behind(lambda second: second.report_fill(account, "o", "f", 41, 50, now), ending)

    filled = duel.earmark.order(account, "o").filled_quantity
    assert (outcome, filled) == {"commit": ("held", 40), "rollback": ("applied", 41)}[ending]


def test_a_bust_is_applied_once(duel, account, now, ending):
    duel.earmark.place_order(account, "o", "AAPL", "buy", 100, 50)
    duel.earmark.report_fill(account, "o", "f", 40, 50, now)

    def bust(earmark):
        return earmark.report_correction(account, "o", "f", "c", 0, 50, now)

    bust(duel.first)
    assert duel.behind(bust, ending) == {"commit": "duplicate", "rollback": "applied"}[ending]
    assert duel.earmark.account(account).spent == 0


def test_an_order_is_reserved_for_and_submitted_once(duel, account, ending):
    def place(earmark):
        return earmark.place_order(account, "o", "AAPL", "buy", 10, 50)

    place(duel.first)
    assert duel.behind(place, ending).state == "accepted"

    assert duel.earmark.account(account).reserved == 500
    assert [message.kind for message in duel.earmark.claim_messages("exchange", key=account)] == ["submit"]


def test_an_order_id_with_other_terms_conflicts_once_the_first_commits(duel, account):
    duel.first.place_order(account, "o", "AAPL", "buy", 10, 50)
    with pytest.raises(IdConflict):
        duel.behind(lambda second: second.place_order(account, "o", "AAPL", "buy", 11, 50), "commit")
    assert duel.earmark.account(account).reserved == 500


def test_a_deposit_is_credited_once(duel, account, ending):
    duel.first.deposit(account, "t", 5)
    assert duel.behind(lambda second: second.deposit(account, "t", 5), ending).available == 10_005


def test_an_account_is_opened_and_funded_once(duel, name, ending):
    duel.first.open_account(name, 70, "exchange")
    assert duel.behind(lambda second: second.open_account(name, 70, "exchange"), ending).funded == 70
    assert duel.earmark.check_invariants(name) == []


def test_the_newer_of_two_first_prices_stays(duel, name, now, ending):
    duel.first.set_price(name, 11, now)
    duel.behind(lambda second: second.set_price(name, 10, now.replace(hour=14)), ending)
    assert duel.earmark.prices(name)[0].price == {"commit": 11, "rollback": 10}[ending]
