"""Writes down each call that changes something, as a line that `earmark replay` can run."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import psycopg
from psycopg import sql
from psycopg.rows import TupleRow

from earmark.client import Earmark
from earmark.client.api.orders import Order
from earmark.client.sessions import Query, Row
from earmark.client.values import JsonText, from_json, to_json
from earmark.errors import InsufficientFunds, StaleVersion, WrongState
from earmark.tools.controls import ON_A_MESSAGE

REFUSALS = (InsufficientFunds, StaleVersion, WrongState)
"""What a client may be told though nothing is wrong."""

_MAY_BE_REFUSED = {"withdraw", "withdraw_shares", "amend_order", "cancel_order"}
_JSON_ARGUMENTS = ("venue_options", "sessions", "closes", "positions")
CHANGE_NO_BOOKS = {
    *("clock", "version", "schema_version", "node_of", "nodes", "sweep_jobs"),
    *("find_order", "unsettled_orders", "last_fill_at", "positions_at", "portfolio_at", "equity_curve"),
    *("check_invariants", "check_leaderboard", "lock_accounts", "earmark_paper.step"),
    *("set_poll_error", "defer_reports", "clear_deferred_reports"),
}
"""The calls that a tape leaves out. No planned account trades at a paper venue."""


class Seen(NamedTuple):
    """An account's orders, its holding and the price, just before a call and under the same lock."""

    orders: Sequence[Order]
    shares: Decimal
    price: Decimal
    is_fresh: bool
    at: int


@dataclass
class Entry:
    """A call, at the place where it was made. It does not stand if its transaction rolled back.

    `began` and `ended` are the journal's counter before it was sent, and after its transaction.
    """

    call: dict[str, Any]
    result: object = None
    error: str | None = None
    stands: bool = True
    in_transaction: bool = False
    rows: Sequence[Row] = ()
    began: int = 0
    ended: int = 0
    seen: Seen | None = None

    @property
    def subject(self) -> str:
        """The function and the ids that it was given."""
        ids = ("call", "account_id", "order_id", "amend_id", "transfer_id")
        return " ".join(self.call[name] for name in ids if name in self.call)


class Journal:
    """The calls of one run."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.refusals: list[Entry] = []
        self.counter = itertools.count()
        self.errors: list[str] = []
        self.messages: dict[str, dict[str, str]] = {}

    def acknowledged(self) -> list[Entry]:
        """The calls that were committed."""
        return [entry for entry in self.entries if entry.stands and entry.error is None]

    def tape(self) -> str:
        """The committed calls, and those that failed for no good reason, as JSON Lines."""
        kept = (entry for entry in self.entries if entry.stands or entry.error)
        return "".join(to_json("call", entry.call) + "\n" for entry in kept)


class RecordingConnection(psycopg.Connection[TupleRow]):
    """Knows which of its calls a rollback takes back."""

    journal: Journal
    entries: list[Entry]
    _role: str | None = None

    def record_in(self, journal: Journal, role: str | None = None) -> None:
        """Begin a run, as that role or as the login."""
        self.journal, self.entries = journal, []
        if role != self._role:
            self.execute(sql.SQL("set role {}").format(sql.Identifier(role)) if role else "reset role")
            self._role = role

    @property
    def in_transaction(self) -> bool:
        """Whether other connections cannot yet see what it writes."""
        return self.pgconn.transaction_status != psycopg.pq.TransactionStatus.IDLE

    @contextmanager
    def transaction(
        self, savepoint_name: str | None = None, force_rollback: bool = False
    ) -> Iterator[psycopg.Transaction]:
        first, completed = len(self.entries), False
        try:
            with super().transaction(savepoint_name, force_rollback) as transaction:
                yield transaction
                completed = self.info.transaction_status != psycopg.pq.TransactionStatus.INERROR
        finally:
            for entry in self.entries[first:]:
                entry.ended, entry.in_transaction = next(self.journal.counter), self.in_transaction
                if force_rollback or not completed:
                    entry.stands = False


class RecordingEarmark(Earmark):
    """The driver, on a `RecordingConnection`."""

    def __init__(self, connection: psycopg.Connection[TupleRow]) -> None:
        assert isinstance(connection, RecordingConnection)
        super().__init__(connection)
        self.recording = connection
        self._seen: Seen | None = None

    def look_at(self, account_id: str, symbol: str) -> None:
        """Lock the account, and keep what it has with the next call."""
        self.lock_accounts([account_id])
        shares = sum((each.quantity for each in self.positions(account_id, symbol)), Decimal(0))
        at = next(self.recording.journal.counter)
        [price] = self.prices(symbol)
        self._seen = Seen(self.orders(account_id), shares, price.price, price.fresh, at)

    def fetch(self, query: Query) -> list[Row]:
        function = query.function
        if function is None or function in CHANGE_NO_BOOKS:
            return super().fetch(query)
        call: dict[str, Any] = {"call": function, **query.parameters}
        call |= {name: JsonText(call[name]) for name in _JSON_ARGUMENTS if call.get(name) is not None}
        journal = self.recording.journal
        began, seen, self._seen = next(journal.counter), self._seen, None
        try:
            rows = super().fetch(query)
        except Exception as error:
            entry = Entry(self._named(call), error=" ".join(str(error).split()), seen=seen)
            entry.began, entry.ended = began, next(journal.counter)
            # The order that a stop names may have ended.
            if isinstance(error, REFUSALS) and (function in _MAY_BE_REFUSED or call.get("oco_with")):
                journal.refusals.append(entry)
            else:
                self._write(entry)
            raise
        for entry in self._entries_of(call, rows):
            entry.began, entry.ended, entry.seen = began, next(journal.counter), seen
            self._write(entry)
        return rows

    def _entries_of(self, call: dict[str, Any], rows: list[Row]) -> list[Entry]:
        if call["call"] in ("batch", "try_batch"):
            results = zip(from_json(call["calls"]), rows, strict=True)
            return [
                Entry(each, row["outcome"])
                for each, row in results
                if row["outcome"] not in ("error", "busy")
            ]
        if call["call"] == "claim_messages":
            for row in rows:
                name = {
                    "account_id": row["key"],
                    "order_id": row["payload"].get("order_id"),
                    "kind": row["kind"],
                }
                self.recording.journal.messages[str(row["message_id"])] = name
        result = next(iter(rows[0].values())) if rows else None
        if call["call"] in {"claim_messages", *ON_A_MESSAGE} and not result:
            return []
        return [Entry(self._named(call), result, rows=rows)]

    def _named(self, call: dict[str, Any]) -> dict[str, Any]:
        message = self.recording.journal.messages.get(call.get("message_id", ""))
        return call if message is None else {k: v for k, v in call.items() if k != "message_id"} | message

    def _write(self, entry: Entry) -> None:
        entry.in_transaction = self.recording.in_transaction
        self.recording.entries.append(entry)
        self.recording.journal.entries.append(entry)
        if entry.error:
            self.recording.journal.errors.append(f"{entry.call['call']} failed: {entry.error}")
