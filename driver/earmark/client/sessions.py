"""Run one query on the caller's connection or pool, blocking or with asyncio.

Nothing here commits or changes a session. Unless asked to prepare, it is safe behind a transaction pooler.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary, proxy

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format, TransactionStatus
from psycopg.rows import RowMaker, dict_row
from psycopg.types.numeric import NumericBinaryLoader
from psycopg_pool import AsyncConnectionPool, ConnectionPool

from earmark.client.values import DECODER
from earmark.errors import SchemaError, WrongState, translated
from earmark.schema import sources

Row = dict[str, Any]
C = TypeVar("C", psycopg.Cursor[Row], psycopg.AsyncCursor[Row])


class Query(NamedTuple):
    """SQL with named placeholders, and their values."""

    sql: str
    parameters: Mapping[str, object]
    # The same, fit to be prepared: it names its columns, so that an upgrade which adds one does not break it.
    lasting_sql: str | None = None

    @property
    def function(self) -> str | None:
        """The name of the function, if the query is one call of one."""
        return None


# The catalog is asked first, because calling a missing function would abort the caller's transaction.
_INSTALLED = Query(
    "select pg_catalog.to_regnamespace('earmark_router') is not null as is_router"
    " from pg_catalog.pg_proc as p join pg_catalog.pg_namespace as n on n.oid = p.pronamespace"
    " where n.nspname = 'earmark' and p.proname = 'schema_version'",
    {},
)
_VERSIONS = Query("select earmark.version(), earmark.schema_version()", {})
_WRITERS = Query(
    "select p.proname::text from pg_catalog.pg_proc as p"
    " where p.pronamespace = 'earmark'::pg_catalog.regnamespace and p.provolatile = 'v'"
    " union all select 'earmark_paper.step'",
    {},
)
_MOST_CURSORS = 64


@cache
def _needed() -> tuple[str, int]:
    return sources.version(), max(sources.migrations(), default=0)


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _require_schema(versions: Sequence[Row]) -> None:
    if not versions:
        raise SchemaError("Earmark is not installed in this database: run `earmark migrate`")
    has_version, has_schema = versions[0].values()
    version, schema = _needed()
    if _release(has_version) < _release(version) or has_schema < schema:
        raise SchemaError(
            f"the database has Earmark {has_version} (migration {has_schema}), and this package needs"
            f" {version} (migration {schema}): run `earmark migrate`"
        )


class _ExactJsonb(Loader):
    format = Format.BINARY

    def load(self, data: Buffer) -> Any:
        # The first byte is the format's version, and the server's text needs no trimming.
        return DECODER.raw_decode(str(data[1:], "utf-8"))[0]


class _NamedRows:
    """`dict_row` for a cursor of one statement, whose columns change only when an upgrade adds some."""

    _count: int | None = None
    _make: RowMaker[Row]

    def __call__(self, cursor: psycopg.Cursor[Any] | psycopg.AsyncCursor[Any]) -> RowMaker[Row]:
        count = None if cursor.pgresult is None else cursor.pgresult.nfields
        if count is None or count != self._count:
            self._count, self._make = count, dict_row(cursor)
        return self._make


class _Cursors(Generic[C]):
    """A connection's idle cursors, one for each statement: setting one up costs as much as using it.

    A cursor in use is taken out, so threads and tasks never share one. One whose query fails is not put back.
    """

    def __init__(self, kind: type[C], conn: psycopg.BaseConnection[Any]) -> None:
        self._kind: type[C] = kind
        # A cursor holds on to its connection, and these must not keep it alive.
        self._conn: Any = proxy(conn)
        self._idle: dict[object, C] = {}
        self.routed_writes: Collection[object] = ()  # On a router, the functions that write.

    def take(self, sql: str) -> tuple[object, C]:
        """Return a cursor, and the key under which to put it back."""
        # A cursor's loaders remember these two settings, which the caller may change at any time.
        setting = self._conn.pgconn.parameter_status
        key = sql, setting(b"client_encoding"), setting(b"TimeZone")
        return key, self._idle.pop(key, None) or self._new()

    def put_back(self, key: object, cursor: C) -> None:
        """Keep a cursor whose rows have been read, but not the memory of its result."""
        if cursor.pgresult is not None:
            cursor.pgresult.clear()
        if len(self._idle) >= _MOST_CURSORS:
            self._idle.clear()
        self._idle[key] = cursor

    def _new(self) -> C:
        """Results are read in binary, which no DateStyle affects, and with our loaders."""
        cursor = self._kind(self._conn, row_factory=_NamedRows())
        cursor.format = Format.BINARY
        cursor.adapters.register_loader("jsonb", _ExactJsonb)
        cursor.adapters.register_loader("numeric", NumericBinaryLoader)
        return cursor


def _commits_each_call(conn: psycopg.BaseConnection[Any]) -> bool:
    return conn.autocommit and conn.info.transaction_status == TransactionStatus.IDLE


def require_transaction(source: object, function: str) -> None:
    """Raise unless a call on this connection or pool is part of the caller's transaction."""
    if not isinstance(source, psycopg.BaseConnection) or _commits_each_call(source):
        raise WrongState(
            f"{function} needs your transaction, and here it would commit by itself",
            "Call it on a connection, inside `with connection.transaction()`.",
        )


def _refuse_in_transaction(conn: psycopg.BaseConnection[Any], query: Query) -> None:
    if not _commits_each_call(conn):
        raise WrongState(
            f"{query.function} through a router commits by itself, so it cannot be part of your transaction",
            "Call it in autocommit or on a pool. For a transaction, connect to node_dsn(the owner's id).",
        )


# The connections whose schema has been found recent enough.
_checked: WeakKeyDictionary[object, _Cursors[Any]] = WeakKeyDictionary()


class Session:
    """Runs queries on a connection, inside its transaction, or on a pool, each in its own."""

    def __init__(
        self, connection: psycopg.Connection[Any] | ConnectionPool[Any], *, prepare: bool = False
    ) -> None:
        if not isinstance(connection, psycopg.Connection | ConnectionPool):
            raise TypeError(
                f"expected a psycopg Connection or ConnectionPool, got {type(connection).__name__}"
            )
        self.connection = connection
        self._prepare = prepare

    def fetch(self, query: Query) -> list[Row]:
        """Return the query's rows, once the schema is known to be recent enough."""
        source = self.connection
        if isinstance(source, psycopg.Connection):
            cursors = _checked.get(source) or self._check(source)
            if cursors.routed_writes and query.function in cursors.routed_writes:
                _refuse_in_transaction(source, query)
            return self._run(cursors, query)
        with source.connection() as conn:
            return self._run(_checked.get(conn) or self._check(conn), query)

    def is_router(self) -> bool:
        """Whether the database is a cluster's router. Only a connection's first call asks the server."""
        with self._borrowed() as conn:
            return bool((_checked.get(conn) or self._check(conn)).routed_writes)

    def _borrowed(self) -> AbstractContextManager[psycopg.Connection[Any]]:
        source = self.connection
        return nullcontext(source) if isinstance(source, psycopg.Connection) else source.connection()

    def _check(self, conn: psycopg.Connection[Any]) -> _Cursors[psycopg.Cursor[Row]]:
        cursors = _Cursors(psycopg.Cursor[Row], conn)
        installed = self._run(cursors, _INSTALLED)
        _require_schema(installed and self._run(cursors, _VERSIONS))
        if installed[0]["is_router"]:
            cursors.routed_writes = {row["proname"] for row in self._run(cursors, _WRITERS)}
        _checked[conn] = cursors
        return cursors

    def _run(self, cursors: _Cursors[psycopg.Cursor[Row]], query: Query) -> list[Row]:
        lasting = query.lasting_sql if self._prepare else None
        key, cursor = cursors.take(lasting or query.sql)
        try:
            rows = cursor.execute(lasting or query.sql, query.parameters, prepare=bool(lasting)).fetchall()
        except psycopg.Error:
            with translated():
                raise
        cursors.put_back(key, cursor)
        return rows


class AsyncSession:
    """`Session` for asyncio."""

    def __init__(
        self, connection: psycopg.AsyncConnection[Any] | AsyncConnectionPool[Any], *, prepare: bool = False
    ) -> None:
        if not isinstance(connection, psycopg.AsyncConnection | AsyncConnectionPool):
            raise TypeError(
                f"expected a psycopg AsyncConnection or AsyncConnectionPool, got {type(connection).__name__}"
            )
        self.connection = connection
        self._prepare = prepare

    async def fetch(self, query: Query) -> list[Row]:
        """Return the query's rows, once the schema is known to be recent enough."""
        source = self.connection
        if isinstance(source, psycopg.AsyncConnection):
            cursors = _checked.get(source) or await self._check(source)
            if cursors.routed_writes and query.function in cursors.routed_writes:
                _refuse_in_transaction(source, query)
            return await self._run(cursors, query)
        async with source.connection() as conn:
            return await self._run(_checked.get(conn) or await self._check(conn), query)

    async def is_router(self) -> bool:
        """Whether the database is a cluster's router. Only a connection's first call asks the server."""
        async with self._borrowed() as conn:
            return bool((_checked.get(conn) or await self._check(conn)).routed_writes)

    def _borrowed(self) -> AbstractAsyncContextManager[psycopg.AsyncConnection[Any]]:
        source = self.connection
        return nullcontext(source) if isinstance(source, psycopg.AsyncConnection) else source.connection()

    async def _check(self, conn: psycopg.AsyncConnection[Any]) -> _Cursors[psycopg.AsyncCursor[Row]]:
        cursors = _Cursors(psycopg.AsyncCursor[Row], conn)
        installed = await self._run(cursors, _INSTALLED)
        _require_schema(installed and await self._run(cursors, _VERSIONS))
        if installed[0]["is_router"]:
            cursors.routed_writes = {row["proname"] for row in await self._run(cursors, _WRITERS)}
        _checked[conn] = cursors
        return cursors

    async def _run(self, cursors: _Cursors[psycopg.AsyncCursor[Row]], query: Query) -> list[Row]:
        lasting = query.lasting_sql if self._prepare else None
        key, cursor = cursors.take(lasting or query.sql)
        try:
            await cursor.execute(lasting or query.sql, query.parameters, prepare=bool(lasting))
            rows = await cursor.fetchall()
        except psycopg.Error:
            with translated():
                raise
        cursors.put_back(key, cursor)
        return rows
