"""Run one query on the caller's connection or pool, blocking or with asyncio.

Nothing here commits, prepares a statement or changes a session, so it is safe behind a transaction pooler.
"""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakSet

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format
from psycopg.rows import dict_row
from psycopg.types.numeric import NumericBinaryLoader
from psycopg_pool import AsyncConnectionPool, ConnectionPool

from earmark import sources
from earmark.errors import SchemaError, translated
from earmark.values import from_json

Row = dict[str, Any]


class Query(NamedTuple):
    """SQL with named placeholders, and their values."""

    sql: str
    parameters: Mapping[str, object]


# The catalog is asked first, because calling a missing function would abort the caller's transaction.
_INSTALLED = Query(
    "select 1 from pg_catalog.pg_proc as p join pg_catalog.pg_namespace as n on n.oid = p.pronamespace"
    " where n.nspname = 'earmark' and p.proname = 'schema_version'",
    {},
)
_VERSIONS = Query("select earmark.version(), earmark.schema_version()", {})
_checked: WeakSet[object] = WeakSet()


@cache
def _needed() -> tuple[str, int]:
    return sources.version(), max(sources.migrations(), default=0)


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _accept_schema(conn: object, versions: Sequence[Row]) -> None:
    if not versions:
        raise SchemaError("Earmark is not installed in this database: run `earmark migrate`")
    has_version, has_schema = versions[0].values()
    version, schema = _needed()
    if _release(has_version) < _release(version) or has_schema < schema:
        raise SchemaError(
            f"the database has Earmark {has_version} (migration {has_schema}), and this package needs"
            f" {version} (migration {schema}): run `earmark migrate`"
        )
    _checked.add(conn)


class _ExactJsonb(Loader):
    format = Format.BINARY

    def load(self, data: Buffer) -> Any:
        return from_json(bytes(data[1:]))  # The first byte is the format's version.


def _read_exactly(cursor: psycopg.Cursor[Row] | psycopg.AsyncCursor[Row]) -> None:
    """Read results in binary, which no DateStyle affects, and with our loaders, not the connection's."""
    cursor.format = Format.BINARY
    cursor.adapters.register_loader("jsonb", _ExactJsonb)
    cursor.adapters.register_loader("numeric", NumericBinaryLoader)


class Session:
    """Runs queries on a connection, inside its transaction, or on a pool, each in its own."""

    def __init__(self, connection: psycopg.Connection[Any] | ConnectionPool[Any]) -> None:
        if not isinstance(connection, psycopg.Connection | ConnectionPool):
            raise TypeError(
                f"expected a psycopg Connection or ConnectionPool, got {type(connection).__name__}"
            )
        self.connection = connection

    def fetch(self, query: Query) -> list[Row]:
        """Return the query's rows, once the schema is known to be recent enough."""
        source = self.connection
        with source.connection() if isinstance(source, ConnectionPool) else nullcontext(source) as conn:
            if conn not in _checked:
                _accept_schema(conn, self._run(conn, _INSTALLED) and self._run(conn, _VERSIONS))
            return self._run(conn, query)

    @staticmethod
    def _run(conn: psycopg.Connection[Any], query: Query) -> list[Row]:
        with translated(), psycopg.Cursor(conn, row_factory=dict_row) as cursor:
            _read_exactly(cursor)
            return cursor.execute(*query, prepare=False).fetchall()


class AsyncSession:
    """`Session` for asyncio."""

    def __init__(self, connection: psycopg.AsyncConnection[Any] | AsyncConnectionPool[Any]) -> None:
        if not isinstance(connection, psycopg.AsyncConnection | AsyncConnectionPool):
            raise TypeError(
                f"expected a psycopg AsyncConnection or AsyncConnectionPool, got {type(connection).__name__}"
            )
        self.connection = connection

    async def fetch(self, query: Query) -> list[Row]:
        """Return the query's rows, once the schema is known to be recent enough."""
        source = self.connection
        borrowed = source.connection() if isinstance(source, AsyncConnectionPool) else nullcontext(source)
        async with borrowed as conn:
            if conn not in _checked:
                _accept_schema(conn, await self._run(conn, _INSTALLED) and await self._run(conn, _VERSIONS))
            return await self._run(conn, query)

    @staticmethod
    async def _run(conn: psycopg.AsyncConnection[Any], query: Query) -> list[Row]:
        with translated():
            async with psycopg.AsyncCursor(conn, row_factory=dict_row) as cursor:
                _read_exactly(cursor)
                await cursor.execute(*query, prepare=False)
                return await cursor.fetchall()
