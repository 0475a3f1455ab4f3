"""The driver, connected to a router."""

import asyncio

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg_pool import AsyncConnectionPool, ConnectionPool

from earmark import AsyncEarmark, Earmark, InsufficientFunds, WrongState
from nodes import clients
from nodes.clients import down, keys_on

two, router = clients.two, clients.router


def open_accounts(router, prefix):
    accounts = [keys_on(router, node, prefix)[0] for node in (0, 1)]
    for account_id in accounts:
        router.open_account(account_id, 100)
    return accounts


def test_a_single_installation_is_its_own_only_node(earmark, conn):
    assert (earmark.is_router(), earmark.node_dsns()) == (False, [earmark.node_dsn("ann")])
    with psycopg.connect(earmark.node_dsn("ann")) as again:
        assert (again.info.dbname, again.info.user) == (conn.info.dbname, conn.info.user)


def test_a_write_that_a_rollback_would_not_undo_is_refused_and_a_read_is_not(two, router):
    ann, _ = open_accounts(router, "refused")

    async def awaiting():
        async with await psycopg.AsyncConnection.connect(two.dsn) as conn:
            await AsyncEarmark(conn).deposit(ann, "t", 1)

    with pytest.raises(WrongState, match="deposit through a router commits by itself"):
        asyncio.run(awaiting())
    with psycopg.connect(two.dsn) as implicit, router.connection.transaction():
        for earmark in (Earmark(implicit), router):
            with pytest.raises(WrongState, match="node_dsn"):
                earmark.deposit(ann, "t", 1)
            assert (earmark.account(ann).available, earmark.check_invariants(ann)) == (100, [])
    with ConnectionPool(two.dsn, min_size=1, open=True) as pool:
        assert Earmark(pool).deposit(ann, "t", 1).available == 101


def test_a_paper_step_runs_one_accounts_orders_or_those_of_every_node(router):
    accounts = [*open_accounts(router, "step"), *open_accounts(router, "more")]
    router.set_price("STEP", 1)
    for account_id in accounts:
        router.place_order(account_id, "o", "STEP", "buy", 1)

    def filled():
        return [router.order(account_id, "o").state == "filled" for account_id in accounts]

    with router.connection.transaction(), pytest.raises(WrongState, match="commits by itself"):
        router.paper_step()
    assert (router.paper_step(accounts[1]), filled()) == (1, [False, True, False, False])
    assert (router.paper_step(), filled()) == (3, [True] * 4)


@pytest.mark.slow
def test_a_transaction_on_the_owners_node_can_be_rolled_back(two, router):
    for account_id in open_accounts(router, "own"):
        with psycopg.connect(router.node_dsn(account_id)) as conn:
            assert Earmark(conn).deposit(account_id, "t", 1).available == 101
            conn.rollback()
        assert router.account(account_id).available == 100


@pytest.mark.slow
def test_a_nodes_dsn_has_the_callers_login_and_the_nodes_address(two):
    with psycopg.connect(make_conninfo(two.dsn, password="a b'c", application_name="shop")) as conn:
        for dsn, own in zip(Earmark(conn).node_dsns(), two.node_dsns, strict=True):
            given, expected = conninfo_to_dict(dsn), conninfo_to_dict(own)
            assert [given[name] for name in ("password", "application_name")] == ["a b'c", "shop"]
            assert [given[name] for name in ("host", "dbname")] == [expected["host"], expected["dbname"]]


def gathered(dsn, work):
    async def main():
        async with AsyncConnectionPool(dsn, min_size=2, open=False) as pool:
            return await asyncio.wait_for(work(AsyncEarmark(pool, gather=True)), 60)

    return asyncio.run(main())


@pytest.mark.slow
def test_gathered_calls_get_their_own_answers_and_a_node_that_is_down_fails_only_its_own(two, router):
    ann, bob = open_accounts(router, "gathered")

    async def calls(earmark):
        work = [earmark.deposit(ann, "t", 1), earmark.withdraw(ann, "w", 1000), earmark.deposit(bob, "t", 1)]
        return await asyncio.gather(*work, return_exceptions=True)

    with down(two, 1):
        deposited, overdrawn, unreachable = gathered(two.dsn, calls)
    assert (deposited.available, type(overdrawn), unreachable.sqlstate) == (101, InsufficientFunds, "08006")
    assert gathered(two.dsn, calls)[2].available == 101


@pytest.mark.slow
def test_a_locked_account_holds_up_no_other_gathered_call(two, router):
    ann, bob = open_accounts(router, "locked")

    async def calls(earmark):
        with psycopg.connect(router.node_dsn(ann)) as holder:
            Earmark(holder).lock_accounts([ann])
            waiting = asyncio.ensure_future(earmark.deposit(ann, "t", 1))
            for number in range(5):
                await earmark.deposit(bob, f"t{number}", 1)
            assert not waiting.done()
        return await waiting

    assert (gathered(two.dsn, calls).available, router.account(bob).available) == (101, 105)
