"""A function that outlasts the lease, under a real worker."""

import os
import signal
import subprocess
import sys
import threading
import time
from datetime import timedelta

import pytest

from earmark.worker.services import Participant, Subscriber
from earmark.worker.services.watchdog import Overruns
from sagas.helpers import column
from sagas.running import LEASE, completed, working
from waiting import wait_until

OTHERS = [f"other {number}" for number in range(9)]
EVERYONE = [*OTHERS[:4], "hung", *OTHERS[4:]]
slow = pytest.mark.slow


@pytest.fixture
def earmark(earmark):
    earmark.create_channel("p", "participant")
    earmark.define_saga("s", [{"name": "do", "channel": "p", "compensation": "undo", "timeout": 1}])
    return earmark


@pytest.fixture
def place(request, conn):
    """A service's options, and a connection to where its table `done` is."""
    options, there = {"external": request.param == "external"}, conn
    if request.param == "inbox":
        options, there = {"database": request.getfixturevalue("empty_dsn")}, request.getfixturevalue("inbox")
    # All functions update the one row of `counter`, so a hung one's lock would stop the rest.
    there.execute("create table done (name text); create table counter as select 0 as count")
    return options, there


def write(connection, name):
    connection.execute("update counter set count = count + 1")
    connection.execute("insert into done values (%s)", (name,))


def done(connection):
    return column(connection, "select name from done order by 1")


def incident_details(earmark):
    earmark.sweep()
    return [incident.detail for incident in earmark.open_incidents()]


@pytest.mark.parametrize(
    "place", ["here", pytest.param("inbox", marks=slow), pytest.param("external", marks=slow)], indirect=True
)
def test_a_hung_step_holds_up_no_other_saga_and_opens_an_incident(earmark, conn, dsn, place):
    (options, there), release, hung_calls = place, threading.Event(), []
    participant = Participant(**options, longest_lease=timedelta(seconds=2 * LEASE))

    @participant.on("do")
    def do(step):
        if not participant.external:
            write(step.connection, step.business_id)
        if step.business_id == "hung" and not release.is_set():
            hung_calls.append(step.attempt)
            release.wait()

    sagas = {name: earmark.start_saga("s", name) for name in EVERYONE}
    with working("p", participant, dsn):
        wait_until(lambda: completed(conn) == OTHERS)
        wait_until(lambda: "has not returned" in (earmark.saga_steps(sagas["hung"].saga_id)[0].error or ""))
        [detail] = wait_until(lambda: incident_details(earmark))
        assert "the function for 'do' has not returned" in detail
        assert (done(there), len(hung_calls)) == ([] if participant.external else OTHERS, 1)

        release.set()
        wait_until(lambda: completed(conn) == sorted(EVERYONE))
    assert done(there) == ([] if participant.external else sorted(EVERYONE))
    assert incident_details(earmark) == []


@slow
@pytest.mark.parametrize("place", ["here", "inbox"], indirect=True)
def test_a_hung_event_holds_up_no_other_key_and_opens_an_incident(earmark, conn, dsn, place):
    (options, there), release = place, threading.Event()
    subscriber = Subscriber(**options, longest_lease=timedelta(seconds=2 * LEASE))

    @subscriber.on("t")
    def handle(event):
        write(event.connection, event.key)
        if event.key == "hung":
            release.wait()

    earmark.create_channel("c", "subscriber", ["t"])
    for key in EVERYONE:
        earmark.publish_event("t", key, "e")
    with working("c", subscriber, dsn):
        wait_until(lambda: column(conn, "select key from earmark.messages") == ["hung"])
        [detail] = wait_until(lambda: incident_details(earmark))
        assert "the function for 't' has not returned" in detail
        assert done(there) == OTHERS

        release.set()
        wait_until(lambda: not column(conn, "select key from earmark.messages"))
    assert (done(there), incident_details(earmark)) == (sorted(EVERYONE), [])


@slow
@pytest.mark.parametrize("place", ["here", "inbox"], indirect=True)
def test_a_query_that_never_ends_is_cancelled_and_frees_its_locks(earmark, conn, dsn, place):
    options, there = place
    participant = Participant(**options)

    @participant.on("do")
    def do(step):
        write(step.connection, step.business_id)
        if step.business_id == "hung":
            step.connection.execute("select pg_sleep(3600)")

    for name in EVERYONE:
        earmark.start_saga("s", name)
    with working("p", participant, dsn):
        wait_until(lambda: completed(conn) == OTHERS)
        assert len(wait_until(lambda: incident_details(earmark))) == 1
    assert done(there) == OTHERS


@slow
@pytest.mark.parametrize("place", ["here", "inbox"], indirect=True)
def test_a_step_that_is_always_slower_than_the_lease_gets_done_once(earmark, conn, dsn, place):
    options, there = place
    participant = Participant(**options)

    @participant.on("do")
    def do(step):
        write(step.connection, step.business_id)
        time.sleep(3 * LEASE)

    earmark.start_saga("s", "slow")
    with working("p", participant, dsn):
        wait_until(lambda: completed(conn) == ["slow"])
    assert done(there) == ["slow"]


@pytest.mark.parametrize("place", ["here"], indirect=True)
def test_a_slow_step_commits_nothing_if_its_saga_is_cancelled_meanwhile(earmark, conn, dsn, place):
    participant, states = Participant(), []
    participant.on("undo")(lambda step: states.append("undone"))

    @participant.on("do")
    def do(step):
        write(step.connection, step.business_id)
        if states:
            states.append(earmark.cancel_saga("s", "slow").state)
        else:
            states.append("first try")
            time.sleep(4 * LEASE)

    earmark.start_saga("s", "slow")
    with working("p", participant, dsn):
        wait_until(lambda: earmark.saga("s", "slow").state == "compensated")
    assert (states, done(conn)) == (["first try", "compensating"], [])


def test_a_step_that_is_cut_off_keeps_its_lease_and_frees_its_sagas_other_items(earmark, conn, dsn):
    participant, release = Participant(), threading.Event()
    participant.on("do")(lambda step: step.item == "quick" or release.wait(60))
    earmark.define_saga("s", [{"name": "do", "channel": "p", "for_each": "$.input[*]"}])
    earmark.start_saga("s", "b", ["quick", "slow"])
    messages = "select subject, attempt, last_error, leased_until from earmark_private.messages"

    def slow_one():
        rows = conn.execute(messages).fetchall()
        return rows[0] if len(rows) == 1 else None

    with working("p", participant, dsn, lease=0.7):
        leased = wait_until(slow_one)
        renewed = wait_until(lambda: (row := slow_one()) != leased and row)
        taken = earmark.claim_messages("p")
        release.set()
    assert leased[:3] == renewed[:3] == ("do[1]", 1, None)
    assert (renewed[3] > leased[3], taken) == (True, [])


def test_the_tries_of_a_query_that_never_ends_do_not_grow_for_ever():
    overruns, tries = Overruns(), [10]
    for _ in range(8):
        overruns.came_back("id", took=tries[-1], lease=10)
        tries.append(overruns.allowances["id"])
    assert tries == [10, 20, 40, 80, 160, 320, 10, 10, 10]


FREEZING = """
import os, signal
from earmark.worker.services import Participant

participant = Participant()

@participant.on("do")
def do(step):
    step.connection.execute("insert into done values (%s)", (step.business_id,))
    if step.business_id == "hung" and not os.path.exists("frozen"):
        open("frozen", "w").close()
        os.kill(os.getpid(), signal.SIGSTOP)
"""


@slow
@pytest.mark.parametrize("place", ["here"], indirect=True)
def test_the_server_frees_the_sagas_of_a_frozen_process(earmark, conn, dsn, place, tmp_path):
    (tmp_path / "freezing.py").write_text(FREEZING)
    for name in EVERYONE:
        earmark.start_saga("s", name)
    command = [
        sys.executable,
        "-m",
        "earmark",
        "worker",
        "p",
        "freezing:participant",
        "--lease=1",
        "--dsn",
        dsn,
    ]
    with subprocess.Popen(command, cwd=tmp_path) as worker:
        try:
            os.waitpid(worker.pid, os.WUNTRACED)
            wait_until(lambda: len(incident_details(earmark)) == len(EVERYONE))
            assert done(conn) == []
            worker.send_signal(signal.SIGCONT)
            wait_until(lambda: completed(conn) == sorted(EVERYONE))
        finally:
            worker.kill()
    assert done(conn) == sorted(EVERYONE)
