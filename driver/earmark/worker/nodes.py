"""Takes the one worker of a venue's channel to each of a cluster's nodes.

A venue has one adapter and one stream of reports, however many nodes have its accounts. So its worker stays
connected to the router, and steps over to a node for whatever needs a transaction there.
"""

import logging
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent import futures
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, TypeVar

import psycopg

from earmark import Earmark
from earmark.client.sessions import Query
from earmark.worker.connections import Connection, connect
from earmark.worker.faults import Backoff, TryAgain, describe

if TYPE_CHECKING:
    from earmark.worker.shift import Shift

log = logging.getLogger("earmark.worker")

T = TypeVar("T")
REFRESH_SECONDS = 5
_NODES_OF = "select key, earmark.node_of(key) as node from unnest(%(keys)s::text[]) as key"


class NodeDown(TryAgain):
    """One node cannot be reached. What was sent to it last may or may not have been committed."""


class Nodes:
    """A single installation, whose only node is the worker's own connection."""

    def numbers(self) -> list[int]:
        return [0]

    def of(self, account_ids: Collection[str]) -> dict[str, int]:
        """Each account's node."""
        return dict.fromkeys(account_ids, 0)

    def at(self, node: int) -> AbstractContextManager[None]:
        """In the block, the shift works on that node. Raises ``NodeDown``."""
        return nullcontext()

    def at_owner(self, account_id: str) -> AbstractContextManager[None]:
        return self.at(self.of([account_id])[account_id])

    def refresh(self) -> bool:
        """Whether the nodes have changed, as by a split."""
        return False

    def close(self) -> None:
        """Close the connections to the nodes."""

    def each(self, work: Callable[[], T]) -> tuple[list[T], NodeDown | None]:
        """The work's result on each node that is up, and why if one is not."""
        results, down = [], None
        for node in self.numbers():
            try:
                with self.at(node):
                    results.append(work())
            except NodeDown as error:
                down = error
        return results, down

    def first(self, work: Callable[[], T]) -> T:
        """Do the work on the first node that is up."""
        *others, last = self.numbers()
        for node in others:
            with suppress(NodeDown), self.at(node):
                return work()
        with self.at(last):
            return work()


class _Link:
    """The connection to one node. It is made again on another thread, so that a dead host stalls nobody."""

    def __init__(self, dsn: str, name: str, clock: Callable[[], float]) -> None:
        self._dsn, self._name, self._clock = dsn, name, clock
        self._pauses = Backoff(0.1, 5)
        self._next_try = clock()
        self._error: str | None = None
        self._attempt: futures.Future[Connection] | None = self._connect()

    def connection(self) -> Connection:
        if self._attempt is None and self._clock() >= self._next_try:
            self._attempt = self._connect()
        if self._attempt is None or (self._error and not self._attempt.done()):
            raise NodeDown(self._error)
        try:
            connection = self._attempt.result()
        except psycopg.OperationalError as error:
            raise self.lose(error) from None
        if self._error:
            log.info("%s is back", self._name)
            self._error = None
            self._pauses.reset()
        return connection

    def lose(self, error: Exception) -> NodeDown:
        self.close()
        if self._error is None:
            log.warning("%s is down, and the others are served: %s", self._name, describe(error))
        self._error = f"{self._name} cannot be reached: {describe(error)}"
        self._next_try = self._clock() + self._pauses.take()
        return NodeDown(self._error)

    def close(self) -> None:
        if self._attempt is not None:
            self._attempt.add_done_callback(_close)
            self._attempt = None

    def _connect(self) -> futures.Future[Connection]:
        attempt: futures.Future[Connection] = futures.Future()

        def make() -> None:
            try:
                attempt.set_result(connect(self._dsn))
            except Exception as error:
                attempt.set_exception(error)

        threading.Thread(target=make, name="earmark connecting", daemon=True).start()
        return attempt


def _close(attempt: futures.Future[Connection]) -> None:
    if attempt.exception() is None:
        attempt.result().close()


class RoutedNodes(Nodes):
    """The nodes of the router that the shift is attached to."""

    def __init__(self, shift: "Shift") -> None:
        self._shift = shift
        self._router: Earmark | None = None  # Kept while the shift is at a node.
        self._dsns: list[str] = []
        self._links: list[_Link] = []
        self._known: dict[str, int] = {}
        self._next_refresh = shift.clock()

    def numbers(self) -> list[int]:
        if self._shift.clock() >= self._next_refresh:
            self.refresh()
        return list(range(len(self._links)))

    def of(self, account_ids: Collection[str]) -> dict[str, int]:
        if unknown := [each for each in account_ids if each not in self._known]:
            rows = (self._router or self._shift.earmark).fetch(Query(_NODES_OF, {"keys": unknown}))
            if any(row["node"] >= len(self._links) for row in rows):
                self.refresh()
                return self.of(account_ids)
            self._known |= {row["key"]: row["node"] for row in rows}
        return {each: self._known[each] for each in account_ids}

    @contextmanager
    def at(self, node: int) -> Iterator[None]:
        shift, link = self._shift, self._links[node]
        before, router, connection = shift.connection, self._router, link.connection()
        self._router = router or shift.earmark
        shift.attach(connection)
        try:
            yield
        except Exception as error:
            # After a failover the old primary may still answer, as a standby.
            if connection.closed or isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
                raise link.lose(error) from None
            raise
        finally:
            self._router = router
            shift.attach(before)

    def refresh(self) -> bool:
        dsns = (self._router or self._shift.earmark).node_dsns()
        self._next_refresh = self._shift.clock() + REFRESH_SECONDS
        self._known.clear()
        if dsns == self._dsns:
            return False
        self.close()
        self._dsns = dsns
        self._links = [_Link(dsn, f"node {number}", self._shift.clock) for number, dsn in enumerate(dsns)]
        return True

    def close(self) -> None:
        for link in self._links:
            link.close()
