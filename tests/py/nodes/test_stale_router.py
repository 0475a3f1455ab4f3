"""A second router that has missed a split refuses, where it would answer for only the old nodes."""

import shutil
from contextlib import ExitStack

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from earmark import WrongState
from earmark.schema import cluster as clusters
from earmark.schema import installer, sources
from earmark.schema.cluster import routes
from earmark.schema.cluster.split import split
from earmark.tools.cluster import SUPERUSER
from earmark.worker import Handler, Worker
from nodes.rigs import make_rig, rows

pytestmark = pytest.mark.slow

ROUTES = routes.table()
STALE = "node 0 of 1 is node 0 of 2"
# The arguments of each call that goes to its key's node. @ is the key.
ARGUMENTS = {
    "adopt_order": "@, 'o', 'XYZ', 'buy', 1",
    "amend_order": "@, 'o', 'a', 2",
    "cancel_order": "@, 'o'",
    "cancel_saga": "'wait', @",
    "charge_fee": "@, 't', 1",
    "close_order": "@, 'o', 'why'",
    "deposit": "@, 't', 1",
    "deposit_shares": "@, 't', 'XYZ', 1, 1",
    "equity_curve": "@, current_date - 1, current_date - 1",
    "place_order": "@, 'o', 'XYZ', 'buy', 1, 1",
    "portfolio_at": "@, now()",
    "positions_at": "@, now()",
    "publish_event": "'shop.sold', @, 'e'",
    "record_income": "@, 't', 1",
    "redact_saga": "'wait', @, 'why'",
    "report_accepted": "@, 'o'",
    "report_amend_rejected": "@, 'o', 'a'",
    "report_amended": "@, 'o', 'a', now(), 2",
    "report_balances": "'broker', 's', now(), 1, '{}', @",
    "report_cancel_rejected": "@, 'o'",
    "report_cancelled": "@, 'o', now()",
    "report_correction": "@, 'o', 'f', 'c', 1, 1, now()",
    "report_fill": "@, 'o', 'f', 1, 1, now()",
    "report_rejected": "@, 'o'",
    "report_status": "@, 'o', 0, now()",
    "signal_saga": "'wait', @, 'ok', 's'",
    "withdraw": "@, 't', 1",
    "withdraw_shares": "@, 't', 'XYZ', 1",
}
CREATING = {"open_account": "@", "start_saga": "'wait', @"}


@pytest.fixture(scope="module")
def rig(cluster, template):
    """Two nodes. `behind` is a router from when there was one, and `moved` is a key that left it."""
    with ExitStack() as stack:
        made = make_rig(stack, cluster, template, 1)
        for call in (
            "create_channel('broker', 'venue')",
            """define_saga('wait', '[{"name": "ok", "signal": true}]')""",
            "open_account('key' || n, 10, 'broker') from generate_series(1, 16) as n",
            "start_saga('wait', 'key' || n) from generate_series(1, 16) as n",
        ):
            rows(made.dsn, f"select earmark.{call}")
        made.behind, made.mended = made.new_database(), made.new_database()
        for dsn in made.behind, made.mended:
            clusters.create(make_conninfo(dsn, user=SUPERUSER), made.node_dsns)
        made.node_dsns.append(made.new_database(template))
        split(made.admin_dsn, made.node_dsns[1:])
        [(made.moved,)] = rows(made.node_dsns[1], "select min(account_id) from earmark.accounts")
        yield made


def refusal(rig, source):
    with pytest.raises(psycopg.Error) as raised:
        rows(rig.behind, f"select * from earmark.{source}".replace("@", f"'{rig.moved}'"))
    return raised.value


def assert_stale(error):
    assert (error.sqlstate, STALE in str(error)) == ("08006", True), error
    assert "earmark cluster create" in error.diag.message_hint


@pytest.mark.parametrize(
    "source",
    [
        *(name for names in ROUTES["views"].values() for name in names if name != "health"),
        "accounts where account_id = @",
        "sagas where business_id = @",
        "check_invariants()",
        "check_leaderboard()",
        "last_fill_at('broker')",
        "unsettled_orders('broker')",
        *(f"{name}({arguments})" for name, arguments in ARGUMENTS.items()),
    ],
)
def test_it_says_that_it_is_from_before_a_split(rig, source):
    assert_stale(refusal(rig, source))


def test_it_makes_no_second_account_or_saga(rig):
    by_key = {
        name
        for target, names in ROUTES["one_node"].items()
        for name in names
        if target.startswith("node_of(") and target != "node_of(null)"
    }
    assert by_key == ARGUMENTS.keys() | CREATING.keys()
    for name, arguments in CREATING.items():
        assert "belongs to node 1" in str(refusal(rig, f"{name}({arguments})"))


@pytest.mark.parametrize(
    "source",
    [
        "claim_messages('broker')",
        "sweep()",
        "find_order('broker', 'v')",
        "ack_message(gen_random_uuid())",
        "resolve_incident(1, 'dismiss', 'why')",
        "batch(jsonb_build_array(jsonb_build_object('call', 'open_account', 'account_id', @)))",
    ],
)
def test_it_takes_the_old_node_for_down(rig, source):
    assert refusal(rig, source).sqlstate == "08006"


@pytest.mark.parametrize("source", ["nodes()", "node_of(@)"])
def test_it_names_no_nodes(rig, source):
    error = refusal(rig, source)
    assert (error.sqlstate, STALE in str(error)) == ("MK007", True), error


def test_a_worker_and_the_sweep_refuse_it(rig, cli):
    class Idle(Handler):
        def handle(self, message, shift):
            pass

    worker = Worker("broker", Idle())
    worker.stop()  # One that did not refuse would return.
    with pytest.raises(WrongState, match=STALE):
        worker.run(rig.behind)
    swept = cli("sweep", "--dsn", rig.behind)
    assert swept.returncode != 0
    assert "cluster create" in swept.stderr


def test_create_mends_it(rig):
    clusters.create(make_conninfo(rig.mended, user=SUPERUSER), rig.node_dsns)
    assert rows(rig.mended, "select count(*) from earmark.accounts") == [(16,)]
    with pytest.raises(psycopg.Error) as raised:
        rows(rig.mended, "select earmark.deposit('nobody', 't', 1)")
    assert raised.value.sqlstate == "MK002"


def test_the_views_that_a_router_reads_give_no_role_more_than_the_public_ones(rig):
    with psycopg.connect(make_conninfo(rig.node_dsns[0], user=SUPERUSER), autocommit=True) as node:
        node.execute("set role earmark_reader")
        assert node.execute("table earmark_private.accounts_on_0_of_2").rowcount > 0
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match=r"view saga_payloads$"):
            node.execute("table earmark_private.saga_payloads_on_0_of_2")


def test_a_single_installation_has_no_views_for_a_router(conn):
    assert conn.execute("select viewname from pg_views where definition ~ 'has_place'").fetchall() == []


def test_both_routers_answer_as_before_when_a_node_has_a_later_release(rig, tmp_path):
    root = shutil.copytree(sources.ROOT, tmp_path / "sql")
    later = root / f"migrations/{max(sources.migrations()) + 1:04}_later.sql"
    later.write_text("alter table earmark_private.config add column later integer;\n")
    for _ in "with a migration", "with none":
        with psycopg.connect(rig.node_dsns[0], autocommit=True) as node:
            installer.migrate(node, root=root)
        assert rows(rig.dsn, "select count(*) from earmark.accounts") == [(16,)]
        assert_stale(refusal(rig, "accounts"))
