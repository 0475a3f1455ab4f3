"""The Alpaca adapter: ``earmark worker CHANNEL alpaca``."""

from importlib.util import find_spec

if find_spec("alpaca") is None:
    raise ImportError("the Alpaca adapter needs Alpaca's SDK: pip install 'pg-earmark[alpaca]'")

from earmark.worker.alpaca.settings import Settings
from earmark.worker.alpaca.venue import AlpacaVenue

__all__ = ["AlpacaVenue", "Settings"]


def worker_target() -> AlpacaVenue:
    """The venue that the short name ``alpaca`` stands for."""
    return AlpacaVenue(Settings.from_environment())
