"""What a venue tells Earmark. Each class stands for one ``report_*`` function and has its arguments."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import ClassVar


@dataclass(frozen=True)
class Report:
    """``ref`` names the order: any of its commands' refs, or a venue order id reported earlier."""

    function: ClassVar[str]
    ref: str


@dataclass(frozen=True)
class Accepted(Report):
    """The venue has the order."""

    function = "report_accepted"
    venue_order_id: str | None = None


@dataclass(frozen=True)
class Rejected(Report):
    """The venue refused the order, and it will never fill."""

    function = "report_rejected"
    reason: str | None = None


@dataclass(frozen=True)
class Fill(Report):
    """One execution. ``fill_id`` must be the same by whichever way the fill is learned.

    ``value`` is what the venue billed, where it rounds. ``fee_quantity`` is a buy's fee taken in the symbol.
    """

    function = "report_fill"
    fill_id: str
    quantity: Decimal
    price: Decimal
    executed_at: datetime
    fee: Decimal = Decimal(0)
    value: Decimal | None = None
    fee_quantity: Decimal = Decimal(0)


@dataclass(frozen=True)
class Cancelled(Report):
    """The order was ended, asked for or not. ``filled_quantity`` is the venue's own total."""

    function = "report_cancelled"
    effective_at: datetime
    filled_quantity: Decimal | None = None
    reason: str | None = None


@dataclass(frozen=True)
class CancelRejected(Report):
    """The venue refused a cancel. Under the cancel's own ref, ``request`` may be left out."""

    function = "report_cancel_rejected"
    reason: str | None = None
    request: int | None = None


@dataclass(frozen=True)
class Amended(Report):
    """The order has new terms. Under the amendment's own ref, ``amend_id`` may be left out."""

    function = "report_amended"
    effective_at: datetime
    quantity: Decimal | None = None
    limit_price: Decimal | None = None
    venue_order_id: str | None = None
    amend_id: str | None = None


@dataclass(frozen=True)
class AmendRejected(Report):
    """The venue refused an amendment. Under the amendment's own ref, ``amend_id`` may be left out."""

    function = "report_amend_rejected"
    reason: str | None = None
    amend_id: str | None = None


@dataclass(frozen=True)
class Correction(Report):
    """New figures for a fill or an earlier correction. Quantity 0 is a bust."""

    function = "report_correction"
    fill_id: str
    correction_id: str
    quantity: Decimal
    price: Decimal
    corrected_at: datetime
    fee: Decimal = Decimal(0)
    value: Decimal | None = None
    fee_quantity: Decimal = Decimal(0)


@dataclass(frozen=True)
class Status(Report):
    """The venue's total at its own time. It books nothing, and shows up fills that are missing."""

    function = "report_status"
    filled_quantity: Decimal
    as_of: datetime


@dataclass(frozen=True)
class Unreadable(Report):
    """Something from the venue that the adapter cannot read. It is kept whole, and opens an incident.

    ``payload`` may be any value. The same ``report_id`` with the same payload is a repeat.
    """

    function = "report_unreadable"
    ref: str = field(default="", init=False, repr=False)  # It names no order.
    report_id: str
    payload: object = field(repr=False)  # It may be huge, or too deep to print.
    error: str
