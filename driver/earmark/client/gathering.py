"""Sends the calls that pile up while one batch is in flight as the next batch.

A batch waits for no account. The calls of one that is locked are set aside, and so is a call that has to be
made singly. Only half of the pool's connections ever wait for a lock; what finds none of those free asks
again from time to time. So there is always a connection for the accounts that are not locked.

A router can hold no lock and pass on no `lock_timeout`. So there a locked account's calls always ask again,
and a call that is made singly waits on any connection.
"""

import asyncio
import copy
from collections.abc import AsyncIterator, Coroutine, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any
from weakref import WeakKeyDictionary, proxy

import psycopg
from psycopg_pool import AsyncConnectionPool

from earmark.client.batching import Batchable
from earmark.client.methods import FunctionCall, Method
from earmark.client.sessions import AsyncSession, Query, Row

MOST_CALLS = 10_000
_FEWEST_OF_A_CROWD = 100  # A smaller batch would not be worth its round trip and its commit.
_MOST_CALLS_A_TURN = 100  # For an account whose lock others want too.

ON_AN_ACCOUNT = frozenset({
    "deposit", "withdraw", "charge_fee", "record_income", "deposit_shares", "withdraw_shares",
    "place_order", "cancel_order", "amend_order", "adopt_order",
    "report_accepted", "report_rejected", "report_fill", "report_cancelled", "report_cancel_rejected",
    "report_amended", "report_amend_rejected", "report_correction", "report_status",
})  # fmt: skip
# These may wait for an account too. A batch has open_account, but cannot tell whether it would wait.
_WAITING_SINGLY = frozenset({
    "open_account", "close_order", "lock_accounts", "batch", "resolve_incident", "resolve_incidents",
    "extend_lease", "fail_message", "report_balances", "earmark_paper.step",
})  # fmt: skip

_TRY_BATCH = "select outcome, result::text from earmark.try_batch(%(calls)s) order by ordinal"
_LOCK = "select from earmark.lock_accounts(array[%(account_id)s])"
_DO_NOT_WAIT = Query("select pg_catalog.set_config('lock_timeout', '1ms', true)", {})
_FIRST_PAUSE, _LONGEST_PAUSE = 0.005, 0.25

# The call's rows; or a batch's outcome and JSON, with its time zone; or None, to make the call singly.
_Answer = list[Row] | tuple[str, str | None, tzinfo] | None


@dataclass(slots=True)
class _Call:
    query: Query
    text: str
    account_id: str | None
    answer: asyncio.Future[_Answer]
    pause: float = _FIRST_PAUSE

    def resolve(self, answer: _Answer) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)


class _Line:
    """Calls that wait their turn, and the task that serves them."""

    def __init__(self) -> None:
        self.calls: list[_Call] = []
        self.sent: list[_Call] | None = None
        self.task: asyncio.Task[None] | None = None

    def take(self, most: int | None = None) -> list[_Call]:
        """Remove calls from the head, and return those whose callers still wait."""
        taken = self.calls[:most]
        del self.calls[:most]
        return [call for call in taken if not call.answer.done()]

    def send(self, most: int) -> list[_Call]:
        """Take calls at the last moment, so that one that is cancelled before then is never made."""
        self.sent = self.take(most)
        return self.sent


class Gatherer:
    """Gathers the calls on one pool, whichever client makes them."""

    def __init__(self, pool: AsyncConnectionPool[Any], methods: type) -> None:
        self._pool: AsyncConnectionPool[Any] = proxy(pool)  # It must not keep its own key alive.
        batchable: Mapping[str, Method[Any, Any]] = {
            name: getattr(methods, name) for name in (*ON_AN_ACCOUNT, "set_price")
        }
        self._batchable = {name: Batchable(name, method) for name, method in batchable.items()}
        # Prices have locks of their own, which a batch does wait for.
        self._accounts, self._prices = _Line(), _Line()
        self._locked: dict[str | None, _Line] = {}
        self._waiting_connections = 0
        self._is_routed: bool | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    async def fetch(self, call: FunctionCall) -> list[Row]:
        """The rows of the call, once it is committed."""
        name = call.function
        batchable = self._batchable.get(name)
        if batchable is None:
            return await (self._singly(call) if name in _WAITING_SINGLY else self._plainly(call))
        text = batchable.write(call.parameters)
        if text is None:
            return await self._singly(call)

        account_id: Any = call.parameters.get("account_id")
        queued = _Call(call, text, account_id, asyncio.get_running_loop().create_future())
        self._queue(queued)
        try:
            answer = await queued.answer
        except asyncio.CancelledError:
            self._stop_waiting_for(account_id)
            raise
        if isinstance(answer, tuple):
            return batchable.read(*answer)
        return await self._singly(call) if answer is None else answer

    def _queue(self, call: _Call) -> None:
        line = self._prices if call.account_id is None else self._locked.get(call.account_id, self._accounts)
        line.calls.append(call)
        if line.task is None or line.task.done():
            line.task = self._start(self._send_all(line))

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work, name="earmark gathering")
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _send_all(self, line: _Line) -> None:
        answered = 0
        try:
            while line.calls:
                # A crowd goes in two halves, so that the server works on one while the other's callers run.
                half = max(_FEWEST_OF_A_CROWD, (len(line.calls) + answered + 1) // 2)
                answered = min(len(line.calls), half, MOST_CALLS)
                await self._send(line, min(half, MOST_CALLS))
        finally:
            # Any are left only if this task is cancelled, as when its event loop ends.
            for call in line.take():
                call.answer.cancel()

    async def _send(self, line: _Line, most: int) -> None:
        """Send the head of the line as one batch, and answer its callers."""
        with _failing_together(line):
            async with self._pool.connection() as conn, _without_begin(conn):
                if self._is_routed is None:
                    self._is_routed = await AsyncSession(conn).is_router()
                calls = line.send(most)
                rows = await _try_batch(AsyncSession(conn), calls)
                zone = conn.info.timezone
            for call, row in zip(calls, rows, strict=True):
                outcome = row["outcome"]
                if outcome != "busy":
                    call.resolve(None if outcome == "error" else (outcome, row["result"], zone))
                elif not call.answer.done():
                    self._set_aside(call)
            if self._locked:
                self._move_aside(line)

    async def _send_when_free(self, account_id: str | None, line: _Line) -> None:
        """Queue for the account's lock, and then make its calls in that transaction."""
        with _failing_together(line):
            async with self._pool.connection() as conn, conn.transaction():
                session = AsyncSession(conn)
                await session.fetch(Query(_LOCK, {"account_id": account_id}))
                # One by one: a batch under a lock that was taken before it would make a multixact.
                calls = line.send(_MOST_CALLS_A_TURN)
                results = [await session.fetch(call.query) for call in calls]
            for call, rows in zip(calls, results, strict=True):
                call.resolve(rows)

    def _set_aside(self, call: _Call) -> None:
        line = self._locked.get(call.account_id)
        if line is None:
            line = self._locked[call.account_id] = _Line()
            line.task = self._start(self._wait_for_account(call, line))
        line.calls.append(call)

    def _move_aside(self, line: _Line) -> None:
        """Keep the calls that piled up meanwhile behind those of their account that are set aside."""
        for call in line.take():
            self._queue(call)

    async def _wait_for_account(self, first: _Call, line: _Line) -> None:
        """Queue for the lock, or else pause. Then the account's calls, if any are left, rejoin the others."""
        try:
            if self._may_wait() and not self._is_routed:
                with self._waiting():
                    await self._send_when_free(first.account_id, line)
            else:
                await asyncio.sleep(first.pause)
                first.pause = min(2 * first.pause, _LONGEST_PAUSE)
        except BaseException:
            for call in line.take():
                call.answer.cancel()
            raise
        finally:
            if self._locked.get(first.account_id) is line:
                del self._locked[first.account_id]
        for call in line.take():
            self._queue(call)

    def _stop_waiting_for(self, account_id: str | None) -> None:
        """Free the connection that waits for an account, if no caller is left."""
        line = self._locked.get(account_id)
        if line and line.task and line.sent is None and all(call.answer.done() for call in line.calls):
            del self._locked[account_id]
            line.task.cancel()

    async def _singly(self, query: Query) -> list[Row]:
        """Make a call that may have to wait for a lock."""
        pause = _FIRST_PAUSE
        while not (self._may_wait() or self._is_routed):
            with suppress(psycopg.errors.LockNotAvailable):
                async with self._pool.connection() as conn, conn.transaction():
                    self._is_routed = await AsyncSession(conn).is_router()
                    if self._is_routed:
                        break
                    await AsyncSession(conn).fetch(_DO_NOT_WAIT)
                    return await AsyncSession(conn).fetch(query)
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
        with self._waiting():
            return await self._plainly(query)

    async def _plainly(self, query: Query) -> list[Row]:
        return await AsyncSession(self._pool).fetch(query)

    def _may_wait(self) -> bool:
        return self._waiting_connections < self._pool.max_size // 2

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        self._waiting_connections += 1
        try:
            yield
        finally:
            self._waiting_connections -= 1


_gatherers: WeakKeyDictionary[AsyncConnectionPool[Any], Gatherer] = WeakKeyDictionary()


def gatherer_of(pool: AsyncConnectionPool[Any], methods: type) -> Gatherer:
    """The pool's one gatherer. `methods` is the class that declares the methods."""
    if pool not in _gatherers:
        _gatherers[pool] = Gatherer(pool, methods)
    return _gatherers[pool]


@asynccontextmanager
async def _without_begin(conn: psycopg.AsyncConnection[Any]) -> AsyncIterator[None]:
    """Let one statement be its own transaction, so that it leaves before other tasks get their turn."""
    if conn.autocommit or conn.isolation_level is not None or conn.read_only is not None:
        yield
        return
    await conn.set_autocommit(True)
    try:
        yield
    finally:
        with suppress(psycopg.Error):  # The pool throws such a connection away.
            await conn.set_autocommit(False)


async def _try_batch(session: AsyncSession, calls: Sequence[_Call]) -> list[Row]:
    if not calls:
        return []
    return await session.fetch(Query(_TRY_BATCH, {"calls": f"[{','.join([call.text for call in calls])}]"}))


@contextmanager
def _failing_together(line: _Line) -> Iterator[None]:
    """Pass the block's failure on to the callers whom it concerns."""
    present = len(line.calls)
    try:
        yield
    except Exception as error:
        # An error from before the sending, such as a timeout, is only for those who have waited that long.
        _fail(line.take(present) if line.sent is None else line.sent, error, was_sent=line.sent is not None)
    except BaseException:
        for call in line.sent or ():
            call.answer.cancel()
        raise
    finally:
        line.sent = None


def _fail(calls: Sequence[_Call], error: Exception, *, was_sent: bool) -> None:
    """Give the callers what their single calls would have got."""
    # A batch that the server has refused is rolled back, and the cause may be any one call, or their number.
    sqlstate = getattr(error, "sqlstate", None) or ""
    is_lost = isinstance(error, psycopg.OperationalError) and (
        not sqlstate or sqlstate.startswith(("08", "57P"))
    )
    has_timed_out = not was_sent and isinstance(error, psycopg.OperationalError)
    for call in calls:
        if call.answer.done():
            continue
        if is_lost or has_timed_out:
            # A copy, because raising an exception adds the caller's frames to it.
            own = copy.copy(error)
            own.__cause__ = error
            call.answer.set_exception(own)
        else:
            call.answer.set_result(None)
