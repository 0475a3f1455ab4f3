"""What Earmark asks of a venue."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from decimal import Decimal
from typing import Any

from earmark.worker import Message


@dataclass(frozen=True, kw_only=True)
class _OrderCommand:
    ref: str  # New for each command and the same on each attempt: the venue's client order id.
    previous_ref: str | None = None  # The ref now in force; None on a submit.
    account_id: str
    order_id: str
    symbol: str
    side: str
    quantity: Decimal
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


@dataclass(frozen=True, kw_only=True)
class Cancel(_OrderCommand):
    """Cancel what remains of the order."""

    request: int


@dataclass(frozen=True, kw_only=True)
class Amend(_OrderCommand):
    """Change the order to these terms. ``quantity`` is the new total, fills included."""

    amend_id: str


Command = Submit | Cancel | Amend

_KINDS: dict[str, type[Command]] = {"submit": Submit, "cancel": Cancel, "amend": Amend}


def read_command(message: Message) -> Command:
    """The command in a venue channel's message. Keys that a newer engine adds are passed over."""
    if message.kind not in _KINDS:
        raise ValueError(f"a venue takes submit, cancel and amend, got {message.kind!r}")
    kind = _KINDS[message.kind]
    given = {**message.payload, "attempt": message.attempt}
    values = {each.name: given[each.name] for each in fields(kind) if given.get(each.name) is not None}
    if "request" in values:
        values["request"] = int(values["request"])
    if "expires_at" in values:
        values["expires_at"] = datetime.fromisoformat(values["expires_at"])
    return kind(**values)
