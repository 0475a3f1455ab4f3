"""What can be checked of a cluster with no PL/Proxy."""

from contextlib import ExitStack
from uuid import uuid4

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from earmark import InvalidInput, WrongState
from earmark.client.logins import with_login
from earmark.schema import cluster as clusters
from earmark.schema import sources
from earmark.schema.cluster import catalog, connections, moving, routes


def offered(conn):
    return catalog.read(conn, routes.table()["questions"])


def test_the_routes_are_exactly_the_public_functions_and_views(conn):
    table, found = routes.table(), offered(conn)
    routes.statements(found, 2)
    grouped = [
        name for part in ("one_node", "many_nodes") for names in table[part].values() for name in names
    ]
    assert sorted([*grouped, *table["statement"], *table["questions"]]) == sorted(
        f.name for f in found.routines
    )
    views = [name for names in table["views"].values() for name in names]
    assert sorted(views) == sorted(each.name for each in found.relations if each.is_view)


def test_a_function_or_view_with_no_route_fails_the_build(conn):
    conn.execute(
        "create function earmark.dance() returns int return 1; create view earmark.dances as select 1"
    )
    with pytest.raises(sources.SourceError, match=r"no route for earmark\.dance, earmark\.dances"):
        routes.statements(offered(conn), 2)


def test_every_table_has_a_rule_for_a_split_and_a_new_one_without_is_refused(conn):
    for rule in moving.rules_of(conn):
        conn.execute(f"select ({rule.key})::text from {rule.target} as t")
    conn.execute("create table earmark_private.dances (dancer text)")
    with pytest.raises(WrongState, match=r"earmark_private\.dances"):
        moving.rules_of(conn)


@pytest.mark.parametrize("count", [2, 64])
def test_a_key_goes_where_a_table_partitioned_by_hash_files_it(conn, count):
    conn.execute("create table keys (key text) partition by hash (key)")
    [(agreeing,)] = conn.execute(
        "select count(*) from generate_series(1, 1000) as n where satisfies_hash_partition("
        " 'keys'::regclass, %(count)s::int, earmark_private.node_among('é' || n, %(count)s), 'é' || n)",
        {"count": count},
    )
    assert agreeing == 1000


def test_a_node_refuses_what_it_cannot_keep_right(conn, earmark):
    assert conn.execute("select earmark.node_of('any'), count(*) from earmark.nodes()").fetchone() == (0, 0)
    conn.execute("select earmark_private.take_place(%s, 1, 2, 0)", [uuid4()])
    keys = dict(conn.execute("select earmark.node_of(n::text), n::text from generate_series(1, 20) as n"))
    earmark.create_channel("bank", "participant")
    earmark.create_channel("broker", "venue")
    earmark.define_saga("pay", [{"name": "pay", "channel": "bank"}])
    earmark.open_account(keys[1], 5, "broker")
    earmark.start_saga("pay", keys[1])
    for call, cause in {
        f"open_account('{keys[0]}')": "belongs to node 0, and this is node 1",
        f"start_saga('pay', '{keys[0]}')": "belongs to node 0, and this is node 1",
        "create_channel('desk', 'orders')": "no channels of kind orders",
        "report_balances('broker', 's', now(), 5, '{}')": "no statements of a whole venue",
    }.items():
        with pytest.raises(psycopg.Error, match=cause) as refusal:
            conn.execute(f"select earmark.{call}")
        assert refusal.value.sqlstate == "MK007"


def test_a_database_whose_sagas_place_orders_cannot_be_a_node(conn, earmark):
    earmark.create_channel("desk", "orders")
    with pytest.raises(psycopg.Error, match="cannot be a node: its sagas place orders"):
        conn.execute("select earmark_private.take_place(%s, 0, 1, 0)", [uuid4()])


@pytest.mark.parametrize("count", [0, 3, 128])
def test_the_number_of_nodes_is_a_power_of_two(count):
    with pytest.raises(InvalidInput, match=f"got {count}"):
        clusters.create("", [""] * count)


@pytest.mark.parametrize(
    ("name", "own", "stored", "used"),
    [
        ("sslmode", "disable", "verify-full", "verify-full"),
        ("sslmode", "require", "allow", "require"),
        ("channel_binding", "disable", "require", "require"),
    ],
)
def test_a_password_goes_to_a_node_under_the_stronger_protection(dsn, name, own, stored, used):
    with psycopg.connect(dsn, **{name: own}) as conn:
        assert conninfo_to_dict(with_login(f"dbname=node {name}={stored}", conn.info))[name] == used


def test_a_connection_string_that_cannot_be_read_is_not_shown():
    with ExitStack() as stack, pytest.raises(InvalidInput) as refusal:
        connections.to_nodes(stack, ["password=open sesame"])
    assert "sesame" not in str(refusal.value)
