"""A call that meets an upgrade runs wholly on the old release, or wholly on the new one."""

import json
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import psycopg
import pytest

import releases
from earmark import Earmark, migrate
from earmark.schema import installer, sources
from earmark.tools.cluster import SUPERUSER
from waiting import wait_until

# Holds the upgrade, with all its locks, for as long as the test holds the advisory lock. It rewrites
# the orders, which hides them from an older snapshot.
PAUSE = """
set local lock_timeout = 0;
select pg_advisory_xact_lock(7);
alter table earmark_private.orders add column token uuid default gen_random_uuid();
"""
SCENE = """
select earmark.create_channel('broker', 'venue');
select earmark.open_account(name, 1000, 'broker') from unnest('{ann, bob}'::text[]) as name;
select earmark.place_order(name, 'o1', 'ACME', 'buy', 10, 10) from unnest('{ann, bob}'::text[]) as name;
"""
FILL = "select earmark.report_fill('{0}', 'o1', '{1}', 1, 10, now())"
BATCHED = {"call": "deposit", "account_id": "{0}", "transfer_id": "b{1}", "amount": 1}
BATCH = f"select outcome from earmark.batch('[{{{json.dumps(BATCHED)}}}]')"
CALLS = {
    FILL: "applied",
    BATCH: "ok",
    "select state from earmark.place_order('{0}', '{1}', 'ACME', 'buy', 1, 10)": "accepted",
    "select (earmark.deposit('{0}', '{1}', 1)).account_id = '{0}'": True,
    "select count(*) from earmark.check_invariants()": 0,
    "select count(*) from earmark.claim_messages('broker', key => 'nobody')": 0,
    "select failed from earmark.sweep()": 0,
    "select count(*) from earmark.orders where account_id = '{0}' and order_id = 'o1'": 1,
}


@pytest.fixture
def next_release(tmp_path):
    """Today's SQL, but that no private function has the name by which the last release calls it."""
    sql = shutil.copytree(sources.ROOT, tmp_path / "sql")
    (sql / "migrations/9000_pause.sql").write_text(PAUSE)
    releases.grow_place_order(sql)
    for path in sql.glob("functions/**/*.sql"):
        text = path.read_text()
        for name in ("context", "lock_account", "checked_calls", "lock_for_batch", "load_channel"):
            text = text.replace(f"earmark_private.{name}(", f"earmark_private.{name}_next(")
            text = text.replace(f"earmark_private.{name},", f"earmark_private.{name}_next,")
        path.write_text(text)
    return sql


class Stage:
    """The last release with two orders, connections to it, and threads for the calls that wait."""

    def __init__(self, dsn, pool, stack):
        self.dsn, self.pool, self._stack = dsn, pool, stack
        self.conn = self.connect()
        self.conn.execute(SCENE)

    def connect(self, role=None):
        user = {"user": SUPERUSER, "options": f"-c role={role}"} if role else {}
        return self._stack.enter_context(psycopg.connect(self.dsn, autocommit=True, **user))

    def is_waiting(self, conn):
        waits = "select from pg_locks where pid = %s and not granted"
        return self.conn.execute(waits, [conn.info.backend_pid]).rowcount > 0

    def start(self, conn, query):
        """Returns once the query waits for a lock."""
        running = self.pool.submit(lambda: conn.execute(query, prepare=False).fetchone()[0])
        wait_until(lambda: running.done() or self.is_waiting(conn))
        assert not running.done(), running.result()
        return running

    def pause(self, upgrade):
        """Returns once the upgrade holds its locks."""
        self.conn.execute("select pg_advisory_lock(7)")
        running = self.pool.submit(upgrade)
        paused = "select from pg_locks where locktype = 'advisory' and objid = 7 and not granted"
        wait_until(lambda: running.done() or self.conn.execute(paused).rowcount)
        assert not running.done(), running.result()
        return running

    def resume(self):
        self.conn.execute("select pg_advisory_unlock(7)")


@pytest.fixture
def stage(old_dsn):
    with ThreadPoolExecutor(32) as pool, ExitStack() as stack:
        yield Stage(old_dsn, pool, stack)


@pytest.mark.parametrize("tool", ["migrate", pytest.param("psql", marks=pytest.mark.slow)])
def test_calls_that_come_during_an_upgrade_wait_and_then_run_on_the_new_release(
    cluster, stage, next_release, tool
):
    def upgrade():
        if tool == "migrate":
            return migrate(stage.connect(), root=next_release)
        script = installer.psql_script(root=next_release)
        return subprocess.run([cluster.bin / "psql", "-X", stage.dsn], input=script, text=True, check=True)

    (ref,) = stage.conn.execute("select ref from earmark.order_refs limit 1").fetchone()
    calls = CALLS | {f"select order_id from earmark.find_order('broker', '{ref}')": "o1"}
    # A new connection waits while it compiles or parses, and one with cached plans while it runs them.
    warm = {call: stage.connect("earmark_operator") for call in calls}
    for call, conn in warm.items():
        conn.execute(call.format("ann", "warm-up"))
    upgrading = stage.pause(upgrade)
    waiting = [(call, stage.start(conn, call.format("ann", "warm"))) for call, conn in warm.items()]
    for call in calls:
        waiting.append((call, stage.start(stage.connect("earmark_operator"), call.format("bob", "new"))))
    stage.resume()

    upgrading.result()
    assert [(call, running.result()) for call, running in waiting] == 2 * list(calls.items())
    earmark = Earmark(stage.conn)
    assert [earmark.order(name, "o1").filled_quantity for name in ("ann", "bob")] == [2, 1]
    assert earmark.check_invariants() == []
    left = "select from pg_proc where proname ~ '_with_.*_arguments' or prosrc ~ 'earmark_gate'"
    assert stage.conn.execute(left).rowcount == 0


def test_a_call_that_waits_for_its_account_ends_before_the_upgrade_begins(stage, next_release):
    holder, upgrader = stage.connect(), stage.connect()
    with holder.transaction():
        holder.execute("select earmark.lock_accounts('{ann}')")
        filling = stage.start(stage.connect(), FILL.format("ann", "f"))
        batching = stage.start(stage.connect(), BATCH.format("ann", "f"))
        upgrading = stage.pool.submit(migrate, upgrader, root=next_release, lock_timeout=timedelta(minutes=2))
        wait_until(lambda: upgrading.done() or stage.is_waiting(upgrader))
    assert (filling.result(), batching.result()) == ("applied", "ok")
    assert "9000_pause.sql" in upgrading.result()


def test_the_sweeps_loop_goes_on_across_an_upgrade(stage, next_release):
    sweeper = stage.connect()
    loop = "call earmark_private.keep_sweeping('1 second', now() + interval '10 minutes')"
    sweeping = stage.pool.submit(sweeper.execute, loop)
    try:
        upgrading = stage.pause(lambda: migrate(stage.connect(), root=next_release))
        wait_until(lambda: stage.is_waiting(sweeper))
        stage.resume()
        upgrading.result()
        earmark = Earmark(stage.conn)
        earmark.place_order(
            "ann", "o2", "ACME", "buy", 1, 10, expires_at=earmark.clock() + timedelta(seconds=1)
        )
        wait_until(lambda: sweeping.done() or earmark.order("ann", "o2").state == "cancelled")
    finally:
        sweeper.cancel()
    with pytest.raises(psycopg.errors.QueryCanceled):
        sweeping.result()


@pytest.mark.slow
def test_a_call_that_got_in_ahead_of_the_gate_finishes_on_the_old_release(stage, next_release):
    # The batch waits for this lock inside its function, and before it has touched a table.
    turn = "select pg_advisory_{}(hashtext('earmark'), hashtext('open_account'))"
    stage.conn.execute(turn.format("lock"))
    batcher = stage.connect()
    opening = """select outcome from earmark.batch('[{"call": "open_account", "account_id": "cy"}]')"""
    batching = stage.start(batcher, opening)
    upgrading = stage.pause(lambda: migrate(stage.connect(), root=next_release))
    stage.conn.execute(turn.format("unlock"))
    at_a_table = "select from pg_locks where pid = %s and not granted and locktype = 'relation'"
    wait_until(lambda: stage.conn.execute(at_a_table, [batcher.info.backend_pid]).rowcount)
    stage.resume()
    assert batching.result() == "ok"
    assert "9000_pause.sql" in upgrading.result()


@pytest.mark.slow
def test_so_does_one_that_goes_on_to_call_a_function_behind_the_gate(stage, next_release):
    stage.conn.execute("""
        create or replace function earmark.pause_channel(channel text) returns setof earmark.channels
        language plpgsql as $$
        begin
            perform pg_advisory_xact_lock(8);
            perform from pg_class limit 1;  -- Taking a new lock makes the session notice the gate.
            perform earmark.lock_accounts('{ann}');
            perform earmark_private.lock_account('ann');
        end $$;
        select pg_advisory_lock(8)
    """)
    caller = stage.connect()
    calling = stage.start(caller, "select count(*) from earmark.pause_channel('broker')")
    upgrading = stage.pause(lambda: migrate(stage.connect(), root=next_release))
    stage.conn.execute("select pg_advisory_unlock(8)")
    at_the_gate = "select from pg_locks where not granted and relation::regclass::text ~ 'migrations'"
    wait_until(lambda: stage.conn.execute(at_the_gate).rowcount)
    stage.resume()
    assert calling.result() == 0
    assert "9000_pause.sql" in upgrading.result()


@pytest.mark.slow
def test_a_transaction_that_was_idle_all_through_an_upgrade_calls_the_new_release(stage, next_release):
    idle = stage.connect()
    idle.execute(FILL.format("ann", "before"))
    with idle.transaction():
        migrate(stage.connect(), root=next_release)
        assert idle.execute(FILL.format("ann", "after")).fetchone() == ("applied",)


@pytest.mark.slow
def test_a_call_whose_snapshot_is_older_than_the_upgrade_is_told_to_run_again(stage, next_release):
    caller = stage.connect()
    caller.execute("set default_transaction_isolation = 'repeatable read'")
    upgrading = stage.pause(lambda: migrate(stage.connect(), root=next_release))
    filling = stage.start(caller, FILL.format("ann", "f"))
    stage.resume()
    upgrading.result()
    with pytest.raises(psycopg.errors.SerializationFailure):
        filling.result()
    assert caller.execute(FILL.format("ann", "f")).fetchone() == ("applied",)


@pytest.mark.parametrize("gated", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_tools_transaction_commits_over_a_waiting_call_only_behind_the_gate(cli, stage, gated):
    tool = stage.connect()
    if gated:
        with tool.transaction():
            tool.execute(cli("sql", "--gate").stdout)
    tool.execute("begin")
    tool.execute(installer.script())
    filling = stage.start(stage.connect(), FILL.format("ann", "f"))
    if gated:
        tool.commit()
    else:
        with pytest.raises(psycopg.errors.ObjectInUse, match="calls of the old release wait"):
            tool.commit()
    assert filling.result() == "applied"
    assert (stage.conn.execute("select earmark.version()").fetchone() == (sources.version(),)) == gated


def test_a_gate_that_is_left_up_admits_whom_the_functions_did_and_can_be_uninstalled(stage):
    stage.conn.execute("alter default privileges grant execute on functions to earmark_feed")
    for _ in range(2):
        with stage.conn.transaction():
            stage.conn.execute(installer.gate_script())
    assert stage.connect("earmark_venue").execute(FILL.format("ann", "f")).fetchone() == ("applied",)
    assert stage.connect("earmark_cashier").execute(BATCH.format("ann", "f")).fetchone() == ("ok",)
    feed = stage.connect("earmark_feed")
    assert feed.execute(BATCH.format("ann", "g")).fetchone() == ("error",)
    for call in (FILL, FILL.replace("earmark.", "earmark_gate.")):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            feed.execute(call.format("ann", "g"))
    installer.uninstall(stage.conn)
    assert stage.conn.execute("select from pg_namespace where nspname like 'earmark%'").rowcount == 0


@pytest.mark.slow
def test_long_transactions_that_always_overlap_do_not_keep_an_upgrade_out(stage, next_release):
    def trade(conn, account, delay):
        time.sleep(delay)
        while not upgraded.is_set():
            with conn.transaction():
                conn.execute("select earmark.lock_accounts(array[%s])", [account])
                time.sleep(1.5)

    upgraded = threading.Event()
    traders = [stage.pool.submit(trade, stage.connect(), *each) for each in [("ann", 0), ("bob", 0.75)]]
    try:
        assert "9000_pause.sql" in migrate(stage.conn, root=next_release, lock_timeout=timedelta(minutes=1))
    finally:
        upgraded.set()
    assert [trader.result() for trader in traders] == [None, None]
