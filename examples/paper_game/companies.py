"""The made-up market's companies."""

from typing import NamedTuple

from django.conf import settings


class Company(NamedTuple):
    name: str
    usual_price: float
    swing: float
    """How far its price strays, as a multiple of a staid company's."""


MADE_UP = {
    "ANVL": Company("Anvil & Spring", 142, 1.2),
    "BRLY": Company("Brolly Weatherwear", 38, 1.0),
    "CMET": Company("Comet Couriers", 76, 1.6),
    "DODO": Company("Dodo Airways", 12, 2.6),
    "FIZZ": Company("Fizzwick Drinks", 58, 1.0),
    "GLOW": Company("Glowworm Power", 91, 1.3),
    "KELP": Company("Kelp Kitchens", 24, 1.8),
    "MOON": Company("Moon Cheese Mining", 310, 2.8),
    "OWLS": Company("Night Owl Books", 45, 1.1),
    "PXIE": Company("Pixie Processors", 520, 2.2),
    "SNAL": Company("Snail Rail", 67, 0.8),
    "YETI": Company("Yeti Refrigeration", 184, 1.4),
}


def names() -> dict[str, str]:
    """Return the name of each made-up symbol. Real symbols have none."""
    return {symbol: company.name for symbol, company in MADE_UP.items()} if settings.MADE_UP_MARKET else {}
