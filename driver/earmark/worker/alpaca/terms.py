"""An order's terms as Alpaca takes them."""

import re
from decimal import ROUND_DOWN, Decimal

from earmark.worker.alpaca.api import Document
from earmark.worker.alpaca.documents import CENT, STOCK, number, optional_number, plain
from earmark.worker.venue import Amend, AmendStop, Command, Submit, SubmitAmount, SubmitStop

AnySubmit = Submit | SubmitStop | SubmitAmount
AnyAmend = Amend | AmendStop

# Any other could change what is traded, or make further orders, behind the reservation's back.
_OPTIONS = ("extended_hours", "stop_price", "time_in_force")
# These need no request: Alpaca's list of assets has no options, and a stock has no slash.
_OPTION_OR_CRYPTO = re.compile(r"[A-Z0-9]{1,6}\d{6}[CP]\d{8}|.+/.+")


def objection(command: AnySubmit) -> str | None:
    """Why the order must not be sent, if its books could not be kept right."""
    if _OPTION_OR_CRYPTO.fullmatch(command.symbol):
        return "the Alpaca adapter trades stocks and ETFs, not options or crypto"
    if unknown := sorted(command.venue_options.keys() - _OPTIONS):
        return f"venue_options may have {', '.join(_OPTIONS)}, got {', '.join(map(ascii, unknown))[:200]}"
    if command.needs and command.venue_options.get("stop_price") is not None:
        return "venue_options may have stop_price only where the order has no stop_price or amount of its own"
    return None


def objection_to_class(symbol: str, asset_class: str) -> str | None:
    """A symbol's form proves nothing: BTCUSD or an asset's id names a coin, whose fee is taken in kind."""
    if asset_class != STOCK:
        return f"the Alpaca adapter trades stocks and ETFs, and {symbol} is of class {asset_class}"
    return None


def explained(command: Command, reason: str) -> str:
    """Alpaca's reason for a refusal, with the cause where its words leave that out."""
    if "wash trade" not in reason:
        return reason
    other_side = "buy" if command.side == "sell" else "sale"
    return (
        f"A {other_side} of {command.symbol} is open in the same Alpaca account, whoever placed it, and "
        "could trade with this order. Wait until it ends, or give a limit that does not reach its own. "
        f"Alpaca: {reason}"
    )


def new_order(command: AnySubmit) -> Document:
    limit_price = _limit(command)
    stop_price = command.stop_price if isinstance(command, SubmitStop) else None
    if stop_price is None and command.venue_options.get("stop_price") is None:
        kind = "market" if limit_price is None else "limit"
    else:
        kind = "stop" if limit_price is None else "stop_limit"
    body = {
        "client_order_id": command.ref,
        "symbol": command.symbol,
        "side": command.side,
        "qty": command.quantity,
        "type": kind,
        "limit_price": limit_price,
        "stop_price": stop_price,
        "time_in_force": command.time_in_force,
    }
    if isinstance(command, SubmitAmount):
        # Alpaca takes whole cents, and only for a day. A market order's deadline comes sooner than that.
        body["notional"] = command.amount.quantize(CENT, ROUND_DOWN)
        body["time_in_force"] = "day" if command.time_in_force == "gtc" else command.time_in_force
    return _encode(body | {name: value for name, value in command.venue_options.items() if value is not None})


def replacement(command: AnyAmend, order: Document) -> Document:
    # Alpaca takes no fractional quantity in a replace, not even the one that the order has.
    quantity = None if command.quantity == number(order, "qty") else command.quantity
    body = {"client_order_id": command.ref, "qty": quantity, "limit_price": _limit(command)}
    if isinstance(command, AmendStop) and command.stop_price != optional_number(order, "stop_price"):
        body["stop_price"] = command.stop_price
    return _encode(body)


def _limit(command: Command) -> Decimal | None:
    """A market buy goes as a limit order at its cap, so that it cannot cost more than was reserved."""
    if command.limit_price is not None or command.side != "buy" or command.price_cap is None:
        return command.limit_price
    tick = CENT if command.price_cap >= 1 else Decimal("0.0001")
    return command.price_cap.quantize(tick, ROUND_DOWN)


def _encode(body: Document) -> Document:
    return {
        name: plain(value) if isinstance(value, Decimal) else value
        for name, value in body.items()
        if value is not None
    }
