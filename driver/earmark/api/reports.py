"""What a venue reports. Each method returns `applied`, `duplicate` or `held`."""

from datetime import datetime
from typing import Literal, cast

from earmark.methods import Shape, function, scalar
from earmark.values import Number

__all__ = ["Outcome"]

Outcome = Literal["applied", "duplicate", "held"]
outcome = cast(Shape[Outcome], scalar(str))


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
    ) -> None:
        """The venue replaced a fill's figures. Quantity 0 is a bust."""

    @function(outcome)
    def report_status(self, account_id: str, order_id: str, filled_quantity: Number, as_of: datetime) -> None:
        """The venue's total at one moment. It books nothing, and shows whether fills are missing."""
