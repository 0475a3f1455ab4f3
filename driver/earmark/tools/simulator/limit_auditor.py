"""What limits promise, held against each order and amendment and the books that it met.

A figure is known as a range, because another thread may move the price while a call is made.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from earmark.client.api.orders import Order
from earmark.client.methods import one
from earmark.tools.simulator.auditor import is_live
from earmark.tools.simulator.recorder import Entry, Journal, Seen
from earmark.tools.simulator.spans import Span, span_of

_NAMES = ("order_value", "position_value", "open_orders", "price_band")
_ZERO, _ENDLESS = Decimal(0), Decimal("Infinity")


class _Range(NamedTuple):
    least: Decimal
    most: Decimal


def _range(*values: Decimal) -> _Range:
    return _Range(min(values), max(values))


class LimitAuditor:
    """Judges the calls that the journal has when it is made. `counts` says what the limits did."""

    def __init__(self, journal: Journal) -> None:
        self.counts: Counter[str] = Counter()
        self._calls = [*journal.acknowledged(), *journal.refusals]
        self._settings = [entry for entry in self._calls if entry.call["call"] == "set_limit"]

    def findings(self) -> Iterator[str]:
        """The calls that a limit should have stopped, or should not."""
        for entry in self._calls:
            if not (seen := entry.seen):
                continue
            before = next((each for each in seen.orders if each.order_id == entry.call["order_id"]), None)
            if entry.call["call"] == "place_order" and not before and not entry.error:
                yield from self._of_order(entry, seen)
            elif entry.call["call"] == "amend_order" and before:
                yield from self._of_amendment(entry, seen, before)

    def _of_order(self, entry: Entry, seen: Seen) -> Iterator[str]:
        order = one(Order).read(list(entry.rows))
        if not order.oco_with:
            # A child whose parent has ended may have been cut down already.
            order = replace(order, quantity=_number(entry.call.get("quantity")))
        surely, maybe = self._passed(entry, seen, order)
        if order.reason == "over_limit":
            self.counts.update(f"limit {name} rejected an order" for name in surely)
            if not maybe:
                yield f"{entry.subject} was rejected as over_limit, within its limits"
        elif surely and order.reason not in ("halted", "unsupported", "no_price", "stale_price"):
            yield f"{entry.subject} was not rejected as over_limit, past its limit {surely[0]}"

    def _of_amendment(self, entry: Entry, seen: Seen, before: Order) -> Iterator[str]:
        asked = {name: _number(entry.call.get(name)) for name in ("quantity", "limit_price", "stop_price")}
        cap, stop = before.price_cap, asked["stop_price"] or before.stop_price
        after = replace(
            before,
            quantity=asked["quantity"] or before.quantity,
            limit_price=asked["limit_price"] or before.limit_price,
            stop_price=stop,
            price_cap=cap * stop / before.stop_price if cap and stop and before.stop_price else cap,
        )
        surely, maybe = self._passed(entry, seen, after, before)
        if "and its limit is" in (entry.error or ""):
            self.counts["limit refused amend_order"] += 1
            if not maybe:
                yield f"{entry.subject} was refused within its limits: {entry.error}"
        elif surely and not entry.error and entry.rows[0]["version"] > before.version:
            yield f"{entry.subject} was accepted past its limit {surely[0]}"

    def _passed(
        self, entry: Entry, seen: Seen, order: Order, before: Order | None = None
    ) -> tuple[list[str], list[str]]:
        """The limits that it surely passes, and those that it may. An amendment must raise the figure."""
        surely, maybe = [], []
        market = self._market(seen, span_of(entry))
        for name in _NAMES:
            limit = self._limit(name, order.account_id, span_of(entry))
            figure = _figure(name, order, seen, market)
            earlier = _figure(name, before, seen, market) if before else _range(-_ENDLESS)
            if figure.least > max(limit.most, earlier.most):
                surely.append(name)
            if figure.most > max(limit.least, earlier.least):
                maybe.append(name)
        return surely, maybe

    def _limit(self, name: str, account_id: str, span: Span) -> _Range:
        own, general = self._values(name, account_id, span), self._values(name, None, span)
        values = own - {_ENDLESS} | general if _ENDLESS in own else own
        return _range(*values)

    def _values(self, name: str, holder: str | None, span: Span) -> set[Decimal]:
        """Each that the setting may have had then. Where there is none, it is endless."""
        settings = [(Span(-1, -1), _ENDLESS)] + [
            (span_of(entry), _ENDLESS if (value := _number(entry.call.get("value"))) is None else value)
            for entry in self._settings
            if (entry.call["name"], entry.call.get("account_id")) == (name, holder)
        ]
        earlier = [made for made, _ in settings if made.precedes(span)]
        return {
            value
            for made, value in settings
            if not span.precedes(made) and not any(map(made.precedes, earlier))
        }

    def _market(self, seen: Seen, span: Span) -> _Range:
        """The price that was seen, and any that another thread set meanwhile."""
        looked = Span(seen.at, span.ended)
        prices = (
            Decimal(entry.call["price"])
            for entry in self._calls
            if entry.call["call"] == "set_price" and span_of(entry).overlaps(looked)
        )
        return _range(seen.price, *prices)


def _figure(name: str, order: Order, seen: Seen, market: _Range) -> _Range:
    others = [each for each in seen.orders if is_live(each) and each.order_id != order.order_id]
    own_price = order.limit_price or order.price_cap
    prices = _range(own_price) if own_price else market
    if name == "open_orders":
        return _range(Decimal(len(others) + 1))
    if name == "price_band":
        return _band(order, seen, market)
    if name == "order_value":
        return _range(*(order.amount or (order.quantity or _ZERO) * price for price in prices))
    if order.side == "sell":
        return _range(_ZERO)
    buys = [order, *(each for each in others if each.side == "buy")]
    cash = sum((max(each.amount - each.spent, _ZERO) for each in buys if each.amount), _ZERO)
    shares = seen.shares + sum(
        max((each.quantity or _ZERO) - each.filled_quantity, _ZERO) for each in buys if not each.amount
    )
    figure = _range(*(cash + shares * price for price in prices))
    # The books do not show the quantity of an amendment that is pending.
    return figure._replace(most=_ENDLESS) if any(each.pending_amend_id for each in buys) else figure


def _band(order: Order, seen: Seen, market: _Range) -> _Range:
    if order.limit_price is None:
        return _range(_ZERO)
    sign = 1 if order.side == "buy" else -1
    references = _range(order.stop_price) if order.stop_price else market
    bands = [sign * (order.limit_price - each) / each for each in references]
    return _range(*bands) if order.stop_price or seen.is_fresh else _range(_ZERO, *bands)


def _number(argument: str | int | Decimal | None) -> Decimal | None:
    return None if argument is None else Decimal(argument)
