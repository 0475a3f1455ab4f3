"""One order as the venue holds it. This is the truth that the auditor compares the books with."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from decimal import ROUND_DOWN, ROUND_UP, Decimal
from random import Random
from typing import Any

from earmark.tools.simulator.scripts import Script, Step
from earmark.worker.venue import (
    Accepted,
    Amend,
    Amended,
    AmendRejected,
    AmendStop,
    Cancel,
    Cancelled,
    CancelRejected,
    Correction,
    Fill,
    Rejected,
    Report,
    Status,
    Submit,
    SubmitAmount,
    SubmitStop,
)

MARKET_PRICE = Decimal(50)
_FEES = tuple(map(Decimal, ("0", "0", "0.01", "1.25", "-0.02")))
_CENT = Decimal("0.01")
# An amount buys what it pays for at a price that no fill exceeds, with room for each fill's fee.
_DEAREST, _ROOM_FOR_FEES = Decimal(55), Decimal(12)

Submission = Submit | SubmitStop | SubmitAmount


@dataclass(frozen=True)
class Trade:
    """An execution as it now stands. `last_id` is its own id, or that of its last correction."""

    quantity: Decimal
    price: Decimal
    fee: Decimal
    last_id: str
    value: Decimal | None = None
    fee_quantity: Decimal = Decimal(0)

    @property
    def figures(self) -> dict[str, Any]:
        """Those that a fill and a correction both state."""
        return {name: value for name, value in asdict(self).items() if name != "last_id"}

    @property
    def billed(self) -> Decimal:
        """Its value, without the fee."""
        return self.quantity * self.price if self.value is None else self.value


def _part(quantity: Decimal, share: Decimal) -> Decimal:
    """Few decimals, so that a quantity times a price is exact, and none that are only zeros."""
    return Decimal(f"{round(quantity * share, 6).normalize():f}")


class VenueOrder:
    """Each method changes the order, and returns the report that tells of it, if anything happened."""

    def __init__(
        self, submit: Submission, script: Script, chance: Random, stamp: Callable[[], datetime]
    ) -> None:
        self.submit = submit
        self.script = script
        self.chance = chance
        self.amount = submit.amount if isinstance(submit, SubmitAmount) else None
        self.quantity = submit.quantity or _part((self.amount or 0) - _ROOM_FOR_FEES, 1 / _DEAREST)
        self.limit_price = submit.limit_price
        self.price_cap = submit.price_cap
        self.stop_price = submit.stop_price if isinstance(submit, SubmitStop) else None
        self.awaits_trigger = self.stop_price is not None
        self.is_refused = script.rejects or self.quantity <= 0
        self.trades: dict[str, Trade] = {}
        self.fills: dict[str, Fill] = {}
        self.corrections = 0
        self.cancels_answered = 0
        self.ending: Rejected | Cancelled | None = None
        self._stamp = stamp
        self._chains_corrections = chance.random() < 0.5

    @property
    def filled(self) -> Decimal:
        """The quantity that has traded."""
        return sum((trade.quantity for trade in self.trades.values()), Decimal(0))

    @property
    def open(self) -> Decimal:
        """The quantity that can still trade."""
        return Decimal(0) if self.ending else self.quantity - self.filled

    @property
    def paid(self) -> Decimal:
        """The cash that the account has paid for it, which is negative for a sale."""
        sign = 1 if self.submit.side == "buy" else -1
        return sum((sign * each.billed + each.fee for each in self.trades.values()), Decimal(0))

    @property
    def shares(self) -> Decimal:
        """What it has added to the account's holding, which is negative for a sale."""
        in_kind = sum(each.fee_quantity for each in self.trades.values())
        return self.filled - in_kind if self.submit.side == "buy" else -self.filled

    def triggers_at(self, price: Decimal) -> bool:
        """Try a stop on the market's new price. It triggers once."""
        if self.stop_price is None or not self.awaits_trigger:
            return False
        reached = price >= self.stop_price if self.submit.side == "buy" else price <= self.stop_price
        self.awaits_trigger = not reached
        return reached

    def state_quantity(self) -> Report | None:
        """Say how many shares an amount buys."""
        if self.amount is None or self.is_refused:
            return None
        return Amended(self.submit.ref, self._stamp(), self.quantity, amend_id="quantity")

    def happens(self, rate: float) -> bool:
        """Whether one of the things happens that a plain venue never does."""
        return not self.script.plain and self.chance.random() < rate

    def arrive(self) -> Report:
        """Accept or reject the order."""
        if self.is_refused:
            self.ending = Rejected(self.submit.ref, "refused by the simulator")
            return self.ending
        return Accepted(self.submit.ref, f"venue-{self.submit.account_id}-{self.submit.order_id}"[-128:])

    def take(self, step: Step) -> Report | None:
        """Take a step of the script, if the order's state allows it."""
        if step.kind == "fill":
            return self._fill(step.share)
        if step.kind == "copy":
            return self._copy()
        if step.kind == "cancel":
            return self._end("cancelled by the venue") if self.open else None
        if step.kind == "status":
            return None if self.is_refused else Status(self.submit.ref, self.filled, self._stamp())
        return self._correct(bust=step.kind == "bust")

    def cancel(self, command: Cancel) -> Report:
        """Answer a cancel."""
        self.cancels_answered += 1
        if self.ending:
            return self.ending
        if not self.open or self.happens(0.15):
            return CancelRejected(command.ref, "not now" if self.open else "too late")
        return self._end(None)

    def amend(self, command: Amend | AmendStop) -> Report:
        """Answer an amendment. The quantity cannot go below what has traded."""
        if not self.open or self.happens(0.2):
            return AmendRejected(command.ref, "not now" if self.open else "too late")
        self.quantity, self.limit_price = max(command.quantity, self.filled), command.limit_price
        self.price_cap = command.price_cap
        if isinstance(command, AmendStop):
            self.stop_price = command.stop_price
        if self.quantity == command.quantity and self.happens(0.5):
            return Amended(command.ref, self._stamp())
        return Amended(command.ref, self._stamp(), self.quantity, self.limit_price)

    def _end(self, reason: str | None) -> Report:
        total = self.filled if self.happens(0.5) else None
        self.ending = Cancelled(self.submit.ref, self._stamp(), total, reason)
        return self.ending

    def _fill(self, share: Decimal) -> Report | None:
        quantity = min(self.open, _part(self.quantity, share))
        if not quantity:
            return None
        fill_id = f"f{len(self.trades) + 1}"
        trade = self.trades[fill_id] = self._trade(quantity, self._price(), fill_id)
        self.fills[fill_id] = Fill(self.submit.ref, fill_id, executed_at=self._stamp(), **trade.figures)
        return self.fills[fill_id]

    def _copy(self) -> Report | None:
        """The history gives a fill as it stands corrected."""
        corrected = [name for name, trade in self.trades.items() if trade.quantity and trade.last_id != name]
        if not corrected:
            return None
        trade = self.trades[fill_id := self.chance.choice(corrected)]
        return replace(self.fills[fill_id], **trade.figures)

    def _correct(self, *, bust: bool) -> Report | None:
        standing = [fill_id for fill_id, trade in self.trades.items() if trade.quantity]
        if not standing:
            return None
        fill_id = self.chance.choice(standing)
        old = self.trades[fill_id]
        quantities = (_part(old.quantity, Decimal("0.5")), old.quantity, old.quantity + self.open)
        self.corrections += 1
        new = self.trades[fill_id] = (
            Trade(Decimal(0), old.price, Decimal(0), f"c{self.corrections}")
            if bust
            else self._trade(
                self.chance.choice(quantities), self._improved(old.price), f"c{self.corrections}"
            )
        )
        named = old.last_id if self._chains_corrections else fill_id
        return Correction(self.submit.ref, named, new.last_id, corrected_at=self._stamp(), **new.figures)

    def _trade(self, quantity: Decimal, price: Decimal, last_id: str) -> Trade:
        trade = Trade(quantity, price, self._fee(), last_id)
        if self.script.bills_in_cents:
            trade = replace(trade, value=(quantity * price).quantize(_CENT, ROUND_DOWN) or None)
        if self.script.takes_fee_in_kind and self.submit.side == "buy":
            trade = replace(trade, fee=Decimal(0), fee_quantity=_part(quantity, Decimal("0.001")))
        return trade

    def _price(self) -> Decimal:
        if self.limit_price is None:
            # The market may have moved further than the margin that was reserved.
            return MARKET_PRICE + Decimal(self.chance.randint(-400, 400)) / 100
        return self._improved(self.limit_price) if self.happens(0.5) else self.limit_price

    def _improved(self, price: Decimal) -> Decimal:
        change = price * self.chance.randint(0, 20) / 1000
        if self.submit.side == "buy":
            return (price - change).quantize(Decimal("0.0001"), ROUND_DOWN) or price
        return (price + change).quantize(Decimal("0.0001"), ROUND_UP)

    def _fee(self) -> Decimal:
        return Decimal(0) if self.script.plain else self.chance.choice(_FEES)
