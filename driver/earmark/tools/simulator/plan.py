"""The accounts of a run, and what its client means to do, from the seed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from random import Random
from typing import Any

from earmark.tools.simulator.clock import START, moment
from earmark.tools.simulator.options import Options
from earmark.tools.simulator.scripts import Script, race_script
from earmark.tools.simulator.trading import MARKET_PRICE

SYMBOL = "SIM"
# Between them they reach every planned stop.
LAST_PRICES = (MARKET_PRICE - 3, MARKET_PRICE + 3)
_QUANTITIES = (100, 100, 40, 7, Decimal("2.5"))
_SUPPORTS: tuple[list[str], ...] = ([], ["amount"], ["amount"], ["amount", "stop"], ["amount", "stop"])
Call = dict[str, Any]


@dataclass(frozen=True)
class Action:
    """A call from the second `at` on. With `once`, it waits for its order to be in that state."""

    at: int
    commit: str
    call: Call
    once: str | None = None


@dataclass
class Plan:
    """Everything has the seed in its name, so that many runs can share a database."""

    channel: str
    symbol: str
    supports: list[str] = field(default_factory=list)
    prices: list[tuple[int, Decimal]] = field(default_factory=list)
    accounts: list[str] = field(default_factory=list)
    opening: list[Call] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    scripts: dict[tuple[str, str], Script] = field(default_factory=dict)
    restrictions: list[Action] = field(default_factory=list)
    has_role: bool = False

    def restricts_by(self, function: str) -> list[Call]:
        """The operator's planned calls of that function."""
        return [action.call for action in self.restrictions if action.call["call"] == function]

    def open_account(self, name: str, cash: int) -> str:
        """Add an account, and return its id."""
        account_id = f"{self.channel}-{name}"
        self.accounts.append(account_id)
        self.opening.append(
            {"call": "open_account", "account_id": account_id, "cash": cash, "venue": self.channel}
        )
        return account_id


def draw_plan(seed: int, options: Options) -> Plan:
    """Few accounts, often with too little cash for all their orders."""
    chance = Random(f"{seed} plan")
    # A price that moves is the seed's own, or it would reach the stops of other seeds.
    plan = Plan(f"sim{seed}", SYMBOL if options.client else f"{SYMBOL}{seed}")
    plan.supports = ["amount"] if options.client else chance.choice(_SUPPORTS)
    close = {"symbol": plan.symbol, "price": MARKET_PRICE, "as_of": START - timedelta(hours=18)}
    plan.opening.append({"call": "set_price", **close, "kind": "end_of_day"})
    accounts = [_fund(plan, chance, f"a{n}") for n in range(min(options.orders, 1 + options.orders // 4))]
    for n in range(0 if options.client else options.orders):
        draw = chance.choice((_plain, _plain, _plain, _stop, _amount, _bracket))
        plan.actions += draw(
            chance, {"account_id": chance.choice(accounts), "order_id": f"o{n}"}, plan.symbol
        )
        if chance.random() < 0.3:
            plan.actions.append(_transfer(chance, chance.choice(accounts), f"t{n}"))
    if any("stop_price" in action.call for action in plan.actions):
        _move_the_price(plan, chance)
    if options.race:
        _add_race(plan, chance)
    plan.actions.sort(key=lambda action: action.at)
    return plan


def _fund(plan: Plan, chance: Random, name: str) -> str:
    account_id = plan.open_account(name, chance.choice((5_000, 10_000, 100_000)))
    shares = {"symbol": plan.symbol, "quantity": chance.choice((100, 1000)), "price": 40}
    plan.opening.append(
        {"call": "deposit_shares", "account_id": account_id, "transfer_id": "shares", **shares}
    )
    return account_id


def _plain(chance: Random, order: Call, symbol: str) -> list[Action]:
    terms: Call = {"symbol": symbol, "side": chance.choice(("buy", "buy", "sell"))}
    terms["quantity"] = chance.choice(_QUANTITIES)
    if chance.random() < 0.8:
        terms["limit_price"] = _limit(chance)
    return _life(chance, order, terms)


def _stop(chance: Random, order: Call, symbol: str) -> list[Action]:
    side = chance.choice(("buy", "sell", "sell"))
    terms: Call = {"symbol": symbol, "side": side, "quantity": chance.choice(_QUANTITIES)}
    if chance.random() < 0.4:
        terms["limit_price"] = _limit(chance)
    return _life(chance, order, terms | {"stop_price": _stop_price(chance, side)}, cancels=(0, 0, 1))


def _amount(chance: Random, order: Call, symbol: str) -> list[Action]:
    return _life(chance, order, {"symbol": symbol, "side": "buy", "amount": chance.choice((500, 4000))})


def _bracket(chance: Random, order: Call, symbol: str) -> list[Action]:
    """A limit sale and a stop, each to cancel the other. Half follow a buy, and half sell what is held."""
    terms: Call = {"symbol": symbol, "quantity": chance.choice(_QUANTITIES), "limit_price": _limit(chance)}
    limit = order | {"order_id": f"{order['order_id']}-limit"}
    actions, at, follows = [], 0, {}
    if chance.random() < 0.5:
        actions = _life(chance, order, terms | {"side": "buy"})
        at, follows = actions[0].at, {"parent_order_id": order["order_id"]}
    stop = {**order, "order_id": f"{order['order_id']}-stop", "oco_with": limit["order_id"]}
    stop |= {"symbol": symbol, "quantity": terms["quantity"], "stop_price": _stop_price(chance, "sell")}
    for sale in (limit | terms | follows, stop):
        actions.append(Action(at, "place", {"call": "place_order", "side": "sell", **sale}))
    if chance.random() < 0.2:
        actions.append(Action(at + chance.choice((5, 40)), "cancel", {"call": "cancel_order", **limit}))
    return actions


def _life(chance: Random, order: Call, terms: Call, cancels: Sequence[int] = (0, 1, 1, 1, 2)) -> list[Action]:
    """The order is placed, and then amended and cancelled some number of times."""
    at = chance.choice((0, 0, 2, 10, 40, 70))
    if chance.random() < 0.15:
        terms["expires_at"] = moment(at + 3600 if chance.random() < 0.1 else at + 600)
    actions = [Action(at, "place", {"call": "place_order", **order, **terms})]

    for n in range(chance.choice((0, 0, 1, 1, 2)) if "quantity" in terms else 0):
        at += chance.choice((0, 2, 5, 15))
        change: Call = {"quantity": terms["quantity"] * Decimal(chance.choice(("0.2", "0.6", "1.5")))}
        if "limit_price" in terms and chance.random() < 0.5:
            change = chance.choice((change, {})) | {"limit_price": _limit(chance)}
        if "stop_price" in terms and chance.random() < 0.5:
            change["stop_price"] = _stop_price(chance, terms["side"])
        actions.append(Action(at, "amend", {"call": "amend_order", **order, "amend_id": f"a{n}", **change}))
    for _ in range(chance.choice(cancels)):
        at += chance.choice((0, 1, 4, 12, 40))
        actions.append(Action(at, "cancel", {"call": "cancel_order", **order}))
    return actions


def _limit(chance: Random) -> Decimal:
    return MARKET_PRICE + Decimal(chance.choice((0, 0, -125, 1, 310))) / 100


def _stop_price(chance: Random, side: str) -> Decimal:
    return MARKET_PRICE + chance.choice((1, 2)) * (1 if side == "buy" else -1)


def _move_the_price(plan: Plan, chance: Random) -> None:
    for at in (3, 12, 30, 75, 200, 600):
        price = MARKET_PRICE + chance.choice((-3, -2, -1, 0, 1, 3))
        plan.prices.append((at, price))
        call = {"call": "set_price", "symbol": plan.symbol, "price": price, "as_of": moment(at)}
        plan.actions.append(Action(at, "price", call))


def _transfer(chance: Random, account_id: str, transfer_id: str) -> Action:
    call = chance.choice(("deposit", "withdraw", "withdraw", "charge_fee"))
    arguments = {
        "account_id": account_id,
        "transfer_id": transfer_id,
        "amount": chance.choice((3, 900, 4000)),
    }
    return Action(chance.choice((1, 20, 60, 100)), "transfer", {"call": call, **arguments})


def _add_race(plan: Plan, chance: Random) -> None:
    order = {"account_id": plan.open_account("race", 10_000), "order_id": "race"}
    terms = {"symbol": plan.symbol, "side": "buy", "quantity": 100, "limit_price": MARKET_PRICE}
    plan.actions.append(Action(0, "place", {"call": "place_order", **order, **terms}))
    plan.actions.append(Action(2, "cancel", {"call": "cancel_order", **order}, once="partially_filled"))
    plan.scripts[order["account_id"], "race"] = race_script(chance)
