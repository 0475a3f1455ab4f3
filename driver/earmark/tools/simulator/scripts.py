"""What the venue will do with an order, decided before it sees it."""

from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Literal

_KINDS: tuple[Literal["fill", "correct", "bust", "status", "cancel"], ...] = (
    *("fill",) * 12,
    *("correct", "bust", "status") * 2,
    "cancel",
)
_SHARES = tuple(map(Decimal, ("0.1", "0.25", "0.4", "0.5", "1", "1")))
# At once, overtaken, past the late-fill window, and past the time to answer.
_LAGS = (0, 0, 0, 0, 0, 1, 2, 5, 12, 45, 90, 400)


@dataclass(frozen=True)
class Step:
    """Something that the venue does, `after` so many seconds. `share` is a fill's part of the order."""

    kind: Literal["fill", "correct", "copy", "bust", "status", "cancel"]
    after: int = 0
    share: Decimal = Decimal(1)
    lag: int | None = None


@dataclass(frozen=True)
class Script:
    """`steps` count from the order's arrival, or from its trigger if it is a stop.

    `before_cancel` come just before a cancel takes effect.
    A `plain` venue answers at once, agrees to all, trades at the limit with no fee, and gives no total.
    """

    steps: tuple[Step, ...]
    before_cancel: tuple[Step, ...] = ()
    rejects: bool = False
    plain: bool = False
    bills_in_cents: bool = False
    takes_fee_in_kind: bool = False


def draw_lag(chance: Random) -> int:
    """How long a report is on its way."""
    return chance.choice(_LAGS)


def draw_script(chance: Random) -> Script:
    """Fills, corrections, busts, totals and unsolicited cancels, most of them in the first minute."""
    steps = [
        Step(chance.choice(_KINDS), chance.choice((0, 1, 3, 8, 15, 30, 60, 150)), chance.choice(_SHARES))
        for _ in range(chance.randint(0, 6))
    ]
    steps += [Step("copy", step.after + 1) for step in steps if step.kind == "correct"]
    last_fills = [Step("fill", share=chance.choice(_SHARES)) for _ in range(chance.choice((0, 0, 1, 1, 2)))]
    return Script(
        tuple(steps),
        tuple(last_fills),
        rejects=chance.random() < 0.05,
        bills_in_cents=chance.random() < 0.3,
        takes_fee_in_kind=chance.random() < 0.2,
    )


def race_script(chance: Random) -> Script:
    """40 of 100 fill. 25 more fill just before the cancel, and arrive after it, in the window or not."""
    late = Step("fill", share=Decimal("0.25"), lag=chance.choice((10, 45)))
    return Script((Step("fill", share=Decimal("0.4")),), (late,), plain=True)
