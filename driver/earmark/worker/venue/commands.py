"""What Earmark asks of a venue."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from decimal import Decimal
from typing import Any, ClassVar

from earmark.worker import Message


@dataclass(frozen=True, kw_only=True)
class _OrderCommand:
    needs: ClassVar[str | None] = None  # The word that an adapter must have in its `supports` to be given it.
    ref: str  # New for each command and the same on each attempt: the venue's client order id.
    previous_ref: str | None = None  # The ref now in force; None on a submit.
    account_id: str
    order_id: str
    symbol: str
    side: str
    limit_price: Decimal | None = None
    price_cap: Decimal | None = None  # The most that a buy has reserved for a share.
    time_in_force: str = "gtc"
    expires_at: datetime | None = None
    venue_options: Mapping[str, Any] = field(default_factory=dict)
    venue_order_id: str | None = None
    attempt: int = 1


@dataclass(frozen=True, kw_only=True)
class Submit(_OrderCommand):
    """Place the order."""

    quantity: Decimal


@dataclass(frozen=True, kw_only=True)
class Cancel(_OrderCommand):
    """Cancel what remains of the order."""

    request: int
    quantity: Decimal | None = None  # An order by amount may have none yet.


@dataclass(frozen=True, kw_only=True)
class Amend(_OrderCommand):
    """Change the order to these terms. ``quantity`` is the new total, fills included."""

    quantity: Decimal
    amend_id: str


# These are no subclasses of Submit and Amend, so that no `case Submit()` takes one for a plain order.


@dataclass(frozen=True, kw_only=True)
class SubmitStop(_OrderCommand):
    """Place an order that the venue holds back until the price reaches ``stop_price``."""

    needs = "stop"
    quantity: Decimal
    stop_price: Decimal


@dataclass(frozen=True, kw_only=True)
class AmendStop(_OrderCommand):
    """Change a stop to these terms."""

    needs = "stop"
    quantity: Decimal
    stop_price: Decimal
    amend_id: str


@dataclass(frozen=True, kw_only=True)
class SubmitAmount(_OrderCommand):
    """Buy at the market for ``amount``, fees included. Report its quantity with ``Amended``."""

    needs = "amount"
    amount: Decimal
    quantity: None = None


Command = Submit | Cancel | Amend | SubmitStop | AmendStop | SubmitAmount

_KINDS: dict[str, type[Command]] = {
    "submit": Submit,
    "cancel": Cancel,
    "amend": Amend,
    "submit_stop": SubmitStop,
    "amend_stop": AmendStop,
    "submit_amount": SubmitAmount,
}


def read_command(message: Message) -> Command:
    """The command in a venue channel's message. Keys that a newer engine adds are passed over."""
    if message.kind not in _KINDS:
        raise ValueError(f"a venue takes {', '.join(_KINDS)}, got {message.kind!r}")
    kind = _KINDS[message.kind]
    given = {**message.payload, "attempt": message.attempt}
    values = {each.name: given[each.name] for each in fields(kind) if given.get(each.name) is not None}
    if "request" in values:
        values["request"] = int(values["request"])
    if "expires_at" in values:
        values["expires_at"] = datetime.fromisoformat(values["expires_at"])
    return kind(**values)
