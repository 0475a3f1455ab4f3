"""The order that every contender places, and its ids. They are numbers, so that pgbench can make them."""

FIRST_ID = 1_000_000_000
IDS_PER_CLIENT = 1_000_000
VENUE = "exchange"
SYMBOLS = range(7201, 7206)
CASH = 10**12
QUANTITY = 10
LIMIT = 101
PRICE = 100
TASKS = 256  # in the one process of the gathering driver
SAGA_STEPS = ("first", "second", "third", "fourth")
