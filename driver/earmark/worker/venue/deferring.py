"""Copies waiting reports into ``earmark.deferred_reports``, where they show, and outlive the worker."""

from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from typing import Any

from earmark.client.sessions import Query
from earmark.worker import Shift
from earmark.worker.faults import printable
from earmark.worker.venue.pending import RARE_FIELDS, Pending, as_arguments
from earmark.worker.venue.reports import Report, Unreadable
from earmark.worker.venue.unreadable import as_text, digest

_MOST_AT_ONCE = 1000
_KINDS = {kind.function: kind for kind in Report.__subclasses__() if hasattr(kind, "function")}
_OTHERS = """
    select report_id, payload, error from earmark.deferred_reports
    where venue = %(venue)s and report_id <> all(%(known)s::text[]) order by ordinal"""


class DeferredReports:
    """One worker's view of its venue's deferred reports."""

    def __init__(self) -> None:
        self._waiting: set[str] = set()
        self._stored: set[str] = set()

    def has(self, report: Report) -> bool:
        """Whether this very report waits already, as when a backfill says it again."""
        return bool(self._waiting) and _id_of(_payload_of(report)) in self._waiting

    def add(self, errors: Mapping[Pending, str | None], shift: Shift) -> None:
        """Write the reports that are not there, or have a new error. One with none opens no incident."""
        changed = [
            each
            for each, error in errors.items()
            if not each.deferred_id or error not in (None, each.deferred_because)
        ]
        for start in range(0, len(changed), _MOST_AT_ONCE):
            part = changed[start : start + _MOST_AT_ONCE]
            payloads = [_payload_of(each.report) for each in part]
            rows = [
                {"report_id": _id_of(payload), "payload": payload, "error": errors[each]}
                for each, payload in zip(part, payloads, strict=True)
            ]
            shift.nodes.first(partial(_defer, rows, shift))
            for each, row in zip(part, rows, strict=True):
                shift.counters["reports_deferred"] += each.deferred_id is None
                # If it was recalled under another id, that copy is no longer needed.
                self.note_stored(each)
                each.deferred_id, each.deferred_because = str(row["report_id"]), errors[each]
                self._waiting.add(each.deferred_id)
                self._stored.discard(each.deferred_id)

    def note_stored(self, pending: Pending) -> None:
        """Have the next ``clear`` remove its copy, if it has one."""
        if pending.deferred_id is not None:
            self._waiting.discard(pending.deferred_id)
            self._stored.add(pending.deferred_id)

    def clear(self, shift: Shift) -> None:
        """Remove the copies of what is stored. After a crash before this, they come again as repeats."""
        if self._stored:
            # A node that is down keeps its copies, which come again as repeats too.
            shift.nodes.each(
                lambda: shift.earmark.clear_deferred_reports(shift.channel, sorted(self._stored))
            )
            self._stored.clear()

    def recall(self, shift: Shift) -> list[Pending]:
        """What other workers have deferred, oldest first. They may have stopped; a repeat is harmless."""
        query = Query(_OTHERS, {"venue": shift.channel, "known": [*self._waiting, *self._stored]})
        found, _ = shift.nodes.each(lambda: shift.earmark.fetch(query))
        recalled = []
        for row in {row["report_id"]: row for rows in found for row in rows}.values():
            pending = _pending_of(row["report_id"], row["payload"], shift.clock())
            pending.deferred_id = row["report_id"]
            pending.waits_because = pending.deferred_because = row["error"]
            self._waiting.add(row["report_id"])
            recalled.append(pending)
        return recalled


def _defer(rows: object, shift: Shift) -> None:
    shift.earmark.defer_reports(shift.channel, rows)


def _payload_of(report: Report) -> dict[str, str | None]:
    if isinstance(report, Unreadable):
        whole = as_text({"report_id": report.report_id, "payload": report.payload})
        values = {"report_id": digest(whole), "payload": whole, "error": printable(str(report.error))}
        return {"function": report.function, **values}
    return {"function": report.function, "ref": str(report.ref), **as_arguments(report)}


def _id_of(payload: dict[str, str | None]) -> str:
    return digest(as_text(sorted(payload.items())))


def _pending_of(report_id: str, payload: dict[str, Any], now: float) -> Pending:
    values = {name: value for name, value in payload.items() if name != "function"}
    kind = _KINDS.get(payload.get("function", ""))
    names = {each.name for each in fields(kind) if each.init} if kind else set()
    if kind is None or not names - RARE_FIELDS.keys() <= values.keys() <= names:
        return Pending(
            Unreadable(report_id, payload, "a deferred report that this worker does not know"), now
        )
    report = kind(**values)
    return Pending(report, now, {} if isinstance(report, Unreadable) else as_arguments(report))
