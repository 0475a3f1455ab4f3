"""Writes down each call that changes something, as a line that `earmark replay` can run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg.rows import TupleRow

from earmark.client import Earmark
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


@dataclass
class Entry:
    """A call, at the place where it was made. It does not stand if its transaction rolled back."""

    call: dict[str, Any]
    result: object = None
    error: str | None = None
    stands: bool = True


class Journal:
    """The calls of one run."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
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

    def record_in(self, journal: Journal) -> None:
        """Begin a run."""
        self.journal, self.entries = journal, []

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
            if force_rollback or not completed:
                for entry in self.entries[first:]:
                    entry.stands = False


class RecordingEarmark(Earmark):
    """The driver, on a `RecordingConnection`."""

    def __init__(self, connection: psycopg.Connection[TupleRow]) -> None:
        assert isinstance(connection, RecordingConnection)
        super().__init__(connection)
        self.recording = connection

    def fetch(self, query: Query) -> list[Row]:
        function = query.function
        if function is None or function in CHANGE_NO_BOOKS:
            return super().fetch(query)
        call: dict[str, Any] = {"call": function, **query.parameters}
        call |= {name: JsonText(call[name]) for name in _JSON_ARGUMENTS if call.get(name) is not None}
        try:
            rows = super().fetch(query)
        except Exception as error:
            # The order that a stop names may have ended.
            if not (isinstance(error, REFUSALS) and (function in _MAY_BE_REFUSED or call.get("oco_with"))):
                self._write(Entry(self._named(call), error=" ".join(str(error).split())))
            raise
        for entry in self._entries_of(call, rows):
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
        return [Entry(self._named(call), result)]

    def _named(self, call: dict[str, Any]) -> dict[str, Any]:
        message = self.recording.journal.messages.get(call.get("message_id", ""))
        return call if message is None else {k: v for k, v in call.items() if k != "message_id"} | message

    def _write(self, entry: Entry) -> None:
        self.recording.entries.append(entry)
        self.recording.journal.entries.append(entry)
        if entry.error:
            self.recording.journal.errors.append(f"{entry.call['call']} failed: {entry.error}")
