"""examples/paper_game, used as PostgREST uses a database.

Its reference (Transactions: "Transaction-Scoped Settings"; Authentication: "User Impersonation") says that
each request is one transaction of a login role that switches to the token's role, with the claims as JSON in
`request.jwt.claims`. A visitor's claims hold the anonymous role alone, a GET is read-only, and the setting
is left as '' after a commit.
"""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo
from psycopg.errors import InsufficientPrivilege

from earmark import Earmark
from waiting import wait_until

GAME = Path(__file__).resolve().parents[3] / "examples" / "paper_game" / "game.sql"
ANN = {"role": "authenticated", "sub": "7d1f0c9e-52b3-4c7a-9a41-0e6b8f3d2a15", "email": "ann@example.com"}
BOB = {"role": "authenticated", "sub": "auth0|5f7c8ec7c33c6c004bbafe82", "email": "bob@example.com"}
VISITOR = {"role": "anon"}
READS = [
    *(f"select * from game.{view}" for view in ("portfolio", "positions", "watchlist", "open_orders")),
    "select * from game.finished_orders",
    "select * from game.timeline('1')",
]
TRADES = ["select game.place_order('1', 'ACME', 'buy', 1)", "select game.cancel_order('1')"]
EVERYTHING = [*READS, *TRADES, "select * from game.leaderboard", "select game.join()"]


@pytest.fixture(scope="module")
def template(cluster, template):
    dsn = cluster.create_database("game", template=template)
    psql = [cluster.bin / "psql", dsn, "-Xq", "-v", "ON_ERROR_STOP=1", "--single-transaction", "-f", GAME]
    subprocess.run(psql, check=True)
    cluster.execute("create role game_gateway login noinherit in role anon, authenticated")
    with psycopg.connect(dsn) as conn:
        Earmark(conn).configure("paper_partial_rate", 0)
        Earmark(conn).set_price("ACME", 100, kind="end_of_day")
    yield "game"
    cluster.drop_database("game")
    cluster.execute("drop role game_gateway")


@pytest.fixture
def gateway(dsn):
    with psycopg.connect(make_conninfo(dsn, user="game_gateway"), autocommit=True) as connection:
        yield connection


@contextmanager
def request(gateway, claims):
    with gateway.transaction():
        gateway.execute(
            "select set_config('role', %s, true), set_config('request.jwt.claims', %s, true)",
            [claims["role"], json.dumps(claims)],
        )
        yield


def post(gateway, claims, statement):
    with request(gateway, claims):
        return gateway.execute(statement).fetchall()


def get(gateway, claims, statement):
    with request(gateway, claims):
        gateway.execute("set transaction read only")
        return gateway.execute(statement).fetchall()


def join(gateway, claims):
    return post(gateway, claims, "select game.join()")[0][0]


def allowed(gateway, claims, statements):
    """The statements that are not refused for want of a right."""
    passed = []
    for statement in statements:
        try:
            with request(gateway, claims):
                gateway.execute(statement)
        except InsufficientPrivilege:
            continue
        passed.append(statement)
    return passed


def test_a_player_joins_trades_and_reads_their_screen(gateway, earmark):
    join(gateway, ANN)
    assert post(gateway, ANN, "select state from game.place_order('1', 'acme', 'buy', 10)") == [("filled",)]
    for _ in range(2):
        post(gateway, ANN, "select game.place_order('2', 'ACME', 'buy', 10, 90)")
    earmark.set_price("ACME", 110)

    assert get(gateway, ANN, "select * from game.portfolio") == [(100_100, 99_000, 98_100, 900, 1_100)]
    assert get(gateway, ANN, "select symbol, unrealized_pnl from game.positions") == [("ACME", 100)]
    assert get(gateway, ANN, "select change, quantity from game.watchlist") == [(10, 10)]
    assert get(gateway, ANN, "select order_id from game.open_orders") == [("2",)]
    assert get(gateway, ANN, "select order_id from game.finished_orders") == [("1",)]
    assert post(gateway, ANN, "select state, released from game.cancel_order('2')") == [("cancelled", 900)]
    assert get(gateway, ANN, "select summary from game.timeline('2')")[-1][0].endswith("900.00 released.")


def test_two_tabs_join_once(gateway, dsn, earmark, conn):
    with (
        psycopg.connect(make_conninfo(dsn, user="game_gateway"), autocommit=True) as second_tab,
        ThreadPoolExecutor() as pool,
    ):
        pid = second_tab.info.backend_pid
        with request(gateway, ANN):
            (handle,) = gateway.execute("select game.join()").fetchone()
            second = pool.submit(join, second_tab, ANN)
            wait_until(lambda: conn.execute("select pg_blocking_pids(%s)", [pid]).fetchone()[0])
        assert second.result() == handle
    post(gateway, ANN, "select game.place_order('1', 'ACME', 'buy', 10)")
    assert join(gateway, ANN) == handle
    assert [(account.funded, account.available) for account in earmark.accounts()] == [(100_000, 99_000)]


def test_a_player_neither_sees_nor_cancels_anothers_orders(gateway):
    join(gateway, ANN), join(gateway, BOB)
    before = [get(gateway, BOB, read) for read in READS]
    post(gateway, ANN, "select game.place_order('1', 'ACME', 'buy', 10, 90)")
    post(gateway, ANN, "select game.place_order('2', 'ACME', 'buy', 10)")

    assert [get(gateway, BOB, read) for read in READS] == before
    with pytest.raises(psycopg.Error, match='order_id "1" does not exist'):
        post(gateway, BOB, "select game.cancel_order('1')")
    assert get(gateway, ANN, "select state from game.open_orders") == [("working",)]


@pytest.mark.usefixtures("without_autovacuum")
def test_a_page_of_finished_orders_is_the_newest_and_costs_the_same_after_many(gateway, conn):
    def trade(first, last):
        for number in range(first, last + 1):
            post(gateway, ANN, f"select game.place_order('{number}', 'ACME', 'buy', 1)")

    def pages(clauses):
        """Of the second run, when plans are cached."""
        explain = f"explain (analyze, buffers, format json) select * from game.finished_orders {clauses}"
        plan = [get(gateway, ANN, explain) for _ in range(2)][-1][0][0][0]["Plan"]
        return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]

    join(gateway, ANN)
    trade(1, 10)
    ((eighth,),) = get(gateway, ANN, "select placed_at from game.finished_orders where order_id = '8'")
    reads = {
        "limit 3": ["200", "199", "198"],
        "order by placed_at desc limit 3": ["200", "199", "198"],
        f"where placed_at < '{eighth}' limit 3": ["7", "6", "5"],
    }
    few = {clauses: pages(clauses) for clauses in reads}
    trade(11, 200)
    trade(199, 200)  # A double click is still one order.
    post(gateway, ANN, "select game.place_order('open', 'ACME', 'buy', 1, 1)")
    for _ in ("never analysed", "analysed"):
        for clauses, expected in reads.items():
            assert pages(clauses) <= 3 * few[clauses], clauses
            assert [
                row[0] for row in get(gateway, ANN, f"select * from game.finished_orders {clauses}")
            ] == expected
        conn.execute("analyze")


def test_the_leaderboard_shows_players_by_a_handle_that_does_not_follow_from_who_they_are(gateway, earmark):
    with request(gateway, ANN):
        (discarded,) = gateway.execute("select game.join()").fetchone()
        raise psycopg.Rollback
    ann, bob = join(gateway, ANN), join(gateway, BOB)
    earmark.open_account("not a player", 1_000_000)
    post(gateway, ANN, "select game.place_order('1', 'ACME', 'buy', 10)")
    earmark.set_price("ACME", 110)

    assert ann != discarded
    board = get(gateway, BOB, "select * from game.leaderboard order by rank")
    assert board == [(1, ann, 100_100, False), (2, bob, 100_000, True)]


def test_a_player_is_refused_all_that_lies_behind_the_game(gateway, conn):
    account = f"'game:{join(gateway, ANN)}'"
    relations = conn.execute(
        "select oid::regclass::text from pg_class where relkind in ('r', 'v')"
        " and relnamespace::regnamespace::text ~ '^(earmark|game_private)'"
    )
    forbidden = [
        f"select earmark.deposit({account}, 't', 1000000)",
        f"select earmark.deposit_shares({account}, 't', 'ACME', 1000, 1)",
        f"select earmark.report_fill({account}, '1', 'f', 1, 1, now())",
        f"select earmark.place_order({account}, '1', 'ACME', 'buy', 1)",
        "select earmark.open_account('second', 1000000)",
        "select earmark.set_price('ACME', 1)",
        "select earmark.set_clock(now())",
        "select earmark.configure('paper_seed', '1')",
        "select earmark.batch('[]')",
        "select earmark_paper.step()",
        "select game_private.me()",
        "update game_private.players set subject = 'mine'",
        "create table game.mine ()",
        *(f"select from {name}" for (name,) in relations),
    ]
    assert "select from earmark.leaderboard" in forbidden
    assert allowed(gateway, ANN, forbidden) == []
    assert allowed(gateway, ANN, EVERYTHING) == EVERYTHING


@pytest.mark.parametrize(
    "claims",
    [VISITOR, {**ANN, **VISITOR}, {"role": "authenticated"}, {"role": "authenticated", "sub": ""}],
    ids=["visitor", "visitor with a subject", "no subject", "empty subject"],
)
def test_whoever_is_not_signed_in_is_refused_everything(gateway, claims):
    join(gateway, ANN)
    post(gateway, ANN, TRADES[0])
    assert allowed(gateway, claims, [*EVERYTHING, "select from earmark.prices"]) == []


def test_claims_do_not_outlive_their_request(gateway):
    join(gateway, ANN)
    gateway.execute("set role authenticated")
    with pytest.raises(InsufficientPrivilege, match="sign in first"):
        gateway.execute("select * from game.portfolio")


def test_trading_needs_joining(gateway):
    assert allowed(gateway, ANN, [*TRADES, READS[0]]) == []


def test_the_games_views_and_grants_survive_a_migration(gateway, dsn, cli):
    join(gateway, ANN)
    post(gateway, ANN, TRADES[0])
    before = [get(gateway, ANN, read) for read in READS]

    assert cli("migrate", "--dsn", dsn).returncode == 0
    assert [get(gateway, ANN, read) for read in READS] == before
    assert allowed(gateway, ANN, EVERYTHING) == EVERYTHING
    assert allowed(gateway, VISITOR, EVERYTHING) == []


def test_the_game_survives_a_view_that_gains_a_column(gateway, conn):
    join(gateway, ANN)
    post(gateway, ANN, TRADES[0])
    (definition,) = conn.execute("select rtrim(pg_get_viewdef('earmark.orders'), ';')").fetchone()
    conn.execute(f"create or replace view earmark.orders as select *, 1 as added from ({definition}) as o")
    assert get(gateway, ANN, "select order_id from game.finished_orders") == [("1",)]


def test_the_script_names_its_grantees():
    """The keyword restarts a Supabase server: https://github.com/supabase/postgres/issues/2348"""
    assert not re.search(r"\b(to|from)\s+(current_user|current_role|session_user)\b", GAME.read_text(), re.I)
