"""Events and sagas on several connections at once."""

import random
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from concurrency.server import is_blocked, multixacts
from earmark import Earmark
from sagas.helpers import advance, column
from waiting import wait_until


@pytest.fixture
def earmark(earmark):
    earmark.create_channel("c", "subscriber", ["t"])
    earmark.create_channel("p", "participant")
    earmark.connection.execute("set lock_timeout = '5s'")  # A call that waits fails its test.
    return earmark


@pytest.fixture
def other(dsn):
    """The driver on a second connection, whose transaction stays open until it is ended."""
    with psycopg.connect(dsn) as connection:
        yield Earmark(connection)


def publish(earmark, number, key="k"):
    return earmark.publish_event("t", key, str(number), number)


def drain(earmark):
    seen = []
    while events := earmark.claim_messages("c"):
        seen += [event.payload for event in events if earmark.ack_message(event.message_id)]
    return seen


def test_an_event_that_commits_late_is_not_lost_and_waits_for_the_one_in_flight(earmark, other):
    publish(other, 1)
    publish(earmark, 2)
    [second] = earmark.claim_messages("c")
    other.connection.commit()
    assert (second.payload, earmark.claim_messages("c")) == (2, [])
    earmark.ack_message(second.message_id)
    assert drain(earmark) == [1]


def test_an_uncommitted_claim_keeps_an_older_event_of_its_key_back(earmark, other, dsn):
    publish(other, 1)
    publish(earmark, 2)
    with psycopg.connect(dsn) as claimer:
        assert len(Earmark(claimer).claim_messages("c")) == 1
        other.connection.commit()
        assert earmark.claim_messages("c") == []


@pytest.mark.parametrize("backlog", [1, 17, 40])
@pytest.mark.parametrize("ending", ["commit", "rollback"])
def test_a_queue_that_drains_under_an_open_publisher_loses_nothing(earmark, other, backlog, ending):
    for number in range(backlog):
        publish(earmark, number)
    [head] = earmark.claim_messages("c") if backlog == 1 else [None]
    publish(other, backlog)
    seen = [head.payload] if head and earmark.ack_message(head.message_id) else drain(earmark)
    getattr(other.connection, ending)()
    assert seen + drain(earmark) == list(range(backlog + (ending == "commit")))


def test_an_acknowledgement_on_an_old_snapshot_cannot_strand_the_next_event(earmark, other):
    publish(earmark, 1)
    [head] = earmark.claim_messages("c")
    other.connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    other.clock()
    publish(earmark, 2)
    assert earmark.claim_messages("c") == []
    with pytest.raises(psycopg.errors.SerializationFailure):
        other.ack_message(head.message_id)
    other.connection.rollback()
    earmark.ack_message(head.message_id)
    assert drain(earmark) == [2]


def test_the_sweep_and_claims_wait_for_no_open_answer(frozen, other):
    frozen.define_saga("s", [{"name": "a", "channel": "p"}])
    frozen.start_saga("s", "b")
    publish(frozen, 1)
    [event], [step] = frozen.claim_messages("c"), frozen.claim_messages("p")
    other.ack_message(event.message_id)
    other.reply(step.message_id, "succeeded")
    advance(frozen, 600)
    assert frozen.claim_messages("c") == frozen.claim_messages("p") == frozen.open_incidents() == []


@pytest.mark.parametrize(("ending", "outcome"), [("commit", "duplicate"), ("rollback", "applied")])
def test_a_second_answer_waits_for_the_first(earmark, other, dsn, ending, outcome):
    earmark.define_saga("s", [{"name": "a", "channel": "p"}, {"name": "b", "channel": "p"}])
    earmark.start_saga("s", "b")
    [step] = earmark.claim_messages("p")
    other.reply(step.message_id, "succeeded")
    with psycopg.connect(dsn, autocommit=True) as second, ThreadPoolExecutor(1) as thread:
        behind = thread.submit(Earmark(second).reply, step.message_id, "succeeded")
        wait_until(lambda: is_blocked(earmark.connection, second))
        getattr(other.connection, ending)()
        assert behind.result() == outcome
    assert [message.kind for message in earmark.claim_messages("p")] == ["b"]


def together(dsn, producers, consumers):
    """Run each producer once, and each consumer again and again until the outbox is empty."""
    over = threading.Event()

    def run(job, repeat):
        with psycopg.connect(dsn, autocommit=True) as conn:
            job(Earmark(conn))
            while repeat and not over.is_set():
                job(Earmark(conn))

    with ThreadPoolExecutor(len(producers) + len(consumers)) as threads, psycopg.connect(dsn) as conn:
        consuming = [threads.submit(run, job, True) for job in consumers]
        try:
            for future in [threads.submit(run, job, False) for job in producers]:
                future.result()
            wait_until(
                lambda: (
                    any(future.done() for future in consuming)
                    or not column(conn, "select 1 from earmark.messages limit 1")
                )
            )
        finally:
            over.set()
        for future in consuming:
            future.result()


def test_under_contention_each_key_has_one_event_in_flight_and_keeps_each_publishers_order(
    conn, earmark, dsn
):
    before, in_flight, seen = multixacts(conn), set(), defaultdict(list)

    def publisher(name):
        def job(earmark):
            for first in range(0, 150, 3):
                with earmark.connection.transaction():
                    for number in range(first, first + 3):
                        earmark.publish_event("t", f"k{number % 2}", f"{name}{number}", [name, number])

        return job

    def consumer(earmark):
        for event in earmark.claim_messages("c", lease="1 hour"):
            assert event.key not in in_flight
            in_flight.add(event.key)
            seen[event.payload[0], event.key].append(event.payload[1])
            assert earmark.extend_lease(event.message_id, "1 hour")
            in_flight.remove(event.key)
            assert earmark.ack_message(event.message_id)

    together(dsn, [publisher(name) for name in "abc"], [consumer] * 3)
    assert seen == {(name, f"k{odd}"): list(range(odd, 150, 2)) for name in "abc" for odd in (0, 1)}
    assert multixacts(conn) == before


def test_under_contention_sagas_end_with_no_error_and_no_multixact(conn, earmark, dsn):
    a, b, c = ({"name": n, "channel": "p", "compensation": f"undo_{n}", "timeout": 0.001} for n in "abc")
    earmark.define_saga("s", [[a, b], c])
    earmark.create_channel("watch", "subscriber", ["saga.*", "incident.*"])
    before = multixacts(conn)

    def client(earmark):
        for number in range(60):
            earmark.start_saga("s", str(number))
            if number % 3 == 2:
                earmark.cancel_saga("s", str(number - 1))

    def participant(earmark):
        for message in earmark.claim_messages("p", 1, "1 hour"):
            fails = message.payload["phase"] == "forward" and random.random() < 0.1
            assert earmark.reply(message.message_id, "failed" if fails else "succeeded") == "applied"

    def watcher(earmark):
        assert earmark.sweep().failed == 0
        for event in earmark.claim_messages("watch"):
            earmark.ack_message(event.message_id)

    together(dsn, [client] * 2, [participant] * 3 + [watcher])
    assert column(conn, "select count(*) from earmark.sagas where finished_at is not null") == [60]
    assert column(conn, "select sum(completed + compensated) from earmark_private.saga_tallies") == [60]
    # A participant that stalls between its claim and its answer can be overtaken by the step's compensation.
    assert [incident for incident in earmark.open_incidents() if incident.kind != "late_success"] == []
    assert multixacts(conn) == before
