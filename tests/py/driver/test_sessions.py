import asyncio
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg_pool import AsyncConnectionPool, ConnectionPool

from earmark import (
    AsyncEarmark,
    Earmark,
    IdConflict,
    InsufficientFunds,
    InvalidInput,
    LimitExceeded,
    NotFound,
    PermissionDenied,
    SchemaError,
    StaleVersion,
    WrongState,
    migrate,
)
from earmark.client.sessions import Query


def test_a_call_rolls_back_with_the_callers_transaction(dsn, earmark):
    with psycopg.connect(dsn) as conn:
        Earmark(conn).open_account("a", 10)
        assert earmark.accounts() == []
        conn.rollback()
        assert Earmark(conn).accounts() == []


def test_a_call_on_a_pool_is_committed(dsn, earmark):
    with ConnectionPool(dsn, min_size=1) as pool:
        Earmark(pool).open_account("a", 10)
        assert earmark.account("a").available == 10


def test_the_asyncio_twin_works_on_a_connection_and_a_pool(dsn, earmark):
    async def use():
        async with await psycopg.AsyncConnection.connect(dsn) as conn:
            await AsyncEarmark(conn).open_account("rolled-back")
            await conn.rollback()
        async with AsyncConnectionPool(dsn, min_size=2, open=False) as pool:
            client = AsyncEarmark(pool)
            await client.open_account("a")
            await asyncio.gather(*(client.deposit("a", f"t{n}", 1) for n in range(10)))
            with pytest.raises(InsufficientFunds):
                await client.withdraw("a", "out", 11)

    asyncio.run(use())
    assert [(account.account_id, account.available) for account in earmark.accounts()] == [("a", 10)]


def test_the_wrong_kind_of_connection_is_named(conn):
    with pytest.raises(TypeError, match="AsyncConnection or AsyncConnectionPool, got Connection"):
        AsyncEarmark(conn)
    with pytest.raises(TypeError, match="got str"):
        Earmark("dbname=app")


def test_nothing_is_prepared_however_often_it_is_called(conn, earmark):
    for _ in range(10):
        earmark.clock()
    assert conn.execute("select count(*) from pg_prepared_statements").fetchone() == (0,)


def test_a_call_is_prepared_on_request_unless_the_connection_forbids_it(dsn, earmark):
    prepared = "select count(*) from pg_prepared_statements where statement like '%open_account%'"
    account = earmark.open_account("a", 5)
    for threshold, expected in (5, 1), (None, 0):
        with psycopg.connect(dsn, prepare_threshold=threshold) as conn:
            assert [Earmark(conn, prepare=True).open_account("a", 5) for _ in range(2)] == [account] * 2
            assert conn.execute(prepared).fetchone() == (expected,)

    async def use():
        async with await psycopg.AsyncConnection.connect(dsn) as conn:
            assert await AsyncEarmark(conn, prepare=True).open_account("a", 5) == account
            assert await (await conn.execute(prepared)).fetchone() == (1,)

    asyncio.run(use())


@pytest.mark.parametrize("prepare", [False, True])
def test_a_client_goes_on_when_an_upgrade_adds_a_column(conn, prepare):
    earmark = Earmark(conn, prepare=prepare)
    earmark.create_channel("p", "participant")
    earmark.define_saga("s", [{"name": "do", "channel": "p"}])
    before = earmark.start_saga("s", "b")
    [(view,)] = conn.execute("select rtrim(pg_get_viewdef('earmark.sagas'), ';')")
    conn.execute(f"create or replace view earmark.sagas as select *, 1 as added from ({view}) as v")
    conn.execute("discard plans")
    assert earmark.start_saga("s", "b") == before


def test_threads_that_share_a_connection_each_get_their_own_rows(earmark):
    names = [str(number) for number in range(400)]
    with ThreadPoolExecutor(8) as threads:
        assert [account.account_id for account in threads.map(earmark.open_account, names)] == names


def test_tasks_that_share_a_connection_each_get_their_own_rows(dsn):
    names = [str(number) for number in range(50)]

    async def use():
        async with await psycopg.AsyncConnection.connect(dsn) as conn:
            client = AsyncEarmark(conn)
            await client.open_account("first")
            return await asyncio.gather(*map(client.open_account, names))

    assert [account.account_id for account in asyncio.run(use())] == names


def test_the_driver_keeps_no_connection_alive(dsn):
    conn = psycopg.connect(dsn)
    Earmark(conn).create_channel("events", "subscriber", ["topic"])
    Earmark(conn).clock()
    conn.close()
    reference = weakref.ref(conn)
    del conn
    assert reference() is None


def test_a_closed_connection_is_psycopgs_own_error(conn, earmark):
    earmark.clock()
    conn.close()
    with pytest.raises(psycopg.OperationalError, match="the connection is closed"):
        earmark.clock()


def test_calls_work_in_the_callers_pipeline(conn, earmark):
    with conn.pipeline():
        assert [earmark.open_account(name).account_id for name in "abc"] == ["a", "b", "c"]


def test_a_connection_runs_any_number_of_different_queries(earmark):
    for number in [*range(200), *range(200)]:
        assert earmark.fetch(Query(f"select {number} as n", {})) == [{"n": number}]


def test_arguments_go_by_place_or_by_name_in_any_order(earmark):
    earmark.open_account("a")
    earmark.deposit("a", "t1", 1)
    earmark.deposit("a", amount=2, transfer_id="t2")
    earmark.deposit("a", transfer_id="t3", amount=4)
    assert earmark.deposit(amount=8, transfer_id="t4", account_id="a").available == 15


def test_a_call_that_does_not_fit_the_signature_is_a_type_error(earmark):
    calls = {
        "missing a required argument: 'amount'": lambda: earmark.deposit("a", "t"),
        "too many positional arguments": lambda: earmark.orders("a", "filled"),
        "multiple values for argument 'account_id'": lambda: earmark.account("a", account_id="b"),
        "unexpected keyword argument 'colour'": lambda: earmark.account("a", colour="red"),
    }
    for complaint, call in calls.items():
        with pytest.raises(TypeError, match=complaint):
            call()


def test_each_sqlstate_has_its_exception(earmark):
    earmark.open_account("a", 100)
    earmark.deposit("a", "t", 1)
    order = earmark.place_order("a", "o", "AAPL", "buy", 1, 10)
    calls = {
        InvalidInput: lambda: earmark.deposit("a", "u", -5),
        NotFound: lambda: earmark.deposit("nobody", "t", 1),
        IdConflict: lambda: earmark.deposit("a", "t", 2),
        StaleVersion: lambda: earmark.cancel_order("a", "o", expected_version=order.version + 1),
        InsufficientFunds: lambda: earmark.withdraw("a", "w", 1000),
        LimitExceeded: lambda: earmark.batch([{}] * 10_001),
        WrongState: lambda: earmark.set_clock(order.placed_at),
    }
    for kind, call in calls.items():
        with pytest.raises(kind) as raised:
            call()
        cause = raised.value.__cause__
        assert (raised.value.sqlstate, raised.value.hint) == (cause.sqlstate, cause.diag.message_hint)
    assert pickle.loads(pickle.dumps(raised.value)).hint == raised.value.hint is not None


def test_a_missing_row_is_not_found_but_a_search_may_find_nothing(earmark):
    with pytest.raises(NotFound, match="account_id 'a', order_id 'o'"):
        earmark.order("a", "o")
    assert earmark.find_order("paper", "unknown") is None


def test_readers_filter_and_limit(earmark):
    for name in "abc":
        earmark.open_account(name, 10)
        earmark.place_order(name, "small", "AAPL", "buy", 1, 1)
        earmark.place_order(name, "large", "AAPL", "buy", 100, 1)
    assert [order.order_id for order in earmark.orders("b", state="rejected")] == ["large"]
    assert len(earmark.orders(None, limit=4)) == 4
    assert earmark.fills(None) == []


def test_every_reader_can_read_its_view(earmark):
    earmark.open_account("a", 100)
    earmark.set_price("AAPL", 10)
    order = earmark.place_order("a", "o", "AAPL", "buy", 2, 10)
    for order_id in ("o", "unknown"):
        earmark.report_fill("a", order_id, "f", 1, 10, order.placed_at)
    assert [fill.order_id for fill in earmark.fills("a")] == ["o"]
    assert [report.order_id for report in earmark.held_reports()] == ["unknown"]
    assert [incident.kind for incident in earmark.open_incidents()] == ["unknown_order"]
    assert sum(line.amount for line in earmark.ledger("a")) == 0
    assert earmark.portfolio("a").equity == earmark.leaderboard("paper")[0].equity == 100
    assert earmark.positions("a")[0].price == earmark.prices("AAPL")[0].price == 10
    assert earmark.pause_channel("paper") == earmark.channels("paper")[0]
    earmark.resolve_incident(earmark.open_incidents()[0].incident_id, "dismiss", "not ours")
    assert (earmark.open_incidents(), earmark.incidents()[0].note) == ([], "not ours")


def test_the_least_role_passes_the_schema_check_and_is_denied_the_rest(superuser_dsn):
    with psycopg.connect(superuser_dsn, options="-c role=earmark_feed") as conn:
        assert Earmark(conn).set_price("AAPL", 1).price == 1
        with pytest.raises(PermissionDenied):
            Earmark(conn).open_account("a")


def test_a_missing_schema_names_the_command_and_spares_the_transaction(empty_dsn):
    with psycopg.connect(empty_dsn) as conn:
        earmark = Earmark(conn)
        with pytest.raises(SchemaError, match="not installed.*`earmark migrate`"):
            earmark.open_account("a")
        migrate(conn)
        assert earmark.open_account("a").available == 0


@pytest.mark.parametrize(
    "ageing",
    [
        "delete from earmark_private.migrations where number = (select earmark.schema_version())",
        "create or replace function earmark.version() returns text language sql return '0.0.9'",
    ],
)
def test_an_old_schema_names_the_command(conn, earmark, ageing):
    conn.execute(ageing)
    with pytest.raises(SchemaError, match="this package needs.*`earmark migrate`"):
        earmark.open_account("a")
