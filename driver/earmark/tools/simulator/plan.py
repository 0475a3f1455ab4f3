"""The accounts of a run, and what its client means to do, from the seed."""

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
    accounts: list[str] = field(default_factory=list)
    opening: list[Call] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    scripts: dict[tuple[str, str], Script] = field(default_factory=dict)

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
    plan = Plan(f"sim{seed}")
    close = {"symbol": SYMBOL, "price": MARKET_PRICE, "as_of": START - timedelta(hours=18)}
    plan.opening.append({"call": "set_price", **close, "kind": "end_of_day"})
    accounts = [_fund(plan, chance, f"a{n}") for n in range(min(options.orders, 1 + options.orders // 4))]
    for n in range(0 if options.client else options.orders):
        plan.actions += _order(chance, chance.choice(accounts), f"o{n}")
        if chance.random() < 0.3:
            plan.actions.append(_transfer(chance, chance.choice(accounts), f"t{n}"))
    if options.race:
        _add_race(plan, chance)
    plan.actions.sort(key=lambda action: action.at)
    return plan


def _fund(plan: Plan, chance: Random, name: str) -> str:
    account_id = plan.open_account(name, chance.choice((5_000, 10_000, 100_000)))
    shares = {"symbol": SYMBOL, "quantity": chance.choice((100, 1000)), "price": 40}
    plan.opening.append(
        {"call": "deposit_shares", "account_id": account_id, "transfer_id": "shares", **shares}
    )
    return account_id


def _order(chance: Random, account_id: str, order_id: str) -> list[Action]:
    order = {"account_id": account_id, "order_id": order_id}
    at = chance.choice((0, 0, 2, 10, 40, 70))
    terms: Call = {"symbol": SYMBOL, "side": chance.choice(("buy", "buy", "sell"))}
    terms["quantity"] = chance.choice((100, 100, 40, 7, Decimal("2.5")))
    if chance.random() < 0.8:
        terms["limit_price"] = _limit(chance)
    if chance.random() < 0.15:
        terms["expires_at"] = moment(at + 3600 if chance.random() < 0.1 else at + 600)
    actions = [Action(at, "place", {"call": "place_order", **order, **terms})]

    for n in range(chance.choice((0, 0, 1, 1, 2))):
        at += chance.choice((0, 2, 5, 15))
        change: Call = {"quantity": terms["quantity"] * Decimal(chance.choice(("0.2", "0.6", "1.5")))}
        if "limit_price" in terms and chance.random() < 0.5:
            change = chance.choice((change, {})) | {"limit_price": _limit(chance)}
        actions.append(Action(at, "amend", {"call": "amend_order", **order, "amend_id": f"a{n}", **change}))
    for _ in range(chance.choice((0, 1, 1, 1, 2))):
        at += chance.choice((0, 1, 4, 12, 40))
        actions.append(Action(at, "cancel", {"call": "cancel_order", **order}))
    return actions


def _limit(chance: Random) -> Decimal:
    return MARKET_PRICE + Decimal(chance.choice((0, 0, -125, 1, 310))) / 100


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
    terms = {"symbol": SYMBOL, "side": "buy", "quantity": 100, "limit_price": MARKET_PRICE}
    plan.actions.append(Action(0, "place", {"call": "place_order", **order, **terms}))
    plan.actions.append(Action(2, "cancel", {"call": "cancel_order", **order}, once="partially_filled"))
    plan.scripts[order["account_id"], "race"] = race_script(chance)
