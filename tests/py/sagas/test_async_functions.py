"""`async def` wherever a worker calls a user's code."""

import asyncio

import pytest

from earmark import EarmarkError
from earmark.worker import BatchHandler, Handler, Worker
from earmark.worker.services import Participant, Publish, StepFailed, Subscriber
from sagas.helpers import column, serve


@pytest.fixture
def earmark(earmark):
    earmark.create_channel("p", "participant")
    earmark.create_channel("news", "subscriber", ["topic"])
    earmark.define_saga("s", [{"name": "do", "channel": "p"}])
    return earmark


class Single(Handler):
    polls = 0

    async def handle(self, message, shift):
        await asyncio.sleep(0)
        assert message.key != "bad"
        shift.earmark.ack_message(message.message_id)

    async def poll(self, shift):
        self.polls += 1
        return 0


class Batch(BatchHandler, Single):
    async def handle_batch(self, messages, shift):
        for message in messages:
            await Single.handle(self, message, shift)


@pytest.mark.parametrize("kind", [Single, Batch])
def test_an_async_handler_runs_and_its_failure_counts(earmark, conn, kind):
    for key in ("good", "bad"):
        earmark.publish_event("topic", key, "e")
    handler = kind()
    worker = Worker("news", handler)
    worker.step(conn)
    assert column(conn, "select key from earmark.messages") == ["bad"]
    assert (worker.counters["handled"], worker.counters["failed"], handler.polls) == (1, 1, 1)


def test_a_handler_that_yields_is_refused_because_it_would_never_run():
    class Yielding(Handler):
        async def handle(self, message, shift):
            yield

    with pytest.raises(EarmarkError, match="Yielding.handle must not yield"):
        Worker("news", Yielding())


@pytest.mark.parametrize("where", ["here", "inbox"])
def test_an_async_step_commits_its_writes_only_with_its_success(earmark, conn, inbox, empty_dsn, where):
    participant, there = (
        (Participant(), conn) if where == "here" else (Participant(database=empty_dsn), inbox)
    )
    there.execute("create table done (name text)")

    @participant.on("do")
    async def do(step):
        step.connection.execute("insert into done values (%s)", (step.business_id,))
        await asyncio.sleep(0)
        if step.business_id == "refused":
            raise StepFailed("no")
        if step.business_id == "cancelled":
            raise asyncio.CancelledError

    for name in ("refused", "cancelled", "good"):
        earmark.start_saga("s", name)
    handler = participant.handler()
    Worker("p", handler).step(conn)
    handler.close()
    assert column(there, "select name from done") == ["good"]
    assert [saga.state for saga in map(earmark.saga, "sss", ("good", "refused", "cancelled"))] == [
        "completed",
        "compensated",
        "waiting",
    ]


def test_all_async_functions_share_one_loop_even_under_a_running_one(earmark, conn):
    subscriber, participant, loops = Subscriber(external=True), Participant(), set()
    earmark.create_channel("listener", "subscriber", ["told"])

    @subscriber.on("topic")
    async def tell(event):
        loops.add(asyncio.get_running_loop())
        return Publish("told")

    @participant.on("do")
    async def do(step):
        loops.add(asyncio.get_running_loop())

    async def main():
        serve(conn, Worker("news", subscriber.handler()), Worker("p", participant.handler()))

    earmark.publish_event("topic", "k", "e")
    earmark.start_saga("s", "b")
    asyncio.run(main())
    assert (column(conn, "select kind from earmark.messages"), len(loops)) == (["told"], 1)
