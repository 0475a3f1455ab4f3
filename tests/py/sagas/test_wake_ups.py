"""An idle worker is woken by a new message, and a busy one costs its writers no NOTIFY."""

import queue
from datetime import timedelta

import psycopg
import pytest

from earmark import Earmark
from earmark.tools.cluster import Cluster
from earmark.worker import Handler, Worker, idling
from sagas.helpers import column
from sagas.running import running
from waiting import wait_until

WRITERS = {
    "participant": lambda earmark, name: earmark.start_saga("s", name),
    "subscriber": lambda earmark, name: earmark.publish_event("topic", name, name),
    "venue": lambda earmark, name: earmark.place_order("ann", name, "XYZ", "buy", 1, 1),
}
LISTENERS = """
select count(*) from pg_locks as l join pg_database as d on d.oid = l.database
where d.datname = current_database() and l.locktype = 'advisory' and l.mode = 'ExclusiveLock'
"""


@pytest.fixture
def earmark(earmark):
    """A channel of each kind, named for it."""
    for kind in WRITERS:
        earmark.create_channel(kind, kind, ["topic"] if kind == "subscriber" else None)
    earmark.define_saga("s", [{"name": "do", "channel": "participant"}])
    earmark.open_account("ann", 100, "venue")
    return earmark


@pytest.fixture
def other(dsn):
    with psycopg.connect(dsn, autocommit=True) as connection:
        yield Earmark(connection)


def listen(earmark, channel="venue"):
    return earmark.start_listening(channel, earmark.connection.info.backend_pid)


class Collector(Handler):
    lease = timedelta(hours=1)

    def __init__(self):
        self.messages = queue.Queue()

    def handle(self, message, shift):
        self.messages.put(message)


@pytest.mark.parametrize("channel", WRITERS)
def test_a_worker_that_would_sleep_for_an_hour_is_woken_by_a_message(
    earmark, conn, dsn, monkeypatch, channel
):
    wait = idling.Bell.wait
    monkeypatch.setattr(idling.Bell, "wait", lambda bell, s, *files: wait(bell, 3600 if files else s, *files))
    handler = Collector()
    with running(dsn, Worker(channel, handler)):
        for name in ("first", "second"):
            wait_until(lambda: column(conn, LISTENERS) == [1])
            WRITERS[channel](earmark, name)
            assert handler.messages.get(timeout=8).attempt == 1  # Before the server would end its session.


@pytest.mark.parametrize("channel", WRITERS)
def test_a_writer_notifies_only_while_its_channels_worker_listens(earmark, conn, other, channel):
    heard = []
    conn.add_notify_handler(heard.append)
    conn.execute(f'listen "{column(conn, "select earmark_private.wake_up_name(%s)", channel)[0]}"')

    def notified_by(name):
        WRITERS[channel](earmark, name)
        earmark.claim_messages(channel, lease="1 hour")
        return len(heard)

    assert [listen(other, each) for each in WRITERS if each != channel] == ["listening"] * 2
    assert notified_by("while other channels' workers listen") == 0
    assert listen(other, channel) == "listening"
    assert notified_by("while it listens") == 1
    assert other.stop_listening(channel)
    assert notified_by("after it has woken") == 1
    assert listen(other, channel) == "listening"
    other.connection.close()
    wait_until(lambda: column(conn, LISTENERS) == [0])
    assert notified_by("after it has died") == 1


def test_nobody_falls_asleep_over_a_message_that_is_being_written_or_is_due(earmark, conn, other):
    with conn.transaction():
        WRITERS["venue"](earmark, "o1")
        assert listen(other) == "busy"
    earmark.pause_channel("venue")
    assert (listen(other), column(conn, LISTENERS)) == ("busy", [0])
    earmark.resume_channel("venue")
    earmark.claim_messages("venue", lease="1 hour")
    assert (listen(other), listen(earmark)) == ("listening", "busy")


def test_the_server_limits_a_session_only_while_it_listens(earmark, conn):
    state = "select current_setting('idle_session_timeout'), (select count(*) from pg_listening_channels())"
    listen(earmark)
    assert conn.execute(state).fetchone() == ("10s", 1)
    earmark.stop_listening("venue")
    assert (conn.execute(state).fetchone(), earmark.stop_listening("venue")) == (("0", 0), False)


def waits_of(worker, dsn, monkeypatch):
    """An idle worker's first ten waits, and whether it listened during each."""
    waits = []

    def wait(bell, seconds, *files):
        waits.append((seconds, bool(files)))
        if len(waits) == 10:
            worker.stop()

    monkeypatch.setattr(idling.Bell, "wait", wait)
    worker.run(dsn)
    return waits


DOUBLING = [0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1, 1]


def test_an_idle_worker_asks_less_and_less_often_and_listens_only_after_a_lull(earmark, dsn, monkeypatch):
    waits = waits_of(Worker("subscriber", Collector()), dsn, monkeypatch)
    assert waits == list(zip(DOUBLING, [False] * 3 + [True] * 7, strict=True))


def test_behind_a_pooler_a_worker_only_polls(earmark, dsn, monkeypatch):
    monkeypatch.setattr(psycopg.ConnectionInfo, "backend_pid", -12345)
    waits = waits_of(Worker("subscriber", Collector()), dsn, monkeypatch)
    assert waits == [(seconds, False) for seconds in DOUBLING]


@pytest.mark.slow
def test_nobody_listens_where_a_writer_may_prepare_its_transaction():
    with (
        Cluster({"max_prepared_transactions": 1}) as cluster,
        psycopg.connect(cluster.create_database("app", install=True), autocommit=True) as conn,
    ):
        assert listen(Earmark(conn), "paper") == "unavailable"
