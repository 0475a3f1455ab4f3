"""The loop with handlers that are no venue, on a subscriber channel."""

import os
import signal
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from earmark.worker import BatchHandler, Handler, TryAgain, Worker, stop_on_signals
from earmark.worker.targets import TargetError, load_target


@pytest.fixture
def events(earmark, conn):
    """Events a, b and c wait in the channel `news`."""
    earmark.configure("allow_set_clock", True)
    earmark.set_clock(datetime.now(UTC))
    earmark.create_channel("news", "subscriber", ["topic"])
    conn.execute("create table done (key text, transaction xid8 default pg_current_xact_id())")
    for key in "abc":
        conn.execute("select earmark.publish_event('topic', %s, %s, '{}')", (key, key))


def done(conn):
    """The keys that were worked on, and in how many transactions."""
    return conn.execute(
        "select string_agg(key, '' order by key), count(distinct transaction) from done"
    ).fetchone()


def waiting(conn):
    return dict(conn.execute("select key, last_error from earmark.messages").fetchall())


def work_on(message, shift):
    shift.connection.execute("insert into done values (%s)", (message.key,))
    shift.earmark.ack_message(message.message_id)


class Single(Handler):
    def __init__(self, first=lambda message, shift: None):
        self.first, self.closed = first, 0

    def handle(self, message, shift):
        self.first(message, shift)
        work_on(message, shift)

    def close(self):
        self.closed += 1


class Batch(BatchHandler):
    def __init__(self, claim_in_transaction, then=lambda message, shift: None):
        self.claim_in_transaction, self.then = claim_in_transaction, then

    def handle_batch(self, messages, shift):
        for message in messages:
            work_on(message, shift)
            self.then(message, shift)


def refuse_b(message, shift):
    if message.key == "b":
        raise TryAgain("not\0now\x1b[2J")


@pytest.mark.usefixtures("events")
class TestHandlers:
    def test_a_failed_message_keeps_its_error_and_comes_again(self, conn, earmark):
        Worker("news", Single(refuse_b)).step(conn)
        assert (done(conn), waiting(conn)) == (("ac", 2), {"b": "not now [2J"})
        earmark.set_clock(earmark.clock() + timedelta(seconds=5))
        assert Worker("news", Single()).step(conn) == 1

    @pytest.mark.parametrize("claim_in_transaction", [False, True])
    def test_a_batch_is_one_transaction(self, conn, claim_in_transaction):
        worker = Worker("news", Batch(claim_in_transaction))
        worker.step(conn)
        assert (done(conn), waiting(conn)) == (("abc", 1), {})
        assert worker.counters == {"claimed": 3, "handled": 3}

    @pytest.mark.parametrize("claim_in_transaction", [False, True])
    def test_a_bad_message_in_a_batch_holds_up_no_other(self, conn, claim_in_transaction):
        Worker("news", Batch(claim_in_transaction, refuse_b)).step(conn)
        assert (done(conn), list(waiting(conn))) == (("ac", 2), ["b"])

    @pytest.mark.parametrize("claim_in_transaction", [False, True])
    def test_a_database_error_that_the_handler_hides_still_fails_its_message(
        self, conn, claim_in_transaction
    ):
        def hide_an_error(message, shift):
            with suppress(psycopg.DataError):
                shift.connection.execute("select 1 / %s", (int(message.key != "c"),))

        Worker("news", Batch(claim_in_transaction, hide_an_error)).step(conn)
        assert done(conn)[0] == "ab" and "database error" in waiting(conn)["c"]

    def test_a_batch_that_outlasts_its_lease_commits_nothing(self, conn):
        seconds = []
        worker = Worker("news", Batch(False, lambda *_: seconds.append(4)), clock=lambda: sum(seconds))
        worker.step(conn)
        assert (done(conn), worker.counters["skipped"]) == ((None, 0), 3)

    def test_sigterm_finishes_the_message_in_hand_and_gives_back_the_rest(self, conn, dsn):
        def terminate(message, shift):
            os.kill(os.getpid(), signal.SIGTERM)
            assert worker._stopping.wait(30)

        handler = Single(terminate)
        worker = Worker("news", handler)
        with stop_on_signals(worker):
            worker.run(dsn)
        assert (done(conn)[0], handler.closed) == ("a", 1)
        assert waiting(conn) == dict.fromkeys("bc", "the worker stopped before it got to this message")

    def test_a_connection_that_is_not_in_autocommit_is_refused(self, dsn):
        with psycopg.connect(dsn) as conn, pytest.raises(ValueError, match="autocommit"):
            Worker("news", Single()).step(conn)


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "from earmark.worker import Handler\n"
        "class Kind(Handler):\n"
        "    def handle(self, message, shift): pass\n"
        "ready, make, number = Kind(), lambda: Kind(), 5\n"
        "def needy(argument): pass\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


@pytest.mark.usefixtures("own_module")
class TestTargets:
    @pytest.mark.parametrize("attribute", ["Kind", "ready", "make"])
    def test_a_target_is_a_handler_or_makes_one(self, attribute):
        assert type(load_target(f"mine:{attribute}")).__name__ == "Kind"

    @pytest.mark.parametrize(
        ("target", "cause"),
        [
            ("mine:number", "neither"),
            ("mine:needy", "cannot start mine:needy"),
            ("mine:absent", "no attribute absent"),
            ("absent:thing", "cannot import absent"),
            ("mine", "no built-in target 'mine'"),
            ("errors", "no built-in target 'errors'"),
            ("./mine.py", "module:attribute"),
        ],
    )
    def test_a_wrong_target_is_refused_with_its_cause(self, target, cause):
        with pytest.raises(TargetError, match=cause):
            load_target(target)

    def test_a_missing_channel_ends_the_command_with_one_line(self, cli, dsn):
        result = cli("worker", "nowhere", "mine:Kind", "--dsn", dsn)
        assert result.returncode == 2 and result.stderr.count("\n") == 1 and "nowhere" in result.stderr
