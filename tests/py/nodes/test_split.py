"""A split loses nothing and doubles nothing, wherever it is killed."""

import json
import os
import signal
import threading
from collections import Counter
from contextlib import ExitStack, suppress

import psycopg
import pytest

from earmark import WrongState
from earmark.schema import cluster as clusters
from earmark.schema.cluster.split import split
from nodes.rigs import Rig, make_rig, rows

OWNERS = 16
EACH = f"from generate_series(1, {OWNERS}) as n, concat('k', n) as k"
STEPS = [
    {"name": "pay", "channel": "bank"},
    {"name": "rest", "sleep": "1 hour"},
    {"name": "ok", "signal": True},
]
# What 0.1.0 can do: live orders, a release that waits, held fills, sagas in mid-step, and events.
OLD_WORK = f"""
select earmark.configure('allow_set_clock', 'on');
select earmark.set_clock('2030-01-07 15:00Z');
select earmark.create_channel('broker', 'venue'), earmark.create_channel('bank', 'participant');
select earmark.create_channel('news', 'subscriber', '{{order.*, saga.*, incident.*, alert.*, shop.*}}');
select earmark.set_price('XYZ', 10);
select earmark.open_account(k, 1000, 'broker'), earmark.open_account('paper ' || k, 1000) {EACH};
select earmark.place_order(k, o, 'XYZ', 'buy', 10, 10) {EACH}, unnest('{{live, gone, over}}'::text[]) as o;
select earmark.place_order('paper ' || k, 'resting', 'XYZ', 'buy', 10, 9) {EACH};
select earmark.report_fill(k, 'live', 'f', 4, 10, earmark.clock()) {EACH};
select earmark.report_cancelled(k, 'gone', earmark.clock()) {EACH};
select earmark.report_fill(k, 'over', 'f', 11, 10, earmark.clock()) {EACH};
select earmark.define_saga('short', '[{{"name": "pay", "channel": "bank"}}]');
select earmark.start_saga('short', k) {EACH};
select earmark.publish_event('shop.sold', 'cart ' || k, 'e') {EACH};
"""
NEW_WORK = f"""
select earmark.define_saga('long', '{json.dumps(STEPS)}');
select earmark.start_saga('long', k) {EACH};
select earmark.reply(message_id, 'succeeded') from earmark.saga_steps where name = 'long' and step = 'pay';
select earmark.claim_messages('bank');
select earmark.signal_saga('long', k, 'ok', 's') {EACH};
select earmark.place_order(k, 'stop', 'XYZ', 'sell', 2, stop_price => 8.5) {EACH};
select earmark.set_limit('open_orders', 50), earmark.set_limit('order_value', 900, k) {EACH};
select earmark.halt(k, 'why', k, symbol => 'ABC') {EACH};
select earmark.record_dividend('d', 'XYZ', '2030-01-07 15:30Z', 1);
select earmark.report_balances('broker', 's', earmark.clock(), 1, '{{}}', k) {EACH};
select earmark.refresh_rankings('broker');
select earmark.report_unreadable('broker', 'r', '{{}}', 'garbled');
"""
LATER = f"""
select earmark.set_clock('2030-01-07 17:00Z');
select earmark.set_price('XYZ', 8);
select earmark.sweep() from generate_series(1, 5);
select earmark.reply(message_id, 'succeeded') from earmark.claim_messages('bank', 1000);
select earmark.report_fill(k, 'live', 'f', 4, 10, '2030-01-07 15:00Z') {EACH};
select earmark.resolve_incident(incident_id, 'book', 'why') from earmark.incidents where kind = 'overfill';
select earmark.publish_event('shop.sold', 'cart ' || k, 'e') {EACH};
"""
OUTCOME = [
    "select * from earmark.accounts",
    "select * from earmark.positions",
    "select account_id, order_id, state, filled_quantity, reserved, triggered_at from earmark.orders",
    "select name, business_id, state from earmark.sagas",
    "select kind, account_id, resolution from earmark.incidents",
    "select channel, kind, account_id from earmark.messages where not kind ^@ 'alert.'",
    "select * from earmark.check_invariants()",
]


def play(dsn, script):
    with psycopg.connect(dsn, autocommit=True) as conn:
        for statement in script.strip().splitlines():
            conn.execute(statement)


def everything(dsn):
    """Every row of every view, but for the ages and checks that each node has of its own."""
    with psycopg.connect(dsn, autocommit=True) as conn:
        names = "select viewname from pg_views where schemaname = 'earmark' and viewname !~ 'health|metrics'"
        return {
            name: Counter(conn.execute(f"select (to_jsonb(v) - 'changed_by')::text from earmark.{name} as v"))
            for (name,) in conn.execute(names).fetchall()
        }


def outcome(dsn):
    with psycopg.connect(dsn, autocommit=True) as conn:
        return [Counter(conn.execute(query)) for query in OUTCOME]


def assert_each_owner_has_its_events(rig):
    strays = """
        select m.kind, m.key from earmark.messages as m
        where m.kind ^@ 'order.' and m.key not in (select account_id from earmark.accounts)
            or m.kind ^@ 'saga.' and m.key not in (select saga_id from earmark.sagas)
            or m.kind ^@ 'alert.' and m.key not in (select 'incident ' || incident_id from earmark.incidents)
            or m.kind ^@ 'shop.' and earmark.node_of(m.key) <> %s
    """
    for number, (dsn,) in enumerate(rows(rig.dsn, "select dsn from earmark.nodes()")):
        assert rows(f"{dsn} user=app_owner", strays, number) == []
        assert rows(f"{dsn} user=app_owner", "select count(*) > 0 from earmark.accounts") == [(True,)]


def test_pending_work_ends_after_a_split_as_it_would_have_without(make_nodes, dsn, template):
    rig = make_nodes(1)
    for each in dsn, rig.dsn:
        play(each, OLD_WORK)
        play(each, NEW_WORK)
    before = everything(rig.dsn)
    split(rig.admin_dsn, [rig.new_database(template)])
    assert everything(rig.dsn) == before
    assert_each_owner_has_its_events(rig)
    for each in dsn, rig.dsn:
        play(each, LATER)
    assert outcome(rig.dsn) == outcome(dsn)
    assert rows(rig.dsn, "select state, count(*) from earmark.sagas group by 1") == [
        ("completed", 2 * OWNERS)
    ]
    assert rows(rig.dsn, "select count(*) = count(distinct incident_id) from earmark.incidents") == [(True,)]


def killed_at(step, rig, new):
    """Split in a process that is killed at its `step`th line of progress. False if it ends before that."""
    if (child := os.fork()) == 0:
        steps = iter(range(step))
        try:
            split(
                rig.admin_dsn,
                new,
                lambda _: next(steps, None) is None and os.kill(os.getpid(), signal.SIGKILL),
            )
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_split_that_is_killed_at_each_step_goes_on_and_writers_lose_nothing(make_nodes, template):
    rig = make_nodes(2)
    play(rig.dsn, OLD_WORK)
    play(rig.dsn, NEW_WORK)
    new = [rig.new_database(template) for _ in range(2)]
    before = everything(rig.dsn)
    # A run that goes on from the deletions has fewer steps before it, so the steps of that stage come twice.
    for step in (0, 1, 2, 3, 4, 0, 1, 2, 3, 4):
        assert killed_at(step, rig, new)
        if step:
            for dsn in rig.dsn, rig.node_dsns[0]:
                with pytest.raises(psycopg.errors.ConnectionFailure, match="being split"):
                    rows(dsn, "select earmark.set_price('XYZ', 1)")
        with suppress(psycopg.errors.ConnectionFailure):
            assert rows(rig.dsn, "select count(*) from earmark.accounts") == [(2 * OWNERS,)]
        if (
            rows(rig.admin_dsn, "select split_stage from earmark_router.cluster") == [("pruning",)]
            and step == 1
        ):
            with pytest.raises(WrongState, match="not the nodes"):
                split(rig.admin_dsn, new[::-1])
    for _ in range(2):
        split(rig.admin_dsn, new)
    assert len(rows(rig.dsn, "select earmark.nodes()")) == 4
    assert everything(rig.dsn) == before
    assert_each_owner_has_its_events(rig)
    play(rig.dsn, LATER)


@pytest.mark.slow
def test_a_database_of_the_last_release_grows_into_a_cluster_under_load(cluster, old_dsn, cli):
    if not cluster.has_extension("plproxy"):
        pytest.skip(f"the server in {cluster.bin} has no plproxy")
    play(old_dsn, OLD_WORK)
    with ExitStack() as stack:
        rig = Rig(stack, cluster)
        rig.dsn, new = rig.new_database(), rig.new_database()
        with pytest.raises(WrongState, match="node 0 has data"):
            clusters.create(rig.admin_dsn, [old_dsn, new])
        clusters.create(rig.admin_dsn, [old_dsn])
        stop, made, faults = threading.Event(), [], []

        def deposit():
            with psycopg.connect(rig.dsn, autocommit=True) as conn:
                while not stop.wait(0.01):
                    try:
                        conn.execute(
                            "select earmark.deposit(%s, %s, 1)",
                            [f"k{len(made) % OWNERS + 1}", str(len(made))],
                        )
                        made.append(1)
                    except psycopg.Error as error:
                        faults.append(error.sqlstate)
                conn.execute(
                    "select earmark.deposit(%s, %s, 1)", [f"k{len(made) % OWNERS + 1}", str(len(made))]
                )

        writer = threading.Thread(target=deposit)
        writer.start()
        done = cli("cluster", "split", "--dsn", rig.admin_dsn, "--node", new)
        stop.set()
        writer.join()
        assert done.returncode == 0, done.stderr
        assert "Copied" in done.stdout
        assert set(faults) == {"08006"}
        assert rows(rig.dsn, "select sum(funded) from earmark.accounts") == [(2000 * OWNERS + len(made) + 1,)]
        assert_each_owner_has_its_events(rig)


@pytest.mark.slow
def test_a_split_that_is_refused_leaves_the_cluster_as_it_was(cluster, template, dsn):
    with ExitStack() as stack:
        rig = make_rig(stack, cluster, template, 1)
        for each in rig.dsn, dsn:
            rows(each, "select earmark.open_account('ann', 5)")
        with pytest.raises(WrongState, match="new node 1 is in use"):
            split(rig.admin_dsn, [dsn])
        assert rows(dsn, "select funded from earmark.accounts") == [(5,)]
        rows(rig.node_dsns[0], "update earmark_private.accounts set funded = 6")
        with pytest.raises(WrongState, match="the books of node 0 do not hold"):
            split(rig.admin_dsn, [rig.new_database(template)])
        rows(rig.dsn, "select earmark.open_account('bob', 5)")


@pytest.mark.slow
def test_a_database_that_is_given_by_mistake_is_not_upgraded(make_nodes, old_dsn):
    before = rows(old_dsn, "select earmark.schema_version()")
    with pytest.raises(WrongState, match="different releases"):
        split(make_nodes(1).admin_dsn, [old_dsn])
    assert rows(old_dsn, "select earmark.schema_version()") == before


@pytest.mark.slow
def test_an_event_that_was_published_on_a_node_is_a_repeat_on_both_halves(make_nodes, template):
    rig = make_nodes(1)
    rows(rig.dsn, "select earmark.create_channel('news', 'subscriber', '{shop.*}')")
    publish = f"select distinct earmark.publish_event('shop.sold', k, 'e') {EACH}"
    assert rows(rig.node_dsns[0], publish) == [("applied",)]
    new = rig.new_database(template)
    split(rig.admin_dsn, [new])
    assert [rows(dsn, publish) for dsn in (rig.node_dsns[0], new)] == [[("duplicate",)]] * 2
    assert rows(rig.dsn, "select count(*) from earmark.messages") == [(OWNERS,)]


@pytest.mark.slow
def test_a_split_waits_for_the_events_that_it_could_put_out_of_order(make_nodes, template):
    rig = make_nodes(1)
    play(
        rig.dsn,
        f"""
        select earmark.create_channel('news', 'subscriber', '{{shop.*,saga.*}}')
        select earmark.create_channel('bank', 'participant')
        select earmark.define_saga('short', '[{{"name": "pay", "channel": "bank"}}]')
        select earmark.start_saga('short', k) {EACH}
        select earmark.publish_event('shop.sold', saga_id, 'e') from earmark.sagas
        """,
    )
    new = rig.new_database(template)
    with pytest.raises(WrongState, match="a later one could overtake it"):
        split(rig.admin_dsn, [new])
    for _ in ("saga.running", "shop.sold"):
        rows(rig.dsn, "select earmark.ack_message(message_id) from earmark.claim_messages('news')")
    # Earmark's own events are no obstacle.
    rows(rig.dsn, "select earmark.reply(message_id, 'succeeded') from earmark.claim_messages('bank')")
    split(rig.admin_dsn, [new])
    assert rows(rig.dsn, "select kind, count(*) from earmark.messages group by 1") == [
        ("saga.completed", OWNERS)
    ]


@pytest.mark.slow
def test_incidents_that_paged_as_one_page_on_both_nodes(make_nodes, template):
    rig = make_nodes(1)
    play(rig.dsn, OLD_WORK)
    rows(rig.dsn, "select earmark.claim_messages('bank')")
    rows(rig.dsn, "select earmark.set_clock('2030-01-08 15:00Z'), earmark.sweep()")
    paging = """
        select count(*) from earmark.incidents as i, earmark.messages as m
        where i.kind = 'unanswered' and i.saga is not null and m.key = 'incident ' || i.incident_id
    """
    assert rows(rig.node_dsns[0], paging) == [(1,)]
    new = rig.new_database(template)
    split(rig.admin_dsn, [new])
    assert [rows(dsn, paging) for dsn in (rig.node_dsns[0], new)] == [[(1,)], [(1,)]]
