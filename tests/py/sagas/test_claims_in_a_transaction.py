"""A claim that takes no lease, because its answers commit with it."""

import threading

import psycopg
import pytest
from psycopg_pool import ConnectionPool

from earmark import Earmark, InvalidInput, NotFound, WrongState
from earmark.worker import Worker
from earmark.worker.services import Participant
from sagas.running import completed, working
from waiting import wait_until


@pytest.fixture
def earmark(earmark):
    earmark.create_channel("p", "participant")
    earmark.define_saga("s", [{"name": "do", "channel": "p", "compensation": "undo"}])
    earmark.start_saga("s", "b")
    return earmark


def claim(earmark, channel):
    with earmark.connection.transaction():
        return earmark.claim_in_transaction(channel)


def story(earmark):
    return [(m.kind, m.state, m.attempts) for m in earmark.saga_messages(earmark.saga("s", "b").saga_id)]


def test_it_gives_what_a_lease_would_and_no_other_worker_gets_that(dsn, conn, earmark):
    with conn.transaction(force_rollback=True):
        leased = earmark.claim_messages("p")
    with conn.transaction(), psycopg.connect(dsn, autocommit=True) as second:
        assert earmark.claim_in_transaction("p") == leased
        assert Earmark(second).claim_messages("p") == claim(Earmark(second), "p") == []
        earmark.reply(leased[0].message_id, "succeeded")
    assert story(earmark) == [("do", "succeeded", 1)]


def test_a_message_that_is_left_comes_again_at_once_and_one_that_failed_after_its_backoff(conn, earmark):
    assert [message.attempt for message in claim(earmark, "p")] == [1]
    with conn.transaction():
        [again] = earmark.claim_in_transaction("p")
        assert again.attempt == 2
        assert earmark.fail_message(again.message_id, "down")
    assert claim(earmark, "p") == []


def test_a_saga_that_is_cancelled_meanwhile_compensates_the_step(conn, earmark):
    with conn.transaction():
        earmark.claim_in_transaction("p")
        earmark.cancel_saga("s", "b")
    assert story(earmark) == [("do", "unknown", 1), ("undo", "queued", 0)]


def test_a_paused_channel_gives_nothing(earmark):
    earmark.pause_channel("p")
    assert claim(earmark, "p") == []


@pytest.mark.parametrize(("kind", "topics"), [("venue", None), ("orders", None), ("subscriber", ["t"])])
def test_it_serves_only_a_participants_channel(earmark, kind, topics):
    with pytest.raises(NotFound):
        claim(earmark, "c")
    earmark.create_channel("c", kind, topics)
    with pytest.raises(InvalidInput, match="channel must be a participant's"):
        claim(earmark, "c")


def test_a_participants_claim_writes_no_index(conn, earmark):
    participant, updates = Participant(), []
    counts = "select n_tup_upd, n_tup_hot_upd from pg_stat_xact_all_tables where relname = 'messages'"
    participant.on("do")(lambda step: updates.append(step.connection.execute(counts).fetchone()))
    for number in range(149):  # Several pages.
        earmark.start_saga("s", str(number))
    assert Worker("p", participant.handler(), batch_size=150).step(conn) == 150
    assert updates[0] == (150, 150)


def test_the_driver_refuses_it_where_it_would_commit_by_itself(dsn, earmark):
    with ConnectionPool(dsn, min_size=1, open=True) as pool:
        for client in earmark, Earmark(pool):
            with pytest.raises(WrongState, match="needs your transaction"):
                client.claim_in_transaction("p")
    assert story(earmark) == [("do", "queued", 0)]


def test_a_step_that_fails_late_in_a_long_batch_still_gets_its_backoff_and_its_error(conn, earmark):
    participant, now = Participant(), [0]

    @participant.on("do")
    def fail_after_the_lease(step):
        now[0] += 60
        raise RuntimeError("down")

    worker = Worker("p", participant.handler(), clock=lambda: now[0])
    assert [worker.step(conn), worker.step(conn)] == [1, 0]
    [message] = earmark.saga_messages(earmark.saga("s", "b").saga_id)
    assert "down" in message.error


def test_a_step_that_is_in_hand_is_not_announced_as_waiting(conn, earmark):
    earmark.create_channel("c", "subscriber", ["saga.*"])
    earmark.define_saga("group", [[{"name": name, "channel": "p"} for name in ("do", "also")]])
    saga, participant = earmark.start_saga("group", "b"), Participant()
    for kind in "do", "also":
        participant.on(kind)(lambda step: None)
    Worker("p", participant.handler()).step(conn)
    topics = []
    while events := earmark.claim_messages("c", key=saga.saga_id):
        topics += [event.kind for event in events if earmark.ack_message(event.message_id)]
    assert topics == ["saga.running", "saga.completed"]


def test_a_step_that_costs_its_batch_the_connection_holds_up_no_other(conn, dsn, earmark):
    participant = Participant()

    @participant.on("do")
    def do(step):
        if step.business_id == "b":  # As when it outlasts the server's idle_in_transaction_session_timeout.
            step.connection.execute("select pg_terminate_backend(pg_backend_pid())")

    earmark.start_saga("s", "other")
    with working("p", participant, dsn, lease=600):
        wait_until(lambda: completed(conn) == ["other"])
    assert story(earmark) == [("do", "claimed", 1)]


def test_a_step_that_is_cut_off_puts_no_backoff_on_itself_or_its_sagas_other_steps(conn, dsn, earmark):
    participant, others_ran = Participant(), threading.Event()

    @participant.on("do")
    def do(step):
        if step.index == 0:
            others_ran.wait(30)
        elif step.index == 1:
            others_ran.set()

    earmark.define_saga(
        "s", [{"name": "do", "channel": "p", "for_each": "$.input[*]", "retry": {"first": "1 hour"}}]
    )
    earmark.start_saga("s", "items", [0, 1])
    with working("p", participant, dsn):
        wait_until(lambda: completed(conn) == ["b", "items"], 20)
