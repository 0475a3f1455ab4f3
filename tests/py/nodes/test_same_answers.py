"""A router answers as a single installation does."""

import json
import re
from contextlib import ExitStack
from uuid import uuid4

import psycopg
import pytest

from nodes.rigs import make_rig, rows

ACCOUNTS = [f"a{number}" for number in range(8)]
STEPS = json.dumps([{"name": "pay", "channel": "bank", "compensation": "refund"}])
# What differs between any two databases: generated ids, and who wrote a row when.
UNSTABLE = re.compile(
    r'[0-9a-f]{8}-[0-9a-f-]{27}|"(incident_id|ordinal)": \d+|"(previous_ref|ref|changed_by)": "[^"]+"'
)


def each(template):
    return [template.replace("?", account) for account in ACCOUNTS]


def batch(function, calls):
    return f"{function}('{json.dumps(calls)}')"


MIXED = [
    {"call": "set_price", "symbol": "NEW", "price": 4},
    *(
        {"call": "deposit", "account_id": a, "transfer_id": "b", "amount": n + 1}
        for n, a in enumerate(ACCOUNTS)
    ),
    {"call": "deposit", "account_id": "nobody", "transfer_id": "b", "amount": 1},
    {"call": "dance"},
    7,
    *(
        {
            "call": "place_order",
            "account_id": a,
            "order_id": "b",
            "symbol": "NEW",
            "side": "buy",
            "quantity": 1,
        }
        for a in reversed(ACCOUNTS)
    ),
]
CALLS = [
    "configure('allow_set_clock', 'on')",
    "set_clock('2030-01-07 15:00Z')",
    "configure('no_such_setting', '1')",
    "create_channel('broker', 'venue')",
    "create_channel('bank', 'participant')",
    "create_channel('spare', 'participant')",
    "create_channel('spare', 'venue')",
    "drop_channel('spare')",
    "drop_channel('spare')",
    "set_price('XYZ', 10)",
    'set_closes(\'[{"symbol": "XYZ", "as_of": "2030-01-04T21:00Z", "price": 9}]\')',
    "set_instrument('XYZ', tick_size => 0.01)",
    *each("open_account('?', 1000, 'broker')"),
    "open_account('a1', 5, 'broker')",
    "open_account(null)",
    "open_account(E'tab\\t')",
    "drop_channel('broker')",
    *each("place_order('?', 'o', 'XYZ', 'buy', 10, 10, expires_at => '2030-02-01 00:00Z')"),
    "place_order('a1', 'bad', 'XYZ', 'buy', -5)",
    "place_order('nobody', 'o', 'XYZ', 'buy', 1, 1)",
    *each("report_accepted('?', 'o', 'V-?')"),
    *each("report_fill('?', 'o', 'f', 4, 9.5, '2030-01-07 15:00Z', fee => 0.25)"),
    *each("report_fill('?', 'o', 'too much', 400, 9.5, '2030-01-07 15:00Z')"),
    *each("find_order('broker', 'V-?')"),
    "find_order('broker', 'none')",
    "find_order('nowhere', 'none')",
    "withdraw('a2', 'w', 100000)",
    "cancel_order('a3', 'o', expected_version => 99)",
    batch("batch", MIXED),
    batch("try_batch", MIXED),
    "batch('[]')",
    "batch('{}')",
    "batch(null)",
    "batch((select jsonb_agg(n) from generate_series(0, 10000) as n))",
    "last_fill_at('broker')",
    "unsettled_orders('broker')",
    f"define_saga('buy', '{STEPS}')",
    "define_saga('buy', '[]')",
    *each("start_saga('buy', '?')"),
    "cancel_saga('buy', 'a4')",
    f"reply('{uuid4()}', 'succeeded')",
    "reply(null, 'succeeded')",
    f"ack_message('{uuid4()}')",
    f"extend_lease('{uuid4()}', '1 minute')",
    batch("reply_all", [{"message_id": "not one", "outcome": "succeeded"}]),
    "reply_all('[]')",
    "reply_all('3')",
    "resolve_incident(987654, 'dismiss', 'why')",
    "resolve_incidents('{987654}', 'dismiss', 'why')",
    "resolve_incidents('{}', 'dismiss', 'why')",
    "claim_messages('bank', 0)",
    "set_limit('order_value', 500)",
    "set_limit('order_value', 50, 'a5')",
    "halt('one', 'why', 'a6', cancel => false)",
    "halt('all', 'why', cancel => false)",
    *each("place_order('?', 'halted', 'XYZ', 'buy', 1, 1)"),
    "lift_halt('one', 'done')",
    "lift_halt('none', 'done')",
    "record_dividend('d', 'XYZ', '2030-01-08 00:00Z', 1)",
    "record_split('s', 'XYZ', '2030-01-08 00:00Z', 2, 1)",
    "void_action('s', 'why')",
    "record_split('s', 'XYZ', '2030-01-08 00:00Z', 2, 1)",
    "record_split('s', 'XYZ', '2030-01-08 00:00Z', 3, 1)",
    "void_action('none', 'why')",
    "set_clock('2030-01-09 15:00Z')",
    "sweep(0)",
    "sweep(account_id => 'nobody')",
    "set_price('XYZ', 11)",
    "refresh_rankings('broker')",
    "equity_curve('a1', '2030-01-07', '2030-01-09')",
    "positions_at('a1', '2030-01-08 00:00Z')",
    "check_invariants()",
    "check_invariants('a7')",
    "check_leaderboard()",
    "clock()",
    "version()",
    "schema_version()",
]
# Each node has its own row for an operator's broadcast, and its own checks.
OWN_ROWS = {"operator_actions", "health"}


def answer(conn, source):
    try:
        return [
            UNSTABLE.sub("*", row)
            for (row,) in conn.execute(f"select to_jsonb(r)::text from earmark.{source} r")
        ]
    except psycopg.Error as error:
        return error.sqlstate, error.diag.message_primary, error.diag.message_detail, error.diag.message_hint


@pytest.fixture(scope="module")
def played(cluster, template):
    """A single installation and a router of four nodes, and what each answered to CALLS."""
    with ExitStack() as stack:
        rig = make_rig(stack, cluster, template, 4)
        single, routed = (
            stack.enter_context(psycopg.connect(dsn, autocommit=True))
            for dsn in (rig.new_database(template), rig.dsn)
        )
        yield rig, single, routed, [(call, answer(single, call), answer(routed, call)) for call in CALLS]


def test_each_call_gives_the_same_rows_or_the_same_error(played):
    rig, _, _, answers = played
    assert [each for each in answers if each[1] != each[2]] == []
    assert not [each for each in answers if isinstance(each[1], tuple) and not each[1][0].startswith("MK")]
    assert sum(rows(dsn, "select count(*) > 0 from earmark.accounts")[0][0] for dsn in rig.node_dsns) >= 3


def test_each_view_has_the_same_rows(played):
    _, single, routed, _ = played
    views = {name for (name,) in single.execute("select viewname from pg_views where schemaname = 'earmark'")}
    expected = {view: answer(single, view) for view in views - OWN_ROWS}
    assert all(isinstance(each, list) for each in expected.values())
    differing = {view: set(answer(routed, view)) ^ set(each) for view, each in expected.items()}
    assert not any(differing.values()), str({view: each for view, each in differing.items() if each})
    assert all(len(answer(routed, view)) == len(each) for view, each in expected.items())


def test_health_adds_up_what_the_nodes_count(played):
    _, single, routed, _ = played
    query = "select check_name, figure from earmark.health where unit in ('incidents', 'halts') order by 1"
    assert (
        routed.execute(query).fetchall()
        == single.execute(query).fetchall()
        == [("halts", 1), ("open_incidents", 8)]
    )
    assert routed.execute(
        "select check_name, verdict from earmark.health where check_name ^@ 'node'"
    ).fetchall() == [
        ("node_unreachable", "ok"),
        ("nodes_differ", "ok"),
    ]


def test_the_catalog_has_the_same_arguments_defaults_results_and_rights(played):
    _, single, routed, _ = played
    for query in (
        """
        select p.proname, pg_get_function_arguments(p.oid), pg_get_function_result(p.oid), p.provolatile,
            obj_description(p.oid), r.rolname, has_function_privilege(r.oid, p.oid, 'execute')
        from pg_proc as p, pg_roles as r
        where (p.pronamespace = 'earmark'::regnamespace or p.oid = 'earmark_paper.step'::regproc)
            and r.rolname ~ '^(earmark_|pg_monitor)'
        """,
        """
        select c.relname, a.attnum, a.attname, a.atttypid, a.attcollation, r.rolname,
            c.relkind = 'v' and has_table_privilege(r.oid, c.oid, 'select')
        from pg_class as c, pg_attribute as a, pg_roles as r
        where c.relnamespace = 'earmark'::regnamespace and a.attrelid = c.oid and r.rolname ^@ 'earmark_'
        """,
    ):
        assert set(routed.execute(query)) == set(single.execute(query))


def test_a_query_for_one_account_reads_one_node(played):
    _, _, routed, _ = played
    for account in ACCOUNTS:
        [(node,)] = routed.execute("select earmark.node_of(%s)", [account])
        plan = str(
            routed.execute(f"explain select * from earmark.orders where account_id = '{account}'").fetchall()
        )
        assert re.findall(r"Foreign Scan on orders_(\d)", plan) == [str(node)]
