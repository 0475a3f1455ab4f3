"""What a new game starts with: a host, and on the made-up market a season with robots to beat."""

from django.db import transaction

from earmark import Earmark
from examples.paper_game import engine
from examples.paper_game.models import STARTING_CASH, Season, User

HOST = "host"
PRACTICE = "practice"

# Fills come in parts, and reports take seconds, so that there is time to watch a fill race a cancel.
SLOW_VENUE = {
    "paper_delay": "6 seconds",
    "paper_partial_rate": "0.75",
    "paper_reorder_rate": "0.2",
    "paper_duplicate_rate": "0.2",
}
ROBOTS = {
    "Steady robot": {"SNAL": 20_000, "FIZZ": 20_000, "BRLY": 20_000},
    "Daring robot": {"MOON": 50_000, "DODO": 45_000},
    "Gadget robot": {"PXIE": 40_000, "GLOW": 25_000, "CMET": 15_000},
}
MOST_OPEN_ORDERS = 50


def ensure_host(password: str) -> bool:
    """Make the host, once, and tell whether this is still the password."""
    host = User.objects.filter(username=HOST).first()
    return (host or User.objects.create_user(HOST, password=password, is_staff=True)).check_password(password)


@transaction.atomic
def ensure_practice() -> None:
    if Season.objects.filter(venue=PRACTICE).exists():
        return
    with engine.connect_as_host() as conn:
        operator = Earmark(conn)
        for name, value in SLOW_VENUE.items():
            operator.configure(name, value)
        operator.set_limit("open_orders", MOST_OPEN_ORDERS)
        terms = {"fills_at": Season.FillsAt.LAST_PRICE, "starting_cash": STARTING_CASH, "needs_code": False}
        season = Season.start(operator, PRACTICE, name="Practice", **terms)
    for name, amounts in ROBOTS.items():
        robot = season.admit(User.objects.create_user(name))  # with no password, so nobody can sign in
        for symbol, amount in amounts.items():
            engine.site().place_order(robot.account_id, symbol, symbol, "buy", amount=amount)
