"""The operator's switch that stops orders, and the limits on them."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from earmark.client.methods import function, many, one, optional, view
from earmark.client.values import Number

__all__ = ["Halt", "Limit"]


@dataclass(frozen=True, slots=True)
class Halt:
    """A row of `earmark.halts`. Once it is lifted, `live_orders` is None."""

    halt_id: str
    account_id: str | None
    venue: str | None
    symbol: str | None
    cancel: bool
    live_orders: int | None
    note: str
    halted_at: datetime
    halted_by: str
    lifted_at: datetime | None
    lifted_by: str | None
    lift_note: str | None


@dataclass(frozen=True, slots=True)
class Limit:
    """A row of `earmark.limits`."""

    name: str
    value: Decimal
    account_id: str | None


class HaltMethods:
    """The operator's switch that stops orders, and the limits on them."""

    @function(one(Halt))
    def halt(
        self,
        halt_id: str,
        note: str,
        account_id: str | None = None,
        venue: str | None = None,
        symbol: str | None = None,
        cancel: bool = True,
    ) -> None:
        """Stop the orders that match all that is named, or all orders."""

    @function(one(Halt))
    def lift_halt(self, halt_id: str, note: str) -> None:
        """End a halt."""

    @function(optional(Limit))
    def set_limit(self, name: str, value: Number | None = None, account_id: str | None = None) -> None:
        """Set a limit for one account or for all. With no value, remove it."""

    @view("halts", many(Halt), order_by="halted_at, halt_id")
    def halts(self, halt_id: str | None = None, *, account_id: str | None = None) -> None:
        """Read halts, lifted ones too, oldest first."""

    @view("limits", many(Limit), order_by="name, account_id nulls first")
    def limits(self, name: str | None = None, *, account_id: str | None = None) -> None:
        """Read the limits that are set."""
