"""How numbers, times and states are written. Rounding here is for the eye, and goes into no calculation."""

import re
from datetime import datetime
from decimal import Decimal

from django import template
from django.conf import settings
from django.utils import timezone
from django.utils.html import format_html

from examples.paper_game import companies
from examples.paper_game.engine import Row
from examples.paper_game.models import STOP_LOSS, TAKE_PROFIT

register = template.Library()

NOTHING, MINUS = "\N{EN DASH}", "\N{MINUS SIGN}"
_STATES = {"accepted": "Placed", "partially_filled": "Partly filled", "ok": "OK"}
_SUM = re.compile(r"\d+\.\d+(?= (paid|received|released|reserved|still reserved|needed|available))")
_AGES = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))


@register.filter
def money(value: Decimal | None) -> str:
    return NOTHING if value is None else f"{value:z,.2f}".replace("-", MINUS)


@register.filter
def exact(value: Decimal | None) -> str:
    """A quantity, with the decimals that it has."""
    return NOTHING if value is None else f"{value.normalize():,f}".replace("-", MINUS)


@register.filter
def price(value: Decimal | None) -> str:
    """In cents, unless the price is too small for that to say much."""
    return money(value) if value is None or not 0 < value < 1 else f"{value:.4f}".removesuffix("00")


@register.filter
def gain(value: Decimal | None, unit: str = "") -> str:
    """A change, told by its sign as well as by its colour."""
    if value is None:
        return NOTHING
    shown = round(value, 2)
    way, sign = ("up", "+") if shown > 0 else ("down", "") if shown < 0 else ("flat", "")
    return format_html('<span class="{}">{}{}{}</span>', way, sign, money(shown), unit)


@register.filter
def shares(quantity: Decimal) -> str:
    return f"{exact(quantity)} {'share' if quantity == 1 else 'shares'}"


@register.filter
def freshness(quote: Row, now: datetime) -> str:
    """A price's kind and age."""
    age = duration((now - quote["as_of"]).total_seconds())
    text = f"{'Live' if quote['kind'] == 'live' else 'Close'}, {age} ago"
    return text if quote["fresh"] else format_html('{} <span class="stale">out of date</span>', text)


@register.filter
def time_of(at: datetime, now: datetime) -> str:
    """To the second for today, since a race is over in a few."""
    local = timezone.localtime(at)
    return f"{local:%H:%M:%S}" if local.date() == timezone.localdate(now) else moment(at)


@register.filter
def moment(at: datetime) -> str:
    local = timezone.localtime(at)
    return f"{local:%a} {local.day} {local:%b, %H:%M %Z}"


@register.filter
def words(keyword: str) -> str:
    return keyword.replace("_", " ").capitalize()


@register.filter
def state(keyword: str) -> str:
    return _STATES.get(keyword) or words(keyword)


@register.filter
def purpose(order_id: str) -> str:
    """What an exit is for. Nothing for any other order."""
    return next((end[1:].capitalize() for end in (TAKE_PROFIT, STOP_LOSS) if order_id.endswith(end)), "")


def with_plain_sums(sentence: str) -> str:
    """Earmark's words, with its exact sums of cash written as everywhere else here."""
    return _SUM.sub(lambda found: money(Decimal(found[0])), sentence).replace(", 0.00 released", "")


@register.filter
def retold(sentence: str, order: Row) -> str:
    """A step of an order's story, with the other orders of its ticket named, and not by their ids."""
    limit_sale = "take-profit" if order["parent_order_id"] else "limit sale"
    for other, name in ((order["oco_with"], limit_sale), (order["parent_order_id"], "buy")):
        if other:
            sentence = sentence.replace(f"order {other}", f"your {name}").replace(
                f"Order {other}", f"Your {name}"
            )
    return with_plain_sums(sentence)


@register.filter
def duration(seconds: float | Decimal) -> str:
    return next((f"{seconds // size:.0f} {unit}" for size, unit in _AGES if seconds >= size), "0 s")


@register.filter
def company(symbol: str) -> str:
    return companies.names().get(symbol, "")


@register.simple_tag
def market_is_made_up() -> bool:
    return settings.MADE_UP_MARKET
