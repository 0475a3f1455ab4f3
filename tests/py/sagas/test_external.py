"""External participants: many calls at once, leases that are kept, and answers that come later."""

import asyncio
import threading
import time
from datetime import timedelta

import psycopg
import pytest

from earmark.worker import Worker
from earmark.worker.services import Later, Participant
from sagas.helpers import advance, column, serve
from sagas.running import completed, running, working
from waiting import wait_until

slow = pytest.mark.slow


@pytest.fixture
def earmark(earmark):
    earmark.create_channel("p", "participant")
    earmark.define_saga("s", [{"name": "do", "channel": "p", "compensation": "undo"}])
    return earmark


def start(earmark, count):
    names = [f"{number:02}" for number in range(count)]
    for name in names:
        earmark.start_saga("s", name)
    return names


def test_twenty_async_calls_are_under_way_at_once(earmark, conn):
    participant, all_here = Participant(external=True), asyncio.Barrier(20)

    @participant.on("do")
    async def do(step):
        await asyncio.wait_for(all_here.wait(), 30)

    names = start(earmark, 20)
    worker = Worker("p", participant.handler())
    assert worker.step(conn) == 20
    assert (completed(conn), worker.counters) == (names, {"claimed": 20, "handled": 20})


def test_no_more_are_claimed_than_may_run_and_a_free_place_is_filled(earmark, conn, dsn):
    participant, turns, begun = Participant(external=True, concurrency=3), threading.Semaphore(0), []

    @participant.on("do")
    def do(step):
        begun.append(step.business_id)
        turns.acquire(timeout=60)

    names = start(earmark, 6)
    claimed = "select count(*) from earmark.messages where attempt > 0"
    with working("p", participant, dsn, lease=60):
        wait_until(lambda: len(begun) >= 3)
        assert column(conn, claimed) == [3]
        turns.release()
        wait_until(lambda: len(begun) >= 4)
        assert (len(completed(conn)), column(conn, claimed)) == (1, [3])
        turns.release(5)
        wait_until(lambda: completed(conn) == names)


def test_plain_functions_run_one_at_a_time_on_the_workers_thread_by_default(earmark, conn):
    participant, seen = Participant(external=True), []
    participant.on("do")(lambda step: seen.append((threading.current_thread(), len(completed(conn)))))
    start(earmark, 3)
    assert Worker("p", participant.handler()).step(conn) == 3
    assert seen == [(threading.current_thread(), answered) for answered in range(3)]


@pytest.mark.parametrize("concurrency", [1, 5])
def test_a_failure_or_a_refused_result_touches_only_its_own_message(earmark, conn, concurrency):
    participant = Participant(external=True, concurrency=concurrency)
    results = {"00": lambda: 1 / 0, "01": lambda: "x" * 2**20, "02": dict}
    participant.on("do")(lambda step: results[step.business_id]())
    start(earmark, 3)
    worker = Worker("p", participant.handler())
    worker.step(conn)
    errors = column(conn, "select error from earmark.saga_steps order by business_id")
    assert [(error or "").partition(":")[0] for error in errors] == ["ZeroDivisionError", "LimitExceeded", ""]
    assert (completed(conn), worker.counters["handled"], worker.counters["failed"]) == (["02"], 1, 2)


def held_up(participant):
    """The function waits to be released. Returns its calls' attempts too."""
    release, attempts = threading.Event(), []

    @participant.on("do")
    def do(step):
        attempts.append(step.attempt)
        release.wait(60)

    return release, attempts


@pytest.mark.parametrize("kind", ["one at a time", "many at once", pytest.param("inbox", marks=slow)])
def test_a_function_that_outlasts_its_lease_keeps_it_from_a_second_worker(earmark, conn, dsn, request, kind):
    options = {"external": True, "concurrency": 1 if kind == "one at a time" else 2}
    if kind == "inbox":
        options = {"database": request.getfixturevalue("empty_dsn")}
        request.getfixturevalue("inbox")
    participant = Participant(**options)
    release, attempts = held_up(participant)
    start(earmark, 1)
    with working("p", participant, dsn, lease=2):
        wait_until(lambda: attempts)
        until = time.monotonic() + 2.6
        while time.monotonic() < until:
            assert earmark.claim_messages("p") == []
            time.sleep(0.05)
        assert column(conn, "select attempt from earmark.messages") == [1]
        release.set()
        wait_until(lambda: completed(conn))


@pytest.mark.parametrize("concurrency", [pytest.param(1, marks=slow), 2])
def test_past_the_bound_a_hung_call_loses_its_lease_and_its_place(earmark, conn, dsn, concurrency):
    participant = Participant(external=True, concurrency=concurrency, longest_lease=timedelta(seconds=0.1))
    release, attempts = held_up(participant)
    names = start(earmark, concurrency + 1)
    errors = "select error from earmark.saga_steps where error like '%%has not returned%%'"
    with working("p", participant, dsn):
        wait_until(lambda: len(attempts) >= len(names) and column(conn, errors))
        assert len(attempts) == len(names)
        release.set()
        wait_until(lambda: completed(conn) == names)


def test_a_locked_saga_holds_up_no_other_answer(earmark, conn, dsn):
    participant = Participant(external=True, concurrency=2)
    release, attempts = held_up(participant)
    start(earmark, 2)
    with working("p", participant, dsn, lease=60), psycopg.connect(dsn) as holder:
        wait_until(lambda: len(attempts) == 2)
        holder.execute("select from earmark_private.sagas where business_id = '00' for update")
        release.set()
        wait_until(lambda: completed(conn) == ["01"])
        holder.commit()
        wait_until(lambda: completed(conn) == ["00", "01"])
    assert attempts == [1, 1]


@pytest.mark.parametrize(("concurrency", "stopped"), [(1, False), (2, False), (1, True)])
def test_an_answer_outlives_the_workers_connection(earmark, conn, dsn, concurrency, stopped):
    participant = Participant(external=True, concurrency=concurrency)
    release, attempts = held_up(participant)
    start(earmark, 1)
    worker = Worker("p", participant.handler(), lease=timedelta(minutes=10))
    with running(dsn, worker):
        wait_until(lambda: attempts)
        conn.execute(
            "select pg_terminate_backend(pid, 30000) from pg_stat_activity"
            " where datname = current_database() and application_name = 'earmark worker'"
        )
        if stopped:
            worker.stop()
        release.set()
        wait_until(lambda: completed(conn))
    assert attempts == [1]


def test_a_worker_that_stops_first_answers_what_it_has_in_hand(earmark, conn, dsn):
    participant, both_here = Participant(external=True, concurrency=2), threading.Barrier(2)
    worker = Worker("p", participant.handler())

    @participant.on("do")
    def do(step):
        both_here.wait(60)
        worker.stop()
        time.sleep(0.1)

    start(earmark, 3)
    worker.run(dsn)
    assert (completed(conn), column(conn, "select attempt from earmark.messages")) == (["00", "01"], [0])


def test_a_step_that_is_answered_later_comes_again_only_after_its_time(frozen, conn):
    participant, asked = Participant(external=True), []

    @participant.on("do")
    def do(step):
        asked.append(step.message_id)
        return Later(timedelta(minutes=2))

    start(frozen, 1)
    for seconds, deliveries in ((0, 1), (119, 1), (1, 2)):
        advance(frozen, seconds)
        serve(conn, Worker("p", participant.handler()))
        assert (len(asked), completed(conn)) == (deliveries, [])
    frozen.reply(asked[0], "succeeded")
    assert completed(conn) == ["00"]


def test_a_step_in_a_transaction_cannot_answer_later_and_leaves_no_write(earmark, conn):
    participant = Participant()

    @participant.on("do")
    def do(step):
        step.connection.execute("create table asked ()")
        return Later(timedelta(minutes=2))

    start(earmark, 1)
    Worker("p", participant.handler()).step(conn)
    assert "only an external participant" in column(conn, "select error from earmark.saga_steps")[0]
    assert column(conn, "select to_regclass('asked')") == [None]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Participant(concurrency=2), "needs external=True"),
        (lambda: Participant(external=True, concurrency=0), "from 1 to 1000, got 0"),
        (lambda: Participant(external=True, concurrency=1001), "from 1 to 1000, got 1001"),
        (lambda: Participant(longest_lease=60), "longest_lease must be a timedelta"),
        (lambda: Later(timedelta(0)), "within must be a timedelta above 0"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@pytest.mark.parametrize("result", [{"note": "\0"}, {"note": "x" * 2**20}], ids=["unwritable", "refused"])
def test_a_late_success_calls_a_person_even_if_its_result_cannot_be_stored(earmark, conn, result):
    participant = Participant(external=True)

    @participant.on("do")
    def do(step):
        earmark.cancel_saga("s", "b")
        [undo] = earmark.claim_messages("p")
        earmark.reply(undo.message_id, "succeeded")
        return result

    saga = earmark.start_saga("s", "b")
    Worker("p", participant.handler()).step(conn)
    assert [incident.kind for incident in earmark.open_incidents()] == ["late_success"]
    assert earmark.saga_messages(saga.saga_id)[0].error
