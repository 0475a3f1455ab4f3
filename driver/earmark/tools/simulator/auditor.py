"""What the books must say, given what the venue did and what the client was told. It applies no rule."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from earmark.client.api.orders import Order
from earmark.tools.controls import Expectation
from earmark.tools.simulator.recorder import Entry
from earmark.tools.simulator.trading import VenueOrder
from earmark.worker.venue import Cancelled, Rejected

_CASH_SIGNS = {"deposit": 1, "record_income": 1, "withdraw": -1, "charge_fee": -1}
_SHARE_SIGNS = {"deposit_shares": 1, "withdraw_shares": -1}
_LATE_FILL_WINDOW = timedelta(seconds=30)


def while_running(orders: Iterable[VenueOrder]) -> Iterator[Expectation]:
    """Whatever can still trade at the venue is reserved for, however far the books lag behind.

    A corrected order is left out: until the correction arrives, nobody can know that it is open again.
    """
    shares: defaultdict[tuple[str, str], Decimal] = defaultdict(Decimal)
    for order in orders:
        if not order.open or order.corrections:
            continue
        submit = order.submit
        if submit.side == "sell":
            shares[submit.account_id, submit.symbol] += order.open
        else:
            cap = order.limit_price or order.price_cap or 0
            cost = order.open * cap if order.amount is None else order.amount - order.paid
            yield Expectation("orders", _name(order), [{"reserved": cost}], at_least=True)
    for (account_id, symbol), quantity in shares.items():
        where = {"account_id": account_id, "symbol": symbol}
        yield Expectation("positions", where, [{"reserved_quantity": quantity}], at_least=True)


def at_rest(account_id: str, orders: Sequence[VenueOrder], calls: Sequence[Entry]) -> Iterator[Expectation]:
    """At rest an account has exactly what was acknowledged and traded, and reserves nothing."""
    where = {"account_id": account_id}
    orders = [order for order in orders if order.submit.account_id == account_id]
    made = [entry.call for entry in calls if entry.call.get("account_id") == account_id]
    placed = dict.fromkeys(call["order_id"] for call in made if call["call"] == "place_order")
    for order in orders:
        placed.pop(order.submit.order_id, None)
        yield from _traded(order)
    for order_id in placed:
        untouched = {"filled_quantity": 0, "open_quantity": 0, "reserved": 0, "spent": 0}
        yield Expectation("orders", where | {"order_id": order_id}, [untouched])

    transfers = list({call["transfer_id"]: call for call in made if "transfer_id" in call}.values())
    cash = _cash(made, transfers) - sum(order.paid for order in orders)
    balances = {"available": max(cash, 0), "shortfall": max(-cash, 0), "reserved": 0}
    yield Expectation("accounts", where, [balances])
    shares = _shares(transfers, orders)
    for symbol, quantity in shares.items():
        if quantity:
            holding = {"quantity": quantity, "reserved_quantity": 0}
            yield Expectation("positions", where | {"symbol": symbol}, [holding])
    if not any(_is_beyond_knowing(order, calls) for order in orders):
        yield from _sold_once(orders, made, shares)
    overdrawn = min([cash, *shares.values()]) < 0
    yield Expectation("open_incidents", where, [{"kind": "shortfall"}] if overdrawn else [])
    yield Expectation("messages", where, [])
    yield Expectation("violations", where, [])


def is_live(order: Order) -> bool:
    """Whether the books say that it can still trade."""
    return order.state not in ("filled", "cancelled", "rejected")


def count_reports(calls: Iterable[Entry]) -> Counter[str]:
    """How many deliveries were applied, duplicate and held."""
    return Counter(f"delivery {each.result}" for each in calls if each.call["call"].startswith("report_"))


def count_linked(orders: Mapping[tuple[str, str], VenueOrder], calls: Iterable[Entry]) -> Counter[str]:
    """How many orders of each kind that Earmark holds back have reached the venue."""
    kinds = {"stop_price": "stops", "parent_order_id": "children", "oco_with": "stops of a pair"}
    placed = {
        (e.call["account_id"], e.call["order_id"]): e.call for e in calls if e.call["call"] == "place_order"
    }
    return Counter(f"sent {kinds[term]}" for key in orders for term in kinds if placed.get(key, {}).get(term))


def _is_beyond_knowing(order: VenueOrder, calls: Sequence[Entry]) -> bool:
    """Whether the venue changed a fill, or told of one too late after a cancel that gave no total."""
    if order.corrections:
        return True
    if not isinstance(order.ending, Cancelled) or order.ending.filled_quantity is not None:
        return False
    untold = set(order.trades)
    for call in (entry.call for entry in calls):
        if call["call"] == "set_clock" and _time(call["at"]) >= order.ending.effective_at + _LATE_FILL_WINDOW:
            break
        if call["call"] == "report_fill" and _name(order).items() <= call.items():
            untold.discard(call["fill_id"])
    return bool(untold)


def _time(at: datetime | str) -> datetime:
    return datetime.fromisoformat(str(at))


def _sold_once(
    orders: Sequence[VenueOrder], made: Sequence[dict[str, Any]], shares: Mapping[str, Decimal]
) -> Iterator[Expectation]:
    """No holding is below 0, a child is for no more than was bought, and a stop for just what was left."""
    at_venue = {order.submit.order_id: order for order in orders}
    for call in {call["order_id"]: call for call in made if call["call"] == "place_order"}.values():
        if not (order := at_venue.get(call["order_id"])):
            continue
        if order.submit.side == "sell" and shares[order.submit.symbol] < 0:
            where = {"account_id": order.submit.account_id, "symbol": order.submit.symbol}
            yield Expectation("positions", where, [{"quantity": 0}], at_least=True)
        if parent_id := call.get("parent_order_id"):
            bought = [{"filled_quantity": order.submit.quantity}]
            yield Expectation("orders", _name(order) | {"order_id": parent_id}, bought, at_least=True)
        if (limit := at_venue.get(call.get("oco_with", ""))) and order.quantity == order.submit.quantity:
            yield Expectation("orders", _name(order), [{"quantity": limit.quantity - limit.filled}])


def _name(order: VenueOrder) -> dict[str, str]:
    return {"account_id": order.submit.account_id, "order_id": order.submit.order_id}


def _traded(order: VenueOrder) -> Iterator[Expectation]:
    state = "rejected" if isinstance(order.ending, Rejected) else "cancelled" if order.ending else "filled"
    unstated = order.amount is not None and state == "rejected"
    quantities = {"quantity": None if unstated else order.quantity, "filled_quantity": order.filled}
    if order.stop_price is not None:
        quantities["stop_price"] = order.stop_price
    cash = {"limit_price": order.limit_price, "spent": order.paid, "reserved": 0}
    yield Expectation("orders", _name(order), [{"state": state, **quantities, **cash}])
    fills = [
        {"fill_id": fill_id, "quantity": trade.quantity, "price": trade.price, "fee": trade.fee}
        for fill_id, trade in order.trades.items()
        if trade.quantity
    ]
    yield Expectation("fills", _name(order), fills)


def _cash(made: Sequence[dict[str, Any]], transfers: Sequence[dict[str, Any]]) -> Decimal:
    opening = next(Decimal(call["cash"]) for call in made if call["call"] == "open_account")
    moves = (call for call in transfers if call["call"] in _CASH_SIGNS)
    proceeds = sum(Decimal(call.get("proceeds") or 0) for call in transfers)
    return sum((_CASH_SIGNS[call["call"]] * Decimal(call["amount"]) for call in moves), opening + proceeds)


def _shares(transfers: Sequence[dict[str, Any]], orders: Sequence[VenueOrder]) -> dict[str, Decimal]:
    shares: defaultdict[str, Decimal] = defaultdict(Decimal)
    for call in transfers:
        if sign := _SHARE_SIGNS.get(call["call"]):
            shares[call["symbol"].strip().upper()] += sign * Decimal(call["quantity"])
    for order in orders:
        shares[order.submit.symbol] += order.shares
    return shares
