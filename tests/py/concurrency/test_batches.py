"""Batches over the same rows in opposite orders take turns, and never deadlock."""

import pytest


def deposits(transfer_id, accounts):
    return [
        {"call": "deposit", "account_id": each, "transfer_id": transfer_id, "amount": 1} for each in accounts
    ]


def cross(duel, hold, forward, backward):
    """Stop both batches at a row in the middle, and then let them go.

    Batches that locked call by call would each hold one end by then, and want the other's.
    """
    observer = duel.earmark.connection
    with observer.transaction():
        hold(duel.earmark)
        with (
            duel.waiting(duel.first, lambda first: first.batch(forward)) as one,
            duel.waiting(duel.second, lambda second: second.batch(backward)) as other,
        ):
            observer.execute("commit; begin")
    return [[result.outcome for result in results.result()] for results in (one, other)]


@pytest.mark.usefixtures("no_multixact")
def test_batches_over_accounts_in_opposite_orders_both_succeed(duel, open_account):
    accounts = [open_account(cash=0) for _ in range(3)]
    outcomes = cross(
        duel,
        lambda earmark: earmark.lock_accounts(accounts[1:2]),
        deposits("forward", accounts),
        deposits("backward", accounts[::-1]),
    )
    assert outcomes == [["ok"] * 3] * 2
    assert [duel.earmark.account(each).available for each in accounts] == [2, 2, 2]


@pytest.mark.usefixtures("no_multixact")
def test_batches_of_orders_and_fills_in_opposite_orders_book_each_once(duel, open_account, now):
    accounts = [open_account() for _ in range(3)]

    def calls(accounts):
        order = {"call": "place_order", "order_id": "o", "symbol": "A", "side": "buy", "limit_price": 50}
        fill = {"call": "report_fill", "order_id": "o", "fill_id": "f", "price": 50, "executed_at": now}
        return [call | {"account_id": each, "quantity": 10} for each in accounts for call in (order, fill)]

    outcomes = cross(
        duel, lambda earmark: earmark.lock_accounts(accounts[1:2]), calls(accounts), calls(accounts[::-1])
    )
    assert sorted(outcomes) == [["accepted", "applied"] * 3, ["filled", "duplicate"] * 3]
    assert [duel.earmark.account(each).spent for each in accounts] == [500] * 3


def test_batches_that_each_have_a_failing_call_do_not_deadlock(duel, open_account):
    accounts = [open_account(cash=0) for _ in range(3)]
    overdraft = {"call": "withdraw", "account_id": accounts[1], "transfer_id": "w", "amount": 99}
    forward, backward = deposits("forward", accounts), deposits("backward", accounts[::-1])
    forward.insert(1, overdraft)
    backward.insert(1, overdraft)

    outcomes = cross(duel, lambda earmark: earmark.lock_accounts(accounts[1:2]), forward, backward)
    assert outcomes == [["ok", "error", "ok", "ok"]] * 2
    assert [duel.earmark.account(each).available for each in accounts] == [2, 2, 2]


@pytest.mark.usefixtures("no_multixact")
def test_batches_of_new_prices_in_opposite_orders_both_succeed(duel, name):
    calls = [{"call": "set_price", "symbol": name + letter, "price": 5} for letter in "ABC"]
    outcomes = cross(duel, lambda earmark: earmark.set_price(name + "B", 5), calls, calls[::-1])
    assert outcomes == [["ok"] * 3] * 2


@pytest.mark.usefixtures("no_multixact")
def test_batches_of_new_accounts_in_opposite_orders_both_succeed(duel, name):
    calls = [{"call": "open_account", "account_id": name + each, "venue": "exchange"} for each in "abc"]
    outcomes = cross(
        duel, lambda earmark: earmark.open_account(name + "b", 0, "exchange"), calls, calls[::-1]
    )
    assert outcomes == [["ok"] * 3] * 2
