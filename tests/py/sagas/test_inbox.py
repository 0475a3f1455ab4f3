from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import psycopg
import pytest
from psycopg.types.json import Jsonb

from concurrency.server import is_blocked
from earmark.schema import sources
from waiting import wait_until

RUN = ("run", None, None)


def enter(conn, message_id, phase="forward", step="pay"):
    query = "select * from earmark_inbox.enter(%s, 's', %s, %s)"
    return conn.execute(query, (message_id, step, phase)).fetchone()


def finish(conn, message_id, outcome, result=1):
    conn.execute("select earmark_inbox.finish(%s, %s, %s)", (message_id, outcome, Jsonb(result)))


def deliver(conn, message_id, phase="forward", outcome="succeeded"):
    while True:
        try:
            with conn.transaction():
                if (entered := enter(conn, message_id, phase)) == RUN:
                    finish(conn, message_id, outcome)
                return entered
        except psycopg.errors.SerializationFailure:
            assert conn.isolation_level != psycopg.IsolationLevel.READ_COMMITTED


def test_the_printed_script_installs_alone_and_again_without_forgetting(cli, empty_dsn):
    script, message_id = cli("sql", "--inbox").stdout, uuid4()
    with psycopg.connect(empty_dsn, autocommit=True) as conn:
        conn.execute(script)
        assert deliver(conn, message_id) == RUN
        conn.execute(script)
        assert deliver(conn, message_id) == ("replay", "succeeded", 1)


GRANTS = """
select o.name, a.grantee::regrole::text
from (
    select nspname, oid, nspacl from pg_namespace
    union all select relname, relnamespace, relacl from pg_class
    union all select proname, pronamespace, proacl from pg_proc
) as o (name, namespace, acl), aclexplode(o.acl) as a
where o.namespace = 'earmark_inbox'::regnamespace and a.grantee <> current_user::regrole
order by 1
"""


def test_default_privileges_reach_nothing_of_the_inbox_and_later_grants_stay(empty_dsn):
    with psycopg.connect(empty_dsn, autocommit=True) as conn:
        for objects in ("schemas", "tables", "functions"):
            conn.execute(f"alter default privileges grant all on {objects} to public, pg_monitor")
        conn.execute(sources.read(sources.INBOX))
        assert conn.execute(GRANTS).fetchall() == []

        conn.execute("grant usage on schema earmark_inbox to pg_monitor")
        conn.execute("grant execute on function earmark_inbox.enter to pg_monitor")
        conn.execute(sources.read(sources.INBOX))
        assert conn.execute(GRANTS).fetchall() == [("earmark_inbox", "pg_monitor"), ("enter", "pg_monitor")]


def test_a_failure_is_replayed_and_a_new_message_runs_until_one_succeeds(inbox):
    first = uuid4()
    assert deliver(inbox, first, outcome="failed") == RUN
    assert deliver(inbox, uuid4()) == RUN
    assert deliver(inbox, first) == ("replay", "failed", 1)
    assert deliver(inbox, uuid4()) == ("replay", "succeeded", 1)


def test_a_compensation_runs_once_after_a_success(inbox):
    step = uuid4()
    deliver(inbox, step)
    assert deliver(inbox, uuid4(), "compensation", "failed") == RUN
    assert deliver(inbox, uuid4(), "compensation") == RUN
    assert deliver(inbox, uuid4(), "compensation")[0] == "replay"
    assert deliver(inbox, step) == ("replay", "succeeded", 1)


def test_a_compensation_with_nothing_to_undo_is_skipped_and_bars_the_step(inbox):
    deliver(inbox, uuid4(), outcome="failed")
    assert deliver(inbox, uuid4(), "compensation") == ("skip", "succeeded", {})
    late = uuid4()
    assert deliver(inbox, late) == deliver(inbox, late) == ("skip", "failed", {})


@pytest.mark.parametrize("isolation", ["READ_COMMITTED", "REPEATABLE_READ", "SERIALIZABLE"])
@pytest.mark.parametrize(
    ("phase", "ending", "action"),
    [
        ("forward", "commit", "replay"),
        ("forward", "rollback", "run"),
        ("compensation", "commit", "run"),
        ("compensation", "rollback", "skip"),
    ],
)
def test_a_delivery_waits_for_the_one_that_is_running(inbox, empty_dsn, isolation, phase, ending, action):
    deliver(inbox, uuid4(), outcome="failed")  # With the step's row there, no unique key decides the race.
    message_id = uuid4()
    with psycopg.connect(empty_dsn) as second, ThreadPoolExecutor(1) as thread:
        second.isolation_level = psycopg.IsolationLevel[isolation]
        with psycopg.connect(empty_dsn) as first:
            assert enter(first, message_id) == RUN
            behind = thread.submit(deliver, second, message_id if phase == "forward" else uuid4(), phase)
            wait_until(lambda: is_blocked(inbox, second))
            finish(first, message_id, "succeeded")
            getattr(first, ending)()
        assert behind.result()[0] == action


@pytest.mark.parametrize(
    ("misuse", "sqlstate"),
    [
        (lambda conn, done: enter(conn, uuid4(), step="never finished"), "MK007"),
        (lambda conn, done: enter(conn, done, step="another"), "MK003"),
        (lambda conn, done: enter(conn, uuid4(), "backward"), "MK001"),
        (lambda conn, done: enter(conn, None), "MK001"),
        (lambda conn, done: finish(conn, uuid4(), "failed"), "MK002"),
        (lambda conn, done: finish(conn, done, "failed"), "MK003"),
        (lambda conn, done: finish(conn, done, "maybe"), "MK001"),
        (lambda conn, done: finish(conn, done, "succeeded", "x" * 2**20), "MK006"),
        (
            lambda conn, done: conn.execute("select earmark_inbox.finish(%s, 'failed', '[1e401]')", (done,)),
            "MK006",
        ),
    ],
)
def test_misuse_is_refused(inbox, misuse, sqlstate):
    done = uuid4()
    deliver(inbox, done)
    with pytest.raises(psycopg.Error) as raised:
        misuse(inbox, done)
    assert raised.value.sqlstate == sqlstate


def test_a_result_that_earmark_would_refuse_is_refused_before_the_work_commits(inbox):
    message_id = uuid4()
    inbox.execute("create table work ()")

    @inbox.transaction()
    def work():
        enter(inbox, message_id)
        inbox.execute("insert into work default values")
        inbox.execute("""select earmark_inbox.finish(%s, 'succeeded', '{"x": 1e-500}')""", (message_id,))

    with pytest.raises(psycopg.Error, match="no number beyond") as raised:
        work()
    assert raised.value.sqlstate == "MK006"
    assert inbox.execute("select from work").rowcount == 0
    assert deliver(inbox, message_id) == RUN


def test_redacting_forgets_a_result_and_still_replays_its_outcome(inbox):
    message_id = uuid4()
    deliver(inbox, message_id)
    inbox.execute("select earmark_inbox.redact('s')")
    assert deliver(inbox, message_id) == ("replay", "succeeded", {})
