"""The two clients. Their methods are declared once, by subject, in `api`."""

from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg_pool import AsyncConnectionPool

from earmark.client.api.accounts import AccountMethods
from earmark.client.api.books import BookMethods
from earmark.client.api.halts import HaltMethods
from earmark.client.api.health import HealthMethods
from earmark.client.api.markets import MarketMethods
from earmark.client.api.nodes import NodeMethods
from earmark.client.api.operations import OperationMethods
from earmark.client.api.orders import OrderMethods
from earmark.client.api.outbox import OutboxMethods
from earmark.client.api.paper import PaperMethods
from earmark.client.api.reports import ReportMethods
from earmark.client.api.sagas import SagaMethods
from earmark.client.gathering import gatherer_of
from earmark.client.logins import with_login
from earmark.client.methods import FunctionCall
from earmark.client.sessions import AsyncSession, Query, Row, Session


class Methods(
    AccountMethods,
    OrderMethods,
    ReportMethods,
    OutboxMethods,
    OperationMethods,
    BookMethods,
    MarketMethods,
    HaltMethods,
    PaperMethods,
    SagaMethods,
    HealthMethods,
    NodeMethods,
):
    """A method for each public SQL function, and readers of the main views."""


class Earmark(Methods, Session):
    """Earmark over a psycopg connection or pool.

    On a connection, a call is part of the caller's transaction, and Earmark never commits.
    On a pool, each call borrows a connection and is a transaction of its own.
    Through a cluster's router a write commits by itself, so inside a transaction it is refused.
    With `prepare`, calls of functions are prepared statements, unless the connection forbids those.
    """

    def node_dsns(self) -> list[str]:
        """Each node's connection string, with this login and password. A single installation is one node."""
        addresses: Sequence[str | None]
        addresses = [node.dsn for node in self.nodes()] if self.is_router() else [None]
        with self._borrowed() as conn:
            return [with_login(address, conn.info) for address in addresses]

    def node_dsn(self, key: str) -> str:
        """Where to connect for a transaction of your own on this account, or the saga of this business id."""
        node = self.node_of(key) if self.is_router() else 0
        return self.node_dsns()[node]


class AsyncEarmark(Methods, AsyncSession):
    """`Earmark` for asyncio: the same methods, awaited, over an async connection or pool.

    With `gather`, on a pool, the calls that pile up while one batch is in flight are sent as the next batch.
    Each caller still gets its own row or exception, after the commit.
    """

    def __init__(
        self,
        connection: psycopg.AsyncConnection[Any] | AsyncConnectionPool[Any],
        gather: bool = False,
        *,
        prepare: bool = False,
    ) -> None:
        super().__init__(connection, prepare=prepare)
        self._gatherer = None
        if gather:
            if not isinstance(connection, AsyncConnectionPool):
                raise TypeError(
                    "gather=True needs an AsyncConnectionPool: a call on a connection is in your transaction"
                )
            self._gatherer = gatherer_of(connection, Methods)

    async def node_dsns(self) -> list[str]:
        """Each node's connection string, with this login and password. A single installation is one node."""
        addresses: Sequence[str | None]
        addresses = [node.dsn for node in await self.nodes()] if await self.is_router() else [None]
        async with self._borrowed() as conn:
            return [with_login(address, conn.info) for address in addresses]

    async def node_dsn(self, key: str) -> str:
        """Where to connect for a transaction of your own on this account, or the saga of this business id."""
        node = await self.node_of(key) if await self.is_router() else 0
        return (await self.node_dsns())[node]

    async def fetch(self, query: Query) -> list[Row]:
        if self._gatherer is not None and isinstance(query, FunctionCall):
            return await self._gatherer.fetch(query)
        return await super().fetch(query)
