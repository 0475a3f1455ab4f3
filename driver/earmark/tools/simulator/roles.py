"""A role for the venue's channel, and what a venue's login that lacks it must be refused."""

import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg
from psycopg import sql
from psycopg.rows import TupleRow

from earmark.client import Earmark
from earmark.errors import PermissionDenied


@contextmanager
def temporary_role(connection: psycopg.Connection[TupleRow]) -> Iterator[str | None]:
    """A member of `earmark_venue` with no login, or None if this login may not make one."""
    name = f"simulated_adapter_{uuid.uuid4().hex}"
    create = sql.SQL("create role {} nologin in role earmark_venue role current_user")
    try:
        connection.execute(create.format(sql.Identifier(name)))
    except psycopg.errors.InsufficientPrivilege:
        yield None
        return
    try:
        yield name
    finally:
        connection.execute(sql.SQL("drop role {}").format(sql.Identifier(name)))


class Outsider:
    """Tries once to serve the channel as `earmark_venue` alone. Whatever it achieves is rolled back."""

    def __init__(self, connection: psycopg.Connection[TupleRow], channel: str) -> None:
        self.counts: Counter[str] = Counter()
        self._connection, self._channel = connection, channel
        self._has_tried = False

    def findings(self) -> Iterator[str]:
        """The calls that it was allowed. It waits for a message to try them on."""
        query = "select message_id, account_id, order_id from earmark.messages where channel = %s limit 1"
        if self._has_tried or not (found := self._connection.execute(query, (self._channel,)).fetchone()):
            return
        self._has_tried = True
        earmark, (message_id, account_id, order_id) = Earmark(self._connection), found
        report = {"call": "report_accepted", "account_id": account_id, "order_id": order_id}
        tries: dict[str, Callable[[], object]] = {
            "claim_messages": lambda: earmark.claim_messages(self._channel),
            "extend_lease": lambda: earmark.extend_lease(message_id, "1 minute"),
            "fail_message": lambda: earmark.fail_message(message_id, "not mine"),
            "report_accepted": lambda: earmark.report_accepted(account_id, order_id),
            "batch": lambda: earmark.batch([report]),
        }
        for name, call in tries.items():
            if "permission denied for channel" in self._answer_to(call):
                self.counts[f"role refused {name}"] += 1
            else:
                yield f"{name} was not refused on {self._channel} to a login without the channel's role"

    def _answer_to(self, call: Callable[[], object]) -> str:
        """A batch gives its refusals as rows."""
        try:
            with self._connection.transaction(force_rollback=True):
                self._connection.execute("set local role earmark_venue")
                return str(call())
        except PermissionDenied as error:
            return str(error)
