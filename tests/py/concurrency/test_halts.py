"""No order leaves after a halt's commit, whatever overlaps it."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from earmark import Earmark
from waiting import wait_until


def buy(earmark, account, order_id="a"):
    return earmark.place_order(account, order_id, "XYZ", "buy", 1, 1)


def test_a_halt_waits_for_a_claim_that_is_under_way(duel, account, name, ending):
    buy(duel.earmark, account)
    assert len(duel.first.claim_messages("exchange", key=account)) == 1
    assert duel.behind(lambda second: second.halt(name, "Stop.", account), ending).live_orders == 1
    assert duel.earmark.claim_messages("exchange", key=account) == []


def test_a_claim_beside_an_uncommitted_halt_neither_waits_nor_sends(duel, account, name, ending):
    buy(duel.earmark, account)
    duel.first.halt(name, "Stop.", account)
    assert duel.earmark.claim_messages("exchange", key=account) == []
    duel.end_first(ending)
    assert len(duel.earmark.claim_messages("exchange", key=account)) == (ending == "rollback")


def test_a_claim_whose_snapshot_is_older_than_the_halt_sends_nothing(duel, account, name):
    buy(duel.earmark, account)
    duel.first.clock()
    duel.earmark.halt(name, "Stop.", account)
    if duel.isolation == psycopg.IsolationLevel.READ_COMMITTED:
        assert duel.first.claim_messages("exchange", key=account) == []
    else:
        with pytest.raises(psycopg.errors.SerializationFailure):
            duel.first.claim_messages("exchange", key=account)


def test_an_order_that_commits_behind_the_halt_never_leaves_and_is_cancelled(duel, account, name, now):
    assert buy(duel.first, account).state == "accepted"
    duel.earmark.halt(name, "Stop.", account)
    duel.earmark.sweep()
    duel.end_first("commit")
    assert duel.earmark.claim_messages("exchange", key=account) == []
    duel.earmark.set_clock(now.replace(second=1))
    duel.earmark.sweep()
    order = duel.earmark.order(account, "a")
    assert (order.state, order.reason, order.reserved) == ("cancelled", "halted", 0)


def test_at_full_speed_no_order_leaves_after_the_commit_and_none_stays_live(dsn, conn, earmark):
    earmark.create_channel("exchange", "venue")
    accounts = [earmark.open_account(f"bot-{n}", 10**6, "exchange").account_id for n in range(4)]
    over = threading.Event()
    left, left_after_the_halt, rejected = [], [], set()

    def bot(account):
        with psycopg.connect(dsn, autocommit=True) as own:
            for n in itertools.takewhile(lambda _: not over.is_set(), range(200_000)):
                if buy(Earmark(own), account, f"o{n}").reason == "halted":
                    rejected.add(account)

    def venue():
        with psycopg.connect(dsn, autocommit=True) as own:
            db = Earmark(own)
            while not over.is_set():
                with own.transaction():
                    messages = db.claim_messages("exchange", 20, "1 hour")
                    is_halted = own.execute("select exists (select from earmark.halts)").fetchone()[0]
                for message in messages:
                    order = (message.key, message.payload["order_id"])
                    if message.kind == "submit":
                        (left_after_the_halt if is_halted else left).append(order)
                        db.report_accepted(*order)
                    else:
                        db.report_cancelled(*order, db.clock(), 0)

    def is_at_rest():
        earmark.sweep()
        return len(rejected) == len(accounts) and earmark.halts("stop")[0].live_orders == 0

    with ThreadPoolExecutor(6) as threads:
        running = [threads.submit(venue) for _ in range(2)] + [threads.submit(bot, each) for each in accounts]
        try:
            wait_until(lambda: len(left) >= 100)
            earmark.halt("stop", "A runaway bot.")
            wait_until(is_at_rest)
        finally:
            over.set()
    for each in running:
        each.result()
    assert left_after_the_halt == []
    assert conn.execute("select sum(reserved) from earmark.accounts").fetchone() == (0,)
    assert (earmark.check_invariants(), earmark.open_incidents()) == ([], [])
