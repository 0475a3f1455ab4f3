from decimal import Decimal

import psycopg
import pytest

from earmark.client.values import JsonText
from earmark.worker import Worker
from earmark.worker.services import Participant, Publish, StepFailed, Subscriber
from sagas.helpers import Crash, advance, column, serve


@pytest.fixture
def earmark(earmark):
    earmark.create_channel("p", "participant")
    earmark.define_saga("s", [{"name": "do", "channel": "p", "compensation": "undo"}])
    return earmark


@pytest.fixture(params=["here", "own database"])
def place(request, conn):
    """A service's options, and a connection to where its table `done` is."""
    options, there = {}, conn
    if request.param == "own database":
        options, there = {"database": request.getfixturevalue("empty_dsn")}, request.getfixturevalue("inbox")
    there.execute("create table done (name text)")
    return options, there


@pytest.fixture
def worker():
    handlers = []

    def make(channel, service, **options):
        handlers.append(service.handler())
        return Worker(channel, handlers[-1], **options)

    yield make
    for handler in handlers:
        handler.close()


def crash_at(wanted):
    def hook(boundary, subject):
        if boundary == wanted:
            raise Crash

    return hook


def test_each_ending_of_a_function_touches_only_its_own_saga(frozen, conn, place, worker):
    options, there = place
    participant = Participant(**options)

    @participant.on("do")
    def do(step):
        step.connection.execute("insert into done values (%s)", (step.business_id,))
        match step.business_id:
            case "refused":
                raise StepFailed("no \0 thanks", {"left": 0})
            case "bug":
                raise KeyError("oops")
            case "bad sql":
                step.connection.execute("select 1 / 0")
            case "rollback":
                raise psycopg.Rollback
            case "not json":
                return object()
            case "too big":
                return "x" * 2**20
        return {"price": step.input["price"] * 3}

    transient = ["bug", "bad sql", "rollback", "not json", "too big"]
    for name in ["first", "refused", *transient, "last"]:
        frozen.start_saga("s", name, {"price": Decimal("0.1")})
    serve(conn, worker("p", participant))

    assert column(there, "select name from done order by 1") == ["first", "last"]
    assert {saga.business_id: saga.state for saga in frozen.sagas()} == {
        "first": "completed",
        "last": "completed",
        "refused": "compensated",
    } | dict.fromkeys(transient, "waiting")
    assert frozen.saga_payloads(frozen.saga("s", "last").saga_id).results == {"do": {"price": Decimal("0.3")}}
    assert frozen.saga_steps(frozen.saga("s", "bug").saga_id)[0].error == "KeyError: 'oops'"
    assert "psycopg.Rollback" in frozen.saga_steps(frozen.saga("s", "rollback").saga_id)[0].error


def test_a_batch_with_a_failing_message_is_still_one_transaction(frozen, conn, worker):
    participant, transactions = Participant(), []

    @participant.on("do")
    def do(step):
        transactions.extend(column(step.connection, "select txid_current()"))
        assert step.business_id != "2"

    for number in range(5):
        frozen.start_saga("s", str(number))
    running = worker("p", participant)
    running.step(conn)
    assert (len(transactions), len(set(transactions))) == (5, 1)
    assert (running.counters["handled"], running.counters["failed"]) == (4, 1)


@pytest.mark.parametrize(("external", "undone"), [(False, []), (True, ["b"])])
def test_a_step_of_unknown_outcome_is_undone_only_if_it_may_have_run(frozen, conn, worker, external, undone):
    participant, called = Participant(external=external), []
    participant.on("do")(lambda step: 1 / 0)
    participant.on("undo")(lambda step: called.append(step.business_id))
    frozen.start_saga("s", "b")
    serve(conn, worker("p", participant))
    assert frozen.cancel_saga("s", "b").state == "compensating"
    serve(conn, worker("p", participant))
    assert (frozen.saga("s", "b").state, called) == ("compensated", undone)


def test_a_failure_that_was_stored_and_not_sent_is_replayed_with_its_error(
    frozen, conn, inbox, empty_dsn, worker
):
    participant, attempts = Participant(database=empty_dsn), []

    @participant.on("do")
    def do(step):
        attempts.append(step.attempt)
        raise StepFailed("declined")

    frozen.start_saga("s", "b")
    with pytest.raises(Crash):
        worker("p", participant, hook=crash_at("after_send")).step(conn)
    advance(frozen, 10)
    serve(conn, worker("p", participant))
    assert (attempts, frozen.saga("s", "b").error) == ([1], "declined")


def test_a_missing_inbox_or_function_is_named_in_the_steps_error(frozen, conn, empty_dsn, worker):
    without_inbox = Participant(database=empty_dsn)
    without_inbox.on("do")(lambda step: None)
    for participant, words in ((without_inbox, "sql --inbox"), (Participant(), "for 'do'")):
        saga = frozen.start_saga("s", words)
        serve(conn, worker("p", participant))
        assert words in frozen.saga_steps(saga.saga_id)[0].error


def test_a_worker_on_anothers_channel_reports_nothing_as_undone(frozen, conn, place, worker):
    saga = frozen.start_saga("s", "b")
    frozen.claim_messages("p")
    frozen.cancel_saga("s", "b")
    serve(conn, worker("p", Participant(**place[0])))
    assert frozen.saga("s", "b").state == "compensating"
    assert "no function for 'undo'" in frozen.saga_steps(saga.saga_id)[-1].error


@pytest.mark.parametrize("history", ["done by hand", "pruned"])
def test_a_success_that_the_inbox_does_not_know_is_not_reported_as_undone(
    frozen, conn, inbox, empty_dsn, worker, history
):
    participant, undone = Participant(database=empty_dsn), []
    participant.on("do")(lambda step: None)
    participant.on("undo")(undone.append)
    frozen.create_channel("q", "participant")
    first = {"name": "do", "channel": "p", "compensation": "undo", "max_attempts": 2}
    frozen.define_saga("s", [first, {"name": "next", "channel": "q"}])
    frozen.start_saga("s", "b")
    if history == "pruned":
        serve(conn, worker("p", participant))
        inbox.execute("delete from earmark_inbox.steps")
    else:
        advance(frozen, 300)
        frozen.resolve_incident(frozen.open_incidents()[0].incident_id, "skip", "did it by hand")

    frozen.cancel_saga("s", "b")
    for _ in range(2):
        serve(conn, worker("p", participant))
        advance(frozen, 10)
    [incident] = frozen.open_incidents()
    assert (frozen.saga("s", "b").state, incident.kind, undone) == (
        "compensating",
        "compensation_failing",
        [],
    )
    assert "not through this inbox" in incident.detail
    frozen.resolve_incident(incident.incident_id, "skip", "undid it by hand")
    assert frozen.saga("s", "b").state == "compensated"


def test_an_event_goes_to_the_closest_topic_that_stands_for_it(frozen, conn, place, worker):
    subscriber, seen = Subscriber(**place[0]), []
    for topic in ("shop.*", "shop.cart.*", "shop.cart.emptied"):
        subscriber.on(topic)(lambda event, topic=topic: seen.append(topic))
    frozen.create_channel("c", "subscriber", subscriber.kinds)
    for topic in ("shop.cart.emptied", "shop.cart.filled", "shop.paid"):
        frozen.publish_event(topic, "k", "e")
    serve(conn, worker("c", subscriber))
    assert seen == ["shop.cart.emptied", "shop.cart.*", "shop.*"]


def test_a_publish_that_is_refused_undoes_the_work_so_that_mended_code_can_run(frozen, conn, place, worker):
    options, there = place
    subscriber, topic = Subscriber(**options), "order.created"

    @subscriber.on("asked")
    def answer(event):
        event.connection.execute("insert into done values (%s)", (topic,))
        return Publish(topic)

    frozen.create_channel("c", "subscriber", subscriber.kinds)
    frozen.create_channel("listener", "subscriber", ["shop.*"])
    frozen.publish_event("asked", "k", "e")
    serve(conn, worker("c", subscriber))
    topic = "shop.created"
    advance(frozen, 10)
    serve(conn, worker("c", subscriber))
    assert column(there, "select name from done") == ["shop.created"]
    assert column(conn, "select kind from earmark.messages") == ["shop.created"]


def test_a_subscriber_works_and_publishes_once_whatever_is_repeated(frozen, conn, place, worker):
    options, there = place
    subscriber = Subscriber(**options)

    @subscriber.on("asked")
    def answer(event):
        event.connection.execute("insert into done values (%s)", (event.key,))
        assert event.attempt > 1
        return [Publish("told", {"n": 1}), Publish("told", {"n": 2}, key="other")]

    frozen.create_channel("c", "subscriber", subscriber.kinds)
    frozen.create_channel("listener", "subscriber", ["told"])
    frozen.publish_event("asked", "k", "e")
    serve(conn, worker("c", subscriber))
    advance(frozen, 10)
    if options:
        with pytest.raises(Crash):
            worker("c", subscriber, hook=crash_at("after_send")).step(conn)
        advance(frozen, 10)
    serve(conn, worker("c", subscriber))

    assert column(there, "select name from done") == ["k"]
    told = frozen.claim_messages("listener")
    assert [(event.key, event.payload["n"]) for event in told] == [("k", 1), ("other", 2)]
    assert len(column(conn, "select kind from earmark.messages")) == 2


def test_the_timeline_tells_a_sagas_story_as_plain_text(frozen, cli, dsn):
    frozen.define_saga("s", [{"name": n, "channel": "p", "compensation": f"un{n}"} for n in ("pay", "ship")])
    saga = frozen.start_saga("s", "[red]b")
    for outcome, error in (("succeeded", None), ("failed", "no\x1b[2J van")):
        [message] = frozen.claim_messages("p")
        advance(frozen, 2)
        frozen.reply(message.message_id, outcome, {"card": "secret"}, error)

    printed = cli("timeline", "s", "[red]b", "--dsn", dsn).stdout
    assert printed == cli("timeline", saga.saga_id, "--dsn", dsn).stdout
    assert [line for line in printed.splitlines() if line[:1].islower()] == [
        "pay on p: succeeded",
        "ship on p: failed (no [2J van)",
        "unpay on p, undoing pay: queued",
    ]
    assert "Saga s [red]b" in printed and "Now compensating at pay because ship failed." in printed
    assert "secret" not in printed
    assert cli("timeline", "s", "nobody", "--dsn", dsn).returncode == 2


def test_a_database_error_shows_readers_nothing_of_the_input(earmark, conn, worker):
    conn.execute("create table cards (number text check (number = ''))")
    participant = Participant()
    participant.on("do")(lambda step: step.connection.execute("insert into cards values (%s)", (step.input,)))
    earmark.start_saga("s", "b", "4111")
    worker("p", participant).step(conn)
    [error] = column(conn, "select error from earmark.saga_steps where error is not null")
    assert "cards_number_check" in error and "4111" not in error


@pytest.mark.parametrize("sagas", [1, 2])
def test_a_null_result_is_the_same_alone_or_in_company(earmark, conn, worker, sagas):
    participant = Participant()
    participant.on("do")(lambda step: JsonText("null"))
    started = [earmark.start_saga("s", str(number)) for number in range(sagas)]
    assert worker("p", participant).step(conn) == sagas
    assert earmark.saga_payloads(started[0].saga_id).results == {"do": {}}
