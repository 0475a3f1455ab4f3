"""Calls that concern several nodes, with all of them up and with one down."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from earmark import Earmark, WrongState
from earmark.schema import cluster as clusters
from earmark.schema import installer
from earmark.schema.cluster.split import split
from nodes.rigs import make_rig, rows


@pytest.fixture(scope="module")
def rig(cluster, template):
    """Two nodes, with an account on each. Each test uses ids of its own."""
    with ExitStack() as stack:
        made = make_rig(stack, cluster, template, 2)
        made.accounts = [made.key_on(0), made.key_on(1)]
        rows(made.dsn, "select earmark.create_channel('broker', 'venue')")
        rows(
            made.dsn,
            "select earmark.open_account(a, 1000, 'broker') from unnest(%s::text[]) as a",
            made.accounts,
        )
        yield made


@pytest.fixture
def router(rig):
    with psycopg.connect(rig.dsn, autocommit=True) as conn:
        yield conn


@contextmanager
def down(rig, node):
    rig.set_reachable(node, False)
    try:
        yield
    finally:
        rig.set_reachable(node, True)


@contextmanager
def refused(sqlstate, match=None):
    with pytest.raises(psycopg.Error, match=match) as refusal:
        yield
    assert refusal.value.sqlstate == sqlstate


def verdict(rig, check):
    return rows(rig.dsn, "select verdict, advice from earmark.health where check_name = %s", check)[0]


def start_sagas(rig, name, each):
    earmark = Earmark(rig.stack.enter_context(psycopg.connect(rig.dsn, autocommit=True)))
    earmark.create_channel(name, "participant")
    earmark.define_saga(name, [{"name": "only", "channel": name}])
    for number in range(2 * each):
        earmark.start_saga(name, rig.key_on(number % 2, f"{name}{number}-"))


def deposits(rig, transfer_id):
    calls = [
        {"call": "deposit", "account_id": a, "transfer_id": transfer_id, "amount": 1} for a in rig.accounts
    ]
    return json.dumps(calls)


def test_max_count_holds_across_nodes_and_replies_come_back_in_order(rig, router):
    start_sagas(rig, "counted", 3)
    claim = "select message_id::text from earmark.claim_messages('counted', 4, '1 hour')"
    first, second = (router.execute(claim).fetchall() for _ in range(2))
    assert (len(first), len(second)) == (4, 2)
    ids = sorted(message_id for (message_id,) in first + second)
    for answered in ids[1], ids[4]:
        assert router.execute("select earmark.reply(%s, 'succeeded')", [answered]).fetchone() == ("applied",)
    replies = [{"message_id": each, "outcome": "succeeded"} for each in [*ids, ids[0].upper()]]
    outcomes = [
        outcome[0] for (outcome,) in router.execute("select earmark.reply_all(%s)", [json.dumps(replies)])
    ]
    assert "".join(outcomes) == "adaadad"


def test_a_sweep_shares_max_count_among_the_nodes(rig, router):
    router.execute("""select earmark.define_saga('nap', '[{"name": "nap", "sleep": "1 millisecond"}]')""")
    for number in range(6):
        router.execute("select earmark.start_saga('nap', %s)", [rig.key_on(number % 2, f"nap{number}-")])
    router.execute("select pg_sleep(0.01)")
    finished = "select count(*) from earmark.sagas where name = 'nap' and state = 'completed'"
    assert router.execute("select done from earmark.sweep(4)").fetchone() == (4,)
    assert router.execute(finished).fetchone() == (4,)


def test_incidents_have_ids_of_their_own_and_are_resolved_where_they_are(rig, router):
    for account in rig.accounts * 2:
        router.execute("select earmark.report_fill(%s, gen_random_uuid()::text, 'f', 1, 1, now())", [account])
    ids = [each for (each,) in router.execute("select incident_id from earmark.incidents order by 1 desc")]
    assert len(set(ids)) == 4
    with refused("MK002"):
        router.execute("select earmark.resolve_incidents(%s, 'dismiss', 'why')", [[*ids, 10**9]])
    assert router.execute("select count(resolved_at) from earmark.incidents").fetchone() == (0,)
    router.execute("select earmark.resolve_incident(%s, 'dismiss', 'why')", [ids[0]])
    resolve = "select incident_id, resolution from earmark.resolve_incidents(%s, 'dismiss', 'why')"
    assert router.execute(resolve, [ids]).fetchall() == [(each, "dismiss") for each in ids]


@pytest.mark.parametrize("lost", [0, 1])
def test_a_node_that_is_down_is_an_error_for_its_own_accounts_only(rig, router, lost):
    mine, other = rig.accounts[lost], rig.accounts[1 - lost]
    router.execute("select earmark.batch(%s)", [deposits(rig, f"warm{lost}")])
    with down(rig, lost):
        for _ in "a connection that breaks", "one that cannot be made":
            with refused("08006", f"node {lost} cannot be reached"):
                router.execute("select earmark.deposit(%s, 'single', 1)", [mine])
        router.execute("select earmark.deposit(%s, 'single', 1), earmark.clock()", [other])
        assert router.execute(
            "select count(*) from earmark.accounts where account_id = %s", [other]
        ).fetchone() == (1,)
        assert router.execute("select count(*) > 0 from earmark.settings").fetchone() == (True,)
        tried = router.execute(
            "select outcome, detail from earmark.try_batch(%s)", [deposits(rig, f"try{lost}")]
        )
        assert tried.fetchall()[:: 1 - 2 * lost] == [
            ("error", f"08006: node {lost} cannot be reached"),
            ("ok", None),
        ]
        with refused("08006"):
            router.execute("select earmark.batch(%s)", [deposits(rig, f"batch{lost}")])
        for miss in "find_order('broker', 'none')", "ack_message(gen_random_uuid())":
            with refused("08006"):
                router.execute(f"select earmark.{miss}")
        assert verdict(rig, "node_unreachable")[0] == "critical"
    booked = "select distinct account_id from earmark.ledger where transfer_id = %s order by 1"
    assert router.execute(booked, [f"batch{lost}"]).fetchall() == [(other,)]
    router.execute("select earmark.deposit(%s, 'single', 1)", [mine])


@pytest.mark.parametrize(
    ("lost", "call", "subject"),
    [
        (0, "halt('stop', 'why', symbol => 'STOP')", "halts"),
        (0, "pause_channel('paper')", "channels"),
        (1, "refresh_rankings('paper')", "rankings"),
        (0, "refresh_rankings('paper', '1 hour')", "rankings"),
        (1, "record_split('split', 'XYZ', '2031-01-01 00:00Z', 2, 1)", "corporate_actions"),
        (1, """define_saga('late', '[{"name": "nap", "sleep": "1 day"}]')""", "saga_definitions"),
    ],
)
def test_a_broadcast_that_is_cut_short_raises_and_shows_until_it_is_repeated(rig, lost, call, subject):
    with down(rig, lost), refused("08006"):
        rows(rig.dsn, f"select earmark.{call}")
    assert verdict(rig, "nodes_differ")[1].startswith(f"The nodes differ in {subject}.")
    rows(rig.dsn, f"select earmark.{call}")
    assert verdict(rig, "nodes_differ") == ("ok", None)


@pytest.mark.parametrize(
    ("call", "undo", "subject"),
    [
        ("record_split('odd', 'ODD', '2031-01-01 00:00Z', {}, 1)", "void_action", "corporate_actions"),
        ("halt('odd', 'why', symbol => 'ODD{}')", "lift_halt", "halts"),
    ],
)
def test_a_broadcast_that_is_repeated_with_other_content_still_shows(rig, call, undo, subject):
    with down(rig, 0), refused("08006"):
        rows(rig.dsn, f"select earmark.{call.format(2)}")
    with refused("MK003"):
        rows(rig.dsn, f"select earmark.{call.format(3)}")
    shown = verdict(rig, "nodes_differ")
    rows(rig.dsn, f"select earmark.{undo}('odd', 'why')")
    assert shown[0] == "critical"
    assert subject in shown[1]
    assert verdict(rig, "nodes_differ") == ("ok", None)


@pytest.mark.parametrize("lost", [0, 1])
def test_a_halt_that_was_cut_short_and_lifted_is_renewed_on_no_node(rig, lost):
    halt = f"select lifted_at is not null from earmark.halt('brief {lost}', 'why', symbol => 'BRIEF')"
    with down(rig, lost), refused("08006"):
        rows(rig.dsn, halt)
    rows(rig.dsn, f"select earmark.lift_halt('brief {lost}', 'why')")
    assert rows(rig.dsn, halt) == [(True,)]
    assert verdict(rig, "nodes_differ") == ("ok", None)


def test_a_halt_that_is_lifted_on_some_nodes_does_not_pass_for_one_that_stands(rig):
    halt, lift = "select earmark.halt('half', 'why')", "select earmark.lift_halt('half', 'why')"
    rows(rig.dsn, halt)
    with down(rig, 1), refused("08006"):
        rows(rig.dsn, lift)
    try:
        with refused("MK007", "has not reached node 1"):
            rows(rig.dsn, halt)
    finally:
        rows(rig.dsn, lift)


@pytest.mark.parametrize("lost", [0, 1])
def test_an_action_that_was_cut_short_can_be_voided_and_then_counts_on_no_node(rig, lost):
    record = f"select voided_at is not null from earmark.record_split('slip {lost}', 'S', '2031-01-01', 2, 1)"
    with down(rig, lost), refused("08006"):
        rows(rig.dsn, record)
    rows(rig.dsn, f"select earmark.void_action('slip {lost}', 'why')")
    assert rows(rig.dsn, record) == [(True,)]
    assert verdict(rig, "nodes_differ") == ("ok", None)


def test_an_action_that_is_voided_on_some_nodes_does_not_pass_for_a_void_one(rig):
    record = "select earmark.record_dividend('half', 'HALF', '2031-01-01 00:00Z', 1)"
    void = "select earmark.void_action('half', 'why')"
    rows(rig.dsn, record)
    with down(rig, 1), refused("08006"):
        rows(rig.dsn, void)
    try:
        with refused("MK007", "has not reached node 1"):
            rows(rig.dsn, record)
    finally:
        rows(rig.dsn, void)


def test_broadcasts_about_one_instrument_take_turns_and_prices_do_not(rig, router):
    with router.transaction(), psycopg.connect(rig.dsn, autocommit=True) as other:
        router.execute("select earmark.set_instrument('TURN', tick_size => 1)")
        other.execute("set lock_timeout = '100ms'")
        with refused("55P03"):
            other.execute("select earmark.set_instrument('TURN', tick_size => 2)")
        other.execute("select earmark.set_price('TURN', 1)")


@pytest.mark.parametrize(
    "give",
    [
        "select earmark.set_price(%s, %s, %s)",
        "select earmark.batch(jsonb_build_array(jsonb_build_object("
        "'call', 'set_price', 'symbol', %s::text, 'price', %s, 'as_of', %s)))",
    ],
    ids=["singly", "in batches"],
)
def test_two_feeds_that_give_a_symbol_one_as_of_leave_the_same_price_on_every_node(rig, router, give):
    [(as_of,)] = router.execute("select now()")
    with psycopg.connect(rig.dsn, autocommit=True) as other, ThreadPoolExecutor(1) as pool:
        for number in range(200):
            given = pool.submit(other.execute, give, [f"tie{number}", 1, as_of])
            router.execute(give, [f"TIE{number}", 2, as_of])
            given.result()
    query = "select symbol, price from earmark.prices where symbol ^@ 'TIE' order by 1"
    assert rows(rig.node_dsns[0], query) == rows(rig.node_dsns[1], query)


def test_a_price_keeps_no_turn_and_outdates_what_its_transaction_has_read(router):
    with router.transaction():
        router.execute("set transaction isolation level repeatable read")
        router.execute("select * from earmark.accounts")
        assert router.execute("select price from earmark.set_price('KEPT', 3)").fetchall() == [(3,)]
        held = "select 1 from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()"
        assert router.execute(held).fetchall() == []
        with refused("MK007"), router.transaction():
            router.execute("select * from earmark.accounts")


def test_a_claim_for_an_account_whose_node_is_down_does_not_say_that_nothing_waits(rig):
    claim = "select earmark.claim_messages('broker', key => %s)"
    with down(rig, 1):
        assert rows(rig.dsn, claim, rig.accounts[0]) == []
        with refused("08006"):
            rows(rig.dsn, claim, rig.accounts[1])


def test_a_claim_for_a_saga_whose_node_is_down_does_not_say_that_nothing_waits(rig):
    start_sagas(rig, "keyed", 20)
    [(saga_id,)] = rows(
        rig.node_dsns[1],
        "select min(saga_id) from earmark.sagas where name = 'keyed' and earmark.node_of(saga_id) = 0",
    )
    claim = "select key from earmark.claim_messages('keyed', key => %s)"
    with down(rig, 1), refused("08006"):
        rows(rig.dsn, claim, saga_id)
    assert rows(rig.dsn, claim, saga_id) == [(saga_id,)]


def test_a_node_that_missed_a_version_gets_it_under_the_same_number(rig):
    define = "select earmark.define_saga('numbered', %s)"
    with down(rig, 1), refused("08006"):
        rows(rig.dsn, define, '[{"name": "first", "sleep": "1 day"}]')
    assert rows(rig.dsn, define, '[{"name": "second", "sleep": "1 day"}]') == [(2,)]
    names = "select version, steps -> 0 ->> 'name' from earmark.saga_definitions where name = 'numbered'"
    assert sorted(rows(rig.node_dsns[1], names)) == [(1, "first"), (2, "second")]


def test_a_price_with_no_time_has_the_same_one_on_every_node(rig, router):
    router.execute("select earmark.set_price('ONE', 1)")
    router.execute("""select earmark.batch('[{"call": "set_price", "symbol": "TWO", "price": 2}]')""")
    first, second = (
        rows(dsn, "select symbol, as_of from earmark.prices where symbol in ('ONE', 'TWO') order by 1")
        for dsn in rig.node_dsns
    )
    assert first == second
    assert len(first) == 2


def test_the_prices_of_a_batch_follow_each_other_in_time_unless_the_clock_is_frozen(rig, router):
    def times(symbol):
        calls = [{"call": "set_price", "symbol": symbol, "price": price} for price in (10, 8)]
        router.execute("select earmark.batch(%s)", [json.dumps([*calls, calls[0] | {"kind": "end_of_day"}])])
        query = """
            select as_of from earmark_private.live_prices where symbol = %s
            union select as_of from earmark.closes where symbol = %s order by 1
        """
        first, second = (rows(dsn, query, symbol, symbol) for dsn in rig.node_dsns)
        assert first == second
        return first

    # A next_price venue tries only the first price of each time.
    assert len(times("RUNS")) == 3
    router.execute("select earmark.configure('allow_set_clock', 'on')")
    frozen = router.execute("select earmark.set_clock(earmark.clock())").fetchall()
    try:
        assert times("STANDS") == frozen
    finally:
        router.execute("select earmark.set_clock(null)")


def test_a_halts_id_is_taken_on_all_nodes(rig, router):
    router.execute("select earmark.halt('taken', 'why', %s)", [rig.accounts[1]])
    with refused("MK003"):
        router.execute("select earmark.halt('taken', 'why')")
    router.execute("select earmark.lift_halt('taken', 'why')")
    assert rows(rig.node_dsns[0], "select 1 from earmark.halts where halt_id = 'taken'") == []


def test_a_channel_that_one_node_uses_is_dropped_on_none(rig, router):
    router.execute("select earmark.create_channel('used', 'venue')")
    router.execute("select earmark.open_account(%s, 0, 'used')", [rig.key_on(1, "user")])
    with refused("MK007", "accounts trade there"):
        router.execute("select earmark.drop_channel('used')")
    assert verdict(rig, "nodes_differ") == ("ok", None)


def test_versions_that_node_0_lost_in_a_restore_keep_their_numbers(rig):
    define = "select earmark.define_saga('restored', %s)"
    first, second, third = (json.dumps([{"name": "nap", "sleep": f"{days} days"}]) for days in (1, 2, 3))
    rows(rig.dsn, define, first)
    for steps in second, third:
        rows(rig.node_dsns[1], define, steps)
    assert rows(rig.dsn, define, third) == [(3,)]
    assert verdict(rig, "nodes_differ") == ("ok", None)


def test_a_channel_stays_while_a_node_lacks_a_version_that_has_a_step_there(rig):
    define, drop = "select earmark.define_saga('moved', %s)", "select earmark.drop_channel('former')"
    old, new = '[{"name": "only", "channel": "former"}]', '[{"name": "nap", "sleep": "1 day"}]'
    rows(rig.dsn, "select earmark.create_channel('former', 'participant')")
    for steps in old, new:
        with down(rig, 1), refused("08006"):
            rows(rig.dsn, define, steps)
    with refused("MK007", "version 1 of saga 'moved'"):
        rows(rig.dsn, drop)
    assert rows(rig.dsn, define, new) == [(2,)]
    rows(rig.dsn, drop)
    assert verdict(rig, "nodes_differ") == ("ok", None)


def test_a_time_means_the_same_whatever_the_sessions_date_style(rig, router):
    router.execute("set datestyle = 'SQL, DMY'; set timezone = 'Asia/Kolkata'")
    router.execute("select 1 from earmark.record_delisting('gone', 'GONE', '2031-02-03 00:00Z')")
    stored = rows(
        rig.node_dsns[1], "select effective_at from earmark.corporate_actions where action_id = 'gone'"
    )
    assert stored == [(datetime(2031, 2, 3, tzinfo=UTC),)]


def test_what_a_transaction_cannot_have_is_refused(rig, router):
    read, write = "select * from earmark.accounts", f"select earmark.deposit('{rig.accounts[0]}', 'in', 1)"
    for sqlstate, *allowed, last in (
        ("25006", "set transaction read only", write),
        ("25006", "set transaction read only", f"select earmark.batch('{deposits(rig, 'ro')}')"),
        ("MK007", read, read),
        ("MK007", "set transaction isolation level repeatable read", read, read, write, read),
        ("MK007", "select earmark.lock_accounts('{}')"),
        ("MK007", "select earmark.claim_in_transaction('counted')"),
    ):
        with router.transaction(force_rollback=True):
            for statement in allowed:
                router.execute(statement)
            with refused(sqlstate):
                router.execute(last)
    assert router.execute(read).rowcount >= 2


def test_the_installer_leaves_a_router_alone(rig):
    with psycopg.connect(rig.admin_dsn, autocommit=True) as conn:
        for change in installer.migrate, installer.uninstall:
            with pytest.raises(WrongState, match="is a router"):
                change(conn)


def test_a_node_whose_encoding_would_hash_keys_otherwise_is_refused(rig, cluster):
    cluster.execute("create database latin owner app_owner template template0 encoding 'LATIN1' locale 'C'")
    rig.stack.callback(cluster.drop_database, "latin")
    latin = make_conninfo(rig.dsn, dbname="latin")
    with pytest.raises(WrongState, match="node 0 has the encoding LATIN1"):
        clusters.create(make_conninfo(rig.new_database(), user="postgres"), [latin])
    with pytest.raises(WrongState, match="node 3 has the encoding LATIN1"):
        split(rig.admin_dsn, [rig.new_database(), latin])


@pytest.mark.slow
def test_create_and_migrate_can_be_repeated_and_keep_a_users_view(rig, cli, template):
    rows(rig.admin_dsn, "create view public.mine as select account_id from earmark.accounts")
    with pytest.raises(WrongState, match="given as node 0 of 2 in this cluster is node 1 of 2"):
        clusters.create(rig.admin_dsn, rig.node_dsns[::-1])
    with pytest.raises(WrongState, match="is no node of it"):
        clusters.create(rig.admin_dsn, [rig.node_dsns[0], rig.new_database(template)])
    with pytest.raises(WrongState, match="given twice"):
        clusters.create(rig.admin_dsn, [rig.node_dsns[0], make_conninfo(rig.node_dsns[0], sslmode="disable")])
    created = cli("cluster", "create", "--dsn", rig.admin_dsn, *(f"--node={dsn}" for dsn in rig.node_dsns))
    assert created.returncode == 0, created.stderr
    migrated = cli("migrate", "--dsn", rig.admin_dsn)
    assert "Node 1 is up to date" in migrated.stdout, migrated.stderr
    assert {account for (account,) in rows(rig.admin_dsn, "table public.mine")} >= set(rig.accounts)
