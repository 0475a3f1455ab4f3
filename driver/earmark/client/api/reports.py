"""What a venue reports. Each method returns `applied`, `duplicate` or `held`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal, cast

from earmark.client.methods import Shape, function, many, nothing, scalar, view
from earmark.client.values import Json, Number

__all__ = ["DeferredReport", "HeldReport", "Outcome", "UnreadableReport"]

Outcome = Literal["applied", "duplicate", "held"]
outcome = cast(Shape[Outcome], scalar(str))


@dataclass(frozen=True, slots=True)
class HeldReport:
    """A row of `earmark.held_reports`: stored, and not applied for the reason in `why`."""

    account_id: str
    order_id: str
    kind: str
    report_id: str
    incident_kind: str
    why: str
    quantity: Decimal | None
    price: Decimal | None
    fee: Decimal | None
    corrects: str | None
    venue_order_id: str | None
    reason: str | None
    venue_time: datetime | None
    received_at: datetime
    value: Decimal | None = None
    fee_quantity: Decimal | None = None


@dataclass(frozen=True, slots=True)
class UnreadableReport:
    """A row of `earmark.unreadable_reports`. It needs a person while `dismissed_at` is None."""

    venue: str
    report_id: str
    payload: Json
    error: str
    received_at: datetime
    incident_id: int
    dismissed_at: datetime | None


@dataclass(frozen=True, slots=True)
class DeferredReport:
    """A row of `earmark.deferred_reports`: not stored yet, for the reason in `error`."""

    venue: str
    report_id: str
    payload: Json
    error: str | None
    deferred_at: datetime


class ReportMethods:
    """What a venue reports, in any order and any number of times."""

    @function(outcome)
    def report_accepted(self, account_id: str, order_id: str, venue_order_id: str | None = None) -> None:
        """The venue has the order."""

    @function(outcome)
    def report_rejected(self, account_id: str, order_id: str, reason: str | None = None) -> None:
        """The venue refused the order."""

    @function(outcome)
    def report_fill(
        self,
        account_id: str,
        order_id: str,
        fill_id: str,
        quantity: Number,
        price: Number,
        executed_at: datetime,
        fee: Number = 0,
        value: Number | None = None,
        fee_quantity: Number = 0,
    ) -> None:
        """One execution, with its own quantity, not the running total."""

    @function(outcome)
    def report_cancelled(
        self,
        account_id: str,
        order_id: str,
        effective_at: datetime,
        filled_quantity: Number | None = None,
        reason: str | None = None,
    ) -> None:
        """The order ended. With the venue's total, `filled_quantity`, no window has to be waited out."""

    @function(outcome)
    def report_cancel_rejected(
        self, account_id: str, order_id: str, request: int = 1, reason: str | None = None
    ) -> None:
        """The venue refused the order's cancel with the number `request`."""

    @function(outcome)
    def report_amended(
        self,
        account_id: str,
        order_id: str,
        amend_id: str,
        effective_at: datetime,
        quantity: Number | None = None,
        limit_price: Number | None = None,
        venue_order_id: str | None = None,
    ) -> None:
        """The order has new terms. Those given here override those that were asked for."""

    @function(outcome)
    def report_amend_rejected(
        self, account_id: str, order_id: str, amend_id: str, reason: str | None = None
    ) -> None:
        """The venue refused an amendment."""

    @function(outcome)
    def report_correction(
        self,
        account_id: str,
        order_id: str,
        fill_id: str,
        correction_id: str,
        quantity: Number,
        price: Number,
        corrected_at: datetime,
        fee: Number = 0,
        value: Number | None = None,
        fee_quantity: Number = 0,
    ) -> None:
        """The venue replaced a fill's figures. Quantity 0 is a bust."""

    @function(outcome)
    def report_status(self, account_id: str, order_id: str, filled_quantity: Number, as_of: datetime) -> None:
        """The venue's total at one moment. It books nothing, and shows whether fills are missing."""

    @function(outcome)
    def report_unreadable(self, venue: str, report_id: str, payload: Json, error: str) -> None:
        """Keep a report that cannot be read, placed or stored, and open an incident for it."""

    @function(nothing)
    def defer_reports(self, venue: str, reports: Json) -> None:
        """For a worker: keep reports that cannot be stored yet, each `{"report_id", "payload", "error"}`."""

    @function(nothing)
    def clear_deferred_reports(self, venue: str, report_ids: Sequence[str]) -> None:
        """For a worker: forget deferred reports that are now stored."""

    @function(nothing)
    def set_poll_error(self, venue: str, error: str | None = None) -> None:
        """For a worker: open the incident that says that it cannot get the venue's reports, or close it."""

    @view("deferred_reports", many(DeferredReport), order_by="ordinal")
    def deferred_reports(self, venue: str | None = None) -> None:
        """Read the reports that a worker could not store yet, oldest first."""

    @view("unreadable_reports", many(UnreadableReport), order_by="incident_id")
    def unreadable_reports(self, venue: str | None = None) -> None:
        """Read the unreadable reports, dismissed ones too, oldest first."""

    @view("held_reports", many(HeldReport), order_by="received_at, report_id")
    def held_reports(self, account_id: str | None = None, order_id: str | None = None) -> None:
        """Read the reports that are held, oldest first."""
