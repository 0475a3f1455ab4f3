"""`try_batch` waits for no account."""

import psycopg
import pytest

from earmark import Earmark


def deposit(account_id, transfer_id, amount=5):
    return {"call": "deposit", "account_id": account_id, "transfer_id": transfer_id, "amount": amount}


@pytest.mark.parametrize("with_a_bad_call", [False, True])
def test_only_the_calls_of_a_held_account_are_busy_and_they_do_nothing(earmark, conn, dsn, with_a_bad_call):
    conn.execute("set lock_timeout = '10s'")
    for account_id in ("ann", "bob"):
        earmark.open_account(account_id)
    calls = [deposit("ann", "1"), deposit("bob", "1"), {"call": "open_account", "account_id": "ann"}]
    calls += [deposit("nobody", "1")] * with_a_bad_call + [deposit("bob", "2"), deposit("ann", "2")]
    with psycopg.connect(dsn) as holder:
        Earmark(holder).lock_accounts(["ann"])
        rows = earmark.try_batch(calls)
    outcomes = ["busy", "ok", "busy", *["error"] * with_a_bad_call, "ok", "busy"]
    assert [row.outcome for row in rows] == outcomes
    assert [row.result["available"] for row in rows if row.result] == [5, 10]
    assert [account.available for account in earmark.accounts()] == [0, 10]


def test_an_account_that_another_batch_is_opening_is_busy(earmark, conn, dsn):
    conn.execute("set lock_timeout = '10s'")
    opening = {"call": "open_account", "account_id": "ann"}
    with psycopg.connect(dsn) as holder:
        Earmark(holder).batch([opening])
        assert [row.outcome for row in earmark.try_batch([opening, deposit("ann", "1")])] == ["busy"] * 2
