"""A gathered call ends as the single call does, and a locked account delays only its own callers."""

import asyncio
import functools
import gc
import weakref
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from decimal import Decimal

import psycopg
import pytest
from psycopg.conninfo import make_conninfo
from psycopg_pool import AsyncConnectionPool, PoolClosed

from concurrency.server import multixacts
from earmark import AsyncEarmark, Earmark, InsufficientFunds, PermissionDenied
from earmark.client import gathering
from earmark.client.values import JsonText

AT = datetime(2030, 1, 7, 15, 0, 0, 120000, UTC)
WAITING = (
    "select count(*) from pg_stat_activity where wait_event_type = 'Lock' and datname = current_database()"
)


def in_a_loop(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(asyncio.wait_for(test(*arguments, **fixtures), 120))

    return run


@asynccontextmanager
async def client(dsn, size=4, gather=True, **options):
    async with AsyncConnectionPool(dsn, min_size=size, open=False, kwargs=options) as pool:
        await pool.wait()
        yield AsyncEarmark(pool, gather=gather)


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def at_once(calls):
    return asyncio.gather(*calls, return_exceptions=True)


@pytest.fixture
def accounts(earmark):
    earmark.configure("allow_set_clock", True)
    earmark.set_clock(AT)
    earmark.create_channel("broker", "venue")
    names = ["ann", "bob", *(f"locked {n}" for n in range(6))]
    earmark.batch({"call": "open_account", "account_id": name, "venue": "broker"} for name in names)
    return names


@pytest.fixture
def holder(dsn):
    with psycopg.connect(dsn) as connection:
        yield Earmark(connection)


@pytest.fixture
def batches(monkeypatch):
    """The size of each batch that the server has answered."""
    sizes, send = [], gathering._try_batch

    async def counted(session, calls):
        rows = await send(session, calls)
        sizes.append(len(rows))
        return rows

    monkeypatch.setattr(gathering, "_try_batch", counted)
    return sizes


def on_deposit(conn, action, *, at_commit=False):
    conn.execute(f"""
        create function act() returns trigger language plpgsql as $$ begin {action}; return new; end $$;
        create constraint trigger act after insert on earmark_private.transfers
        {"initially deferred" if at_commit else ""} for each row execute function act()""")


# Each is a method and its arguments after the account. The good ones have every batchable function.
GOOD = [
    ("deposit", "t1", "1000.000000000000000001"),
    ("withdraw", "t2", Decimal("1E+1")),
    ("charge_fee", "t3", 1, 'a "quoted\\" é 😀'),
    ("deposit_shares", "t4", " abc", 3, "0.5", None),
    ("withdraw_shares", "out", "abc", 1, "0.75"),
    ("record_income", "interest", "0.25", "abc"),
    (
        "place_order",
        "o",
        "abc",
        "BUY",
        10,
        "9.5",
        "day",
        datetime(2030, 7, 1, tzinfo=UTC),
        {"a": [0.1, None]},
    ),
    ("report_accepted", "o", "V"),
    ("amend_order", "o", "m", 20, None, 2),
    ("report_amend_rejected", "o", "m"),
    ("report_amended", "o", "theirs", AT, 9),
    ("report_fill", "o", "f", 3, 9, AT),
    ("report_fill", "o", "f", 3, 9, AT),
    ("report_correction", "o", "f", "c", 2, 9, AT),
    ("report_status", "o", 2, AT),
    ("cancel_order", "o"),
    ("report_cancel_rejected", "o"),
    ("report_cancelled", "o", AT),
    ("cancel_order", "o", None),
    ("adopt_order", "p", "abc", "sell", 1),
    ("report_rejected", "unknown"),
    ("place_order", "poor", "abc", "buy", 10**6, 1),
]
ODD = [
    ("withdraw", "t5", 10**6),
    ("deposit", "t1", 5),
    ("deposit", "t6", -5),
    ("deposit", "t7", "five"),
    ("deposit", "t8", "\t5"),
    ("deposit", "t9", [5]),
    ("deposit", None, 5),
    ("deposit", "t10", "1e999999"),
    ("cancel_order", "none"),
    ("cancel_order", "p", 99),
    ("report_fill", "o", "g", 1, 9, AT, None),
    ("report_fill", "o", "h", 1, 9, "2030-01-07 10:00"),
    ("report_cancel_rejected", "o", None),
    ("place_order", "q", "abc", "buy", 1, 1, None),
    *(
        ("place_order", f"r{n}", "abc", "buy", 1, 1, "gtc", None, JsonText(text))
        for n, text in enumerate(["null", "{", '{"a":"\\u0000"}', '{"a":NaN}', '{}},{"call":"set_price"'])
    ),
    ("close_order", "p", "Lost."),
]


@pytest.mark.parametrize("options", [{}, {"autocommit": True, "client_encoding": "UTF8"}])
@in_a_loop
async def test_each_row_and_exception_is_that_of_the_single_call(dsn, accounts, batches, options):
    async def story(earmark, account_id, calls):
        ends = []
        for name, *arguments in calls:
            [end] = await at_once([getattr(earmark, name)(account_id, *arguments)])
            ends.append(repr(end).replace(account_id, "X"))
        return ends

    zoned = make_conninfo(dsn, options="-c TimeZone=America/New_York -c DateStyle=German")
    async with client(zoned, **options) as gathered, client(zoned, gather=False, **options) as single:
        assert repr(await gathered.set_price("abc", "9.10", AT)) == repr(
            await single.set_price("abc", "9.10")
        )
        assert await story(gathered, "ann", GOOD) == (ends := await story(single, "bob", GOOD))
        assert (len(batches), [end for end in ends if "Order(" not in end and "must" in end]) == (
            len(GOOD) + 1,
            [],
        )
        assert await story(gathered, "ann", ODD) == await story(single, "bob", ODD)
    assert {name for name, *_ in GOOD} == gathering.ON_AN_ACCOUNT


def test_every_call_on_an_account_that_a_batch_takes_is_gathered(conn):
    names = conn.execute("select name from earmark_private.batchable() where 'account_id' = any(arguments)")
    assert {name for (name,) in names} - {"open_account"} == gathering.ON_AN_ACCOUNT


@in_a_loop
async def test_no_call_on_a_locked_account_takes_the_whole_pool(dsn, earmark, accounts, holder):
    holder.lock_accounts(["bob"])
    async with client(dsn, 2) as gathered:
        late = at_once(
            [
                *(gathered.record_income("bob", f"in {n}", 1) for n in range(2)),
                *(gathered.withdraw_shares("bob", f"out {n}", "abc", 1, 1) for n in range(2)),
                *(gathered.report_balances("broker", f"s{n}", AT, 0, {}, "bob") for n in range(2)),
                *(gathered.paper_step("bob") for _ in range(2)),
            ]
        )
        await until(lambda: earmark.connection.execute(WAITING).fetchone()[0] >= 1)
        assert (await gathered.deposit("ann", "t", 1)).available == 1
        holder.connection.commit()
        assert [end for end in await late if isinstance(end, Exception)] == []
    assert earmark.account("bob").available == 4


@in_a_loop
async def test_calls_that_pile_up_go_as_one_batch_in_their_order_and_return_after_its_commit(
    dsn, earmark, accounts, batches
):
    async def deposit(number):
        row = await gathered.deposit("ann", str(number), 1)
        assert earmark.account("ann").available >= row.available
        return row.available

    async with client(dsn) as gathered:
        ends = await at_once([*map(deposit, range(50)), gathered.withdraw("bob", "w", 1)])
    assert (ends[:50], type(ends[50]), batches) == (list(range(1, 51)), InsufficientFunds, [51])


@in_a_loop
async def test_a_crowd_goes_in_two_halves_and_leaves_the_pools_connections_as_they_were(
    dsn, accounts, batches
):
    async with AsyncConnectionPool(dsn, min_size=1, open=False) as pool:
        await pool.wait()
        gathered = AsyncEarmark(pool, gather=True)
        rows = await asyncio.gather(*(gathered.deposit("ann", f"t{n}", 1) for n in range(300)))
        assert ([row.available for row in rows], batches) == (list(range(1, 301)), [150, 150])
        async with pool.connection() as conn:
            assert not conn.autocommit


@in_a_loop
async def test_a_batch_never_has_more_calls_than_the_server_takes(
    dsn, earmark, accounts, batches, monkeypatch
):
    with pytest.raises(Exception, match=f"at most {gathering.MOST_CALLS} calls"):
        earmark.try_batch([{}] * (gathering.MOST_CALLS + 1))
    monkeypatch.setattr(gathering, "MOST_CALLS", 4)
    async with client(dsn) as gathered:
        await asyncio.gather(*(gathered.deposit("ann", str(n), 1) for n in range(10)))
    assert batches == [4, 4, 2]


@pytest.mark.parametrize("size", [1, 2, 4])
@in_a_loop
async def test_locked_accounts_delay_only_their_own_callers(dsn, earmark, accounts, holder, size):
    locked = holder.lock_accounts(accounts[2:])
    async with client(dsn, size) as gathered:
        # Each through a client of its own: the pool is what they share.
        late = [
            asyncio.create_task(call)
            for name in locked
            for own in [AsyncEarmark(gathered.connection, gather=True)]
            for call in [
                *(own.deposit(name, str(n), 1) for n in range(5)),
                own.open_account(name, 0, "broker"),
            ]
        ]
        await until(lambda: earmark.connection.execute(WAITING).fetchone()[0] >= size // 2)
        for number in range(1, 6):
            assert (await gathered.deposit("ann", str(number), 1)).available == number
        with pytest.raises(InsufficientFunds):
            await gathered.withdraw("ann", "w", 6)
        assert (await gathered.open_account("new")).available == (await gathered.account("bob")).available
        assert not any(task.done() for task in late)
        holder.connection.commit()
        rows = await asyncio.gather(*late)
    assert [row.available for n, row in enumerate(rows) if n % 6 < 5] == [1, 2, 3, 4, 5] * len(locked)


@in_a_loop
async def test_a_call_on_a_locked_account_takes_its_place_in_the_queue(dsn, earmark, accounts, holder):
    """Or an account whose lock goes from one client straight to the next would starve."""
    holder.lock_accounts(["ann"])
    before = multixacts(earmark.connection)
    async with client(dsn) as gathered, await psycopg.AsyncConnection.connect(dsn) as next_holder:
        deposit = asyncio.create_task(gathered.deposit("ann", "t", 1))
        await until(lambda: earmark.connection.execute(WAITING).fetchone() == (1,))
        locking = asyncio.create_task(AsyncEarmark(next_holder).lock_accounts(["ann"]))
        await until(lambda: earmark.connection.execute(WAITING).fetchone() == (2,))
        holder.connection.commit()
        assert (await deposit).available == 1
        await locking
    assert multixacts(earmark.connection) == before


@in_a_loop
async def test_a_refused_call_among_those_of_a_locked_account_fails_alone(
    dsn, conn, earmark, accounts, holder
):
    holder.lock_accounts(["ann"])
    async with client(dsn) as gathered:
        ends = at_once([gathered.deposit("ann", "t", 1), gathered.withdraw("ann", "w", 5)])
        await until(lambda: conn.execute(WAITING).fetchone() == (1,))
        holder.connection.commit()
        deposit, withdrawal = await ends
    assert (deposit, deposit.available, type(withdrawal)) == (earmark.account("ann"), 1, InsufficientFunds)


@in_a_loop
async def test_the_sessions_lock_timeout_reaches_the_callers(dsn, accounts, holder):
    holder.lock_accounts(["ann"])
    async with client(make_conninfo(dsn, options="-c lock_timeout=100ms")) as gathered:
        ends = await at_once(
            gathered.deposit(name, str(n), 1) for n, name in enumerate(["ann", "bob", "ann"])
        )
    assert [getattr(end, "sqlstate", None) for end in ends] == ["55P03", None, "55P03"]
    assert isinstance(ends[0], psycopg.errors.LockNotAvailable) and ends[0] is not ends[2]


@in_a_loop
async def test_a_call_that_is_cancelled_while_it_waits_is_never_made(dsn, earmark, accounts, holder):
    def waiting():
        return earmark.connection.execute(WAITING).fetchone()[0]

    holder.lock_accounts(["ann", "bob"])
    async with client(dsn) as gathered:
        calls = [("ann", "1", 1), ("ann", "2", 2), ("bob", "1", 4), ("locked 0", "1", 8)]
        dropped, kept, alone, unsent = (asyncio.create_task(gathered.deposit(*call)) for call in calls)
        await asyncio.sleep(0)
        unsent.cancel()
        await until(lambda: waiting() == 2)
        dropped.cancel(), alone.cancel()
        await until(lambda: waiting() == 1)
        holder.connection.commit()
        await kept
        assert (await gathered.deposit("bob", "2", 16)).available == 16
    assert sum(account.available for account in earmark.accounts()) == 18


@in_a_loop
async def test_cancelling_a_call_in_flight_disturbs_no_other(dsn, conn, accounts, holder):
    on_deposit(conn, "perform pg_advisory_xact_lock(1)")
    holder.connection.execute("select pg_advisory_xact_lock(1)")
    async with client(dsn) as gathered:
        first, second = (asyncio.create_task(gathered.deposit(name, "t", 1)) for name in ("ann", "bob"))
        await until(lambda: conn.execute(WAITING).fetchone() == (1,))
        first.cancel()
        holder.connection.commit()
        assert (await second).available == 1 and first.cancelled()


@in_a_loop
async def test_a_lost_connection_is_each_callers_error_and_the_next_call_works(dsn, conn, accounts, holder):
    on_deposit(conn, "perform pg_advisory_xact_lock(1)")
    holder.connection.execute("select pg_advisory_xact_lock(1)")
    async with client(dsn) as gathered:
        ends = at_once(gathered.deposit(name, "t", 1) for name in ("ann", "bob"))
        await until(lambda: conn.execute(WAITING).fetchone() == (1,))
        conn.execute(WAITING.replace("count(*)", "pg_terminate_backend(pid)"))
        assert [type(end) for end in await ends] == [psycopg.errors.AdminShutdown] * 2
        holder.connection.commit()
        assert (await gathered.deposit("ann", "t", 1)).available == 1
    with pytest.raises(PoolClosed):
        await gathered.deposit("ann", "t", 1)


@pytest.mark.parametrize(
    ("sqlstate", "at_commit"), [("40P01", False), ("40001", False), ("53100", False), ("23505", True)]
)
@in_a_loop
async def test_an_error_that_fails_the_batch_reaches_only_the_caller_who_causes_it(
    dsn, conn, earmark, accounts, sqlstate, at_commit
):
    on_deposit(
        conn, f"if new.account_id = 'bob' then raise sqlstate '{sqlstate}'; end if", at_commit=at_commit
    )
    async with client(dsn) as gathered:
        ann, bob = await at_once(gathered.deposit(name, "t", 1) for name in ("ann", "bob"))
    assert (ann, bob.sqlstate, earmark.account("bob").available) == (earmark.account("ann"), sqlstate, 0)


@pytest.mark.parametrize("role", ["earmark_reader", "earmark_client"])
@in_a_loop
async def test_a_call_outside_the_role_is_refused_by_its_own_name(superuser_dsn, accounts, role):
    async with client(make_conninfo(superuser_dsn, options=f"-c role={role}")) as gathered:
        with pytest.raises(PermissionDenied, match="function deposit"):
            await gathered.deposit("ann", "t", 1)


@in_a_loop
async def test_gathering_needs_a_pool_and_does_not_keep_it_alive(dsn, accounts):
    async with await psycopg.AsyncConnection.connect(dsn) as connection:
        with pytest.raises(TypeError, match="needs an AsyncConnectionPool"):
            AsyncEarmark(connection, gather=True)
    async with client(dsn) as gathered:
        await gathered.deposit("ann", "t", 1)
    pool = weakref.ref(gathered.connection)
    del gathered
    await asyncio.sleep(0)
    gc.collect()
    assert pool() is None
