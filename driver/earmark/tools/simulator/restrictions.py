"""The halts, the limits and the channel's role that a seed adds to its plan."""

from decimal import Decimal
from random import Random

from earmark.tools.simulator.options import Options
from earmark.tools.simulator.plan import Action, Call, Plan
from earmark.tools.simulator.trading import MARKET_PRICE

_LIMITS: dict[str, tuple[int | Decimal, ...]] = {
    "order_value": (400, 2000, 5000),
    "position_value": (7000, 10_000, 52_000),
    "open_orders": (1, 1, 2),
    "price_band": (0, Decimal("0.02")),
}


def add_restrictions(plan: Plan, seed: int, options: Options) -> None:
    """They spare the race. A user's own code may not expect them, or may need more than a venue's role."""
    chance = Random(f"{seed} halts and limits")
    halts, limits, role = (chance.random() < rate for rate in (0.4, 0.35, 0.3))
    if options.client or options.adapter:
        return
    plan.has_role = role
    calls = [each for each in plan.actions if each.commit in ("place", "amend")]
    calls = [each for each in calls if (each.call["account_id"], "race") not in plan.scripts]
    for n in range(chance.choice((1, 1, 2)) if calls and halts else 0):
        _add_halt(plan, chance, f"h{n}", chance.choice(calls), own_account=options.race)
    for name in chance.sample(list(_LIMITS), 2) if calls and limits else ():
        _add_limit(plan, chance, name, chance.choice(calls), own_account=options.race)
    for actions in (plan.actions, plan.restrictions):
        actions.sort(key=lambda action: action.at)


def _add_halt(plan: Plan, chance: Random, name: str, near: Action, *, own_account: bool) -> None:
    """It comes as a call is made or just after, and the client tries what it should refuse."""
    account = {"account_id": near.call["account_id"]}
    venue, symbol = {"venue": plan.channel}, {"symbol": plan.symbol}
    scopes: list[Call] = [account, account, account | symbol, account | venue, account | {"symbol": "OTHER"}]
    scopes += [] if own_account else [{}, {}, venue, symbol, symbol | {"venue": "paper"}]
    halt = {"halt_id": f"{plan.channel}-{name}", "note": "simulated"}
    at = near.at + chance.choice((0, 0, 1, 1, 3))
    terms = chance.choice(scopes) | {"cancel": chance.random() < 0.7}
    plan.restrictions += [
        Action(at, "operator", {"call": "halt", **halt, **terms}),
        Action(at + chance.choice((4, 12, 40)), "operator", {"call": "lift_halt", **halt}),
    ]
    plan.actions += [
        _small_buy(plan, account, name, at + 2),
        Action(at + 2, "transfer", {"call": "withdraw", **account, "transfer_id": name, "amount": 3}),
        *_amendment(plan, near, name, at + 2),
    ]


def _add_limit(plan: Plan, chance: Random, name: str, near: Action, *, own_account: bool) -> None:
    """For an account, for all, or for all with an account's own over it. Some are removed on the way."""
    account = {"account_id": near.call["account_id"]}
    everybody: Call = {}
    for holder in [account] if own_account else chance.choice(([account], [everybody], [everybody, account])):
        limit = {"call": "set_limit", "name": name, **holder}
        value = chance.choice(_LIMITS[name])
        plan.restrictions.append(Action(chance.choice((0, 0, 1)), "operator", limit | {"value": value}))
        if chance.random() < 0.3:
            plan.restrictions.append(Action(chance.choice((10, 40)), "operator", limit))
    plan.actions += _amendment(plan, near, name, near.at + 2)
    if name == "price_band":
        plan.actions.append(_small_buy(plan, account, name, near.at + 2))


def _small_buy(plan: Plan, account: Call, order_id: str, at: int) -> Action:
    terms = {"symbol": plan.symbol, "side": "buy", "quantity": 1, "limit_price": MARKET_PRICE + 5}
    return Action(at, "place", {"call": "place_order", **account, "order_id": order_id, **terms})


def _amendment(plan: Plan, near: Action, amend_id: str, at: int) -> list[Action]:
    """One that doubles the order of that call, unless it is by amount or is linked to another."""
    order = {name: near.call[name] for name in ("account_id", "order_id")}
    placed = next(each.call for each in plan.actions if order.items() <= each.call.items())
    if "quantity" not in placed or "-" in order["order_id"]:
        return []
    change = {"amend_id": amend_id, "quantity": 2 * placed["quantity"]}
    return [Action(at, "amend", {"call": "amend_order", **order, **change})]
