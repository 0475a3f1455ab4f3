"""What else can go wrong around a split: a node dies or moves, and a router is lost or left behind."""

import shutil

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from earmark import WrongState
from earmark.schema import cluster as clusters
from earmark.schema import installer, sources
from earmark.schema.cluster.moving import pause_writes
from earmark.schema.cluster.split import split
from earmark.tools.cluster import SUPERUSER
from nodes.rigs import rows

pytestmark = pytest.mark.slow

EACH = "from generate_series(1, 16) as n"
DEPOSIT = f"select earmark.deposit(n::text, 'd', 1) {EACH}"
FUNDS = "select count(*), sum(funded) from earmark.accounts"


class Stopped(Exception):
    pass


def split_until(words, rig, new):
    """Stop a split that has made its copies. It then cleans nothing up, as if it were killed."""

    def progress(line):
        if line.startswith(words):
            raise Stopped

    with pytest.raises(Stopped):
        split(rig.admin_dsn, new, progress)


def another_router(rig, node_dsns):
    dsn = rig.new_database()
    clusters.create(make_conninfo(dsn, user=SUPERUSER), node_dsns)
    return dsn


def with_accounts(rig):
    rows(rig.dsn, f"select earmark.open_account(n::text, 10) {EACH}")
    return rig


def test_a_node_that_dies_keeps_no_other_paused_and_may_return_at_another_address(make_nodes, template):
    rig = with_accounts(make_nodes(1))
    # These nodes have been paused once already.
    rig.node_dsns.append(rig.new_database(template))
    split(rig.admin_dsn, rig.node_dsns[1:])
    new, said = [rig.new_database(template) for _ in range(2)], []

    def progress(line):
        said.append(line)
        if line == "Checking the books.":
            with pytest.raises(psycopg.errors.ConnectionFailure, match="being split"):
                rows(rig.node_dsns[1], "select earmark.set_price('XYZ', 1)")
            rig.set_reachable(0, False)

    with pytest.raises(psycopg.OperationalError):
        split(rig.admin_dsn, new, progress)
    rows(rig.dsn, f"{DEPOSIT} where earmark.node_of(n::text) = 1")
    assert said[-1].startswith("Node 0 may stay paused")

    moved = rig.new_database(conninfo_to_dict(rig.node_dsns[0])["dbname"])
    with pytest.raises(WrongState, match="is not node 0"):
        clusters.create(rig.admin_dsn, [rig.node_dsns[1], moved])
    with pytest.raises(WrongState, match="has these addresses now"):
        clusters.create(rig.admin_dsn, [moved, rig.node_dsns[1]])
    split(rig.admin_dsn, new)
    rows(rig.dsn, DEPOSIT)
    assert rows(rig.dsn, FUNDS) == [(16, 176)]


def test_a_node_that_moves_after_the_copies_are_made_does_not_open_the_router(make_nodes, template):
    rig = with_accounts(make_nodes(1))
    new = [rig.new_database(template)]
    split_until("Node 0 has given up", rig, new)
    rig.set_reachable(0, False)
    moved = rig.new_database(conninfo_to_dict(rig.node_dsns[0])["dbname"])
    with pytest.raises(WrongState, match="has these addresses now"):
        clusters.create(rig.admin_dsn, [moved])
    with pytest.raises(psycopg.errors.ConnectionFailure, match="being split"):
        rows(rig.dsn, "select earmark.nodes()")
    split(rig.admin_dsn, new)
    assert rows(rig.dsn, FUNDS) == [(16, 160)]


def test_what_was_written_since_the_copies_is_not_deleted(make_nodes, template):
    rig = with_accounts(make_nodes(1))
    new = [rig.new_database(template)]
    split_until("Waiting for the router", rig, new)
    with psycopg.connect(rig.node_dsns[0], autocommit=True) as node:
        pause_writes(node, False)
        node.execute(DEPOSIT)
    with pytest.raises(WrongState, match="is not what node 0 has"):
        split(rig.admin_dsn, new)
    assert rows(rig.node_dsns[0], FUNDS) == [(16, 176)]

    rig.dsn = another_router(rig, rig.node_dsns)
    split(rig.admin_dsn, [rig.new_database(template)])
    assert rows(rig.dsn, FUNDS) == [(16, 176)]


def test_a_router_that_replaces_a_lost_one_finishes_its_split(make_nodes, template):
    rig = with_accounts(make_nodes(1))
    new = [rig.new_database(template)]
    split_until("Resuming writes", rig, new)
    rig.dsn = another_router(rig, rig.node_dsns + new)
    split(rig.admin_dsn, new)
    rows(rig.dsn, DEPOSIT)
    assert rows(rig.dsn, FUNDS) == [(16, 176)]


def test_a_router_that_has_missed_a_split_does_not_answer_for_half_of_the_nodes(make_nodes, template):
    rig = with_accounts(make_nodes(1))
    behind, new = another_router(rig, rig.node_dsns), [rig.new_database(template)]
    split(rig.admin_dsn, new)
    for source in "set_price('XYZ', 1)", "pause_channel('paper')", "check_invariants()", "metrics":
        with pytest.raises(psycopg.errors.ConnectionFailure, match="node 0 of 1 is node 0 of 2"):
            rows(behind, f"select * from earmark.{source}")
    assert rows(rig.node_dsns[0], "select * from earmark.prices") == []
    [(advice,)] = rows(behind, "select advice from earmark.health where verdict = 'critical'")
    assert "node 0 of 1 is node 0 of 2" in advice


def test_a_node_keeps_its_guards_through_a_later_release(make_nodes, template, tmp_path):
    rig = with_accounts(make_nodes(1))
    split(rig.admin_dsn, [rig.new_database(template)])
    root = shutil.copytree(sources.ROOT, tmp_path / "sql")
    later = root / f"migrations/{max(sources.migrations()) + 1:04}_later.sql"
    later.write_text("alter table earmark_private.config add column later integer default 1;\n")
    with psycopg.connect(rig.node_dsns[0], autocommit=True) as node:
        assert installer.migrate(node, root=root)
        with pytest.raises(psycopg.Error, match="belongs to node 1"):
            node.execute("select earmark.open_account(%s)", [rig.key_on(1)])
    rows(rig.dsn, DEPOSIT)
