"""The sizes of the soak's runs, which SOAK_SCALE multiplies."""

import os

SCALE = float(os.environ.get("SOAK_SCALE", "1"))


def scaled(count):
    return max(1, round(count * SCALE))


def seeds(first, count):
    return range(first, first + scaled(count))
