"""A busy owner gets its turn, and one that stays locked holds up nobody."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import psycopg
import pytest

from concurrency.server import is_blocked, multixacts
from earmark import Earmark
from earmark.tools import sweeper
from earmark.worker import Handler, Worker
from operations.scenes import NOON, buy, wait
from operations.stalls import busy_account, kept_busy, release_due
from waiting import wait_until

# A call that only skips locks all but never finds a busy owner free. One that queues rarely fails.
TRIES = 5


def within_tries(call):
    return next(filter(None, (call() for _ in range(TRIES))), None)


def waits(conn, dsn, call):
    """Does the call queue for a lock? Also returns its result."""
    with psycopg.connect(dsn, autocommit=True) as other, ThreadPoolExecutor(1) as thread:
        result, seen = thread.submit(call, Earmark(other)), False
        while not result.done():
            seen = seen or is_blocked(conn, other)
        return seen, result.result()


def test_a_busy_accounts_commands_releases_and_expiries_all_get_their_turn(shop, conn, dsn):
    shop.place_order("ann", "expiring", "AAPL", "buy", 1, 10, expires_at=NOON + timedelta(seconds=20))
    release_due(shop, "ann", "released", NOON + timedelta(seconds=10))
    before = multixacts(conn)
    with busy_account(dsn, "ann"):
        wait(shop, 1)
        assert [m.kind for m in within_tries(lambda: shop.claim_messages("exchange"))] == ["submit"]
        shop.report_accepted("ann", "expiring")
        wait(shop, 10)
        assert within_tries(lambda: shop.sweep().done) == 1
        assert shop.order("ann", "released").reserved == 0
        wait(shop, 10)
        assert within_tries(lambda: shop.sweep(account_id="ann").done) == 1
        wait(shop, 1)
        assert [m.kind for m in within_tries(lambda: shop.claim_messages("exchange", key="ann"))] == [
            "cancel"
        ]
    assert multixacts(conn) == before


def test_a_busy_accounts_paper_order_is_taken_and_filled_by_a_later_price(shop, conn, dsn):
    shop.configure("paper_partial_rate", 0)
    shop.open_account("pat", 100)
    shop.place_order("pat", "o1", "AAPL", "buy", 1, 10)
    before = multixacts(conn)
    with busy_account(dsn, "pat"):
        assert within_tries(lambda: shop.sweep().done)
        assert shop.order("pat", "o1").state == "working"
        shop.set_price("AAPL", 9)
        assert within_tries(lambda: shop.sweep().done)
    assert shop.order("pat", "o1").state == "filled"
    assert multixacts(conn) == before


def test_a_busy_sagas_step_times_out_and_is_claimed_and_answered_in_one_transaction(shop, conn, dsn):
    def serve():
        with conn.transaction():
            return [shop.reply(step.message_id, "succeeded") for step in shop.claim_messages("stock")]

    shop.create_channel("stock", "participant")
    shop.define_saga("ship", [{"name": "pack", "channel": "stock", "timeout": "1 minute"}])
    shop.start_saga("ship", "b1")
    wait(shop, 61)
    before = multixacts(conn)
    with kept_busy(dsn, "select from earmark_private.sagas for update"):
        assert within_tries(lambda: shop.sweep().done) == 1
        assert within_tries(serve) == ["applied"]
    assert multixacts(conn) == before


def test_a_failing_release_does_not_cost_a_busy_account_its_turn(shop, conn, dsn):
    shop.open_account("bob", 100, "exchange")
    release_due(shop, "bob", "failing", NOON + timedelta(seconds=1))
    conn.execute("alter table earmark_private.steps add check (order_id <> 'failing') not valid")
    release_due(shop, "ann", "o1", NOON + timedelta(seconds=10))
    wait(shop, 5)
    assert shop.sweep().failed == 1
    wait(shop, 5)
    with busy_account(dsn, "ann"):
        assert within_tries(lambda: shop.sweep().done) == 1


@pytest.mark.parametrize("in_savepoint", [False, True])
def test_many_long_locks_cost_one_wait_and_hide_no_busy_account(shop, conn, dsn, in_savepoint):
    stuck = [f"stuck{number}" for number in range(2 * TRIES)]
    for account in [*stuck, "ann"]:
        if account != "ann":
            shop.open_account(account, 100, "exchange")
        shop.place_order(account, "unsent", "AAPL", "buy", 1, 10)
        release_due(shop, account, "o1", shop.clock() + timedelta(seconds=1))
        wait(shop, 1)
    with ExitStack() as stack:
        for account in stuck:
            holder = Earmark(stack.enter_context(psycopg.connect(dsn)))
            holder.lock_accounts([account])
            if in_savepoint:
                with holder.connection.transaction():
                    holder.deposit(account, "d1", 1)
        with busy_account(dsn, "ann"):
            assert [m.key for m in within_tries(lambda: shop.claim_messages("exchange"))] == ["ann"]
            assert within_tries(lambda: shop.sweep().done) == 1
        assert waits(conn, dsn, lambda other: other.claim_messages("exchange")) == (False, [])
        assert waits(conn, dsn, lambda other: other.sweep().done) == (False, 0)
    assert sweeper.drain(shop).done == len(stuck)


def test_a_transaction_that_holds_a_lock_never_queues_for_another(shop, conn, dsn):
    def after_a_lock(other):
        with other.connection.transaction():
            other.lock_accounts(["bob"])
            return other.claim_messages("exchange"), other.sweep().done

    shop.open_account("bob", 100, "exchange")
    buy(shop)
    release_due(shop, "ann", "o2", NOON + timedelta(seconds=1))
    wait(shop, 1)
    with psycopg.connect(dsn) as holder:
        Earmark(holder).lock_accounts(["ann"])
        assert waits(conn, dsn, after_a_lock) == (False, ([], 0))


def test_a_restored_copy_does_not_take_every_lock_for_a_long_one(shop, conn, dsn):
    conn.execute("select setval('earmark_private.long_lock_horizon', 9e15::bigint)")
    release_due(shop, "ann", "o1", NOON + timedelta(seconds=1))
    wait(shop, 1)
    with busy_account(dsn, "ann"):
        assert within_tries(lambda: shop.sweep().done) == 1


def test_a_running_worker_sends_a_busy_accounts_commands(earmark, dsn):
    sent = []

    class Sender(Handler):
        lease = timedelta(minutes=5)
        longest_idle = timedelta(milliseconds=100)

        def handle(self, message, shift):
            sent.append(message.payload["order_id"])

    earmark.create_channel("exchange", "venue")
    earmark.open_account("ann", 1000, "exchange")
    worker = Worker("exchange", Sender())
    running = threading.Thread(target=worker.run, args=[dsn])
    with busy_account(dsn, "ann"):
        running.start()
        try:
            for order in ("o1", "o2", "o3"):
                buy(earmark, order, 1)
                wait_until(lambda order=order: order in sent, seconds=20)
        finally:
            worker.stop()
            running.join()
