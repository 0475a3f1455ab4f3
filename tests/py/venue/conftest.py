import logging
import os

import pytest

from earmark.worker.alpaca import AlpacaVenue, Settings
from venue.alpaca_stand_in import KEY_ID, SECRET_KEY, StandIn
from venue.rig import Rig, wait_for


@pytest.fixture(autouse=True)
def _no_real_alpaca(monkeypatch):
    """A developer's own keys and proxies play no part, here or in a child process."""
    for name in list(os.environ):
        if name.startswith(("APCA_", "ALPACA_", "EARMARK_ALPACA_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def rig(earmark, superuser_dsn):
    rig = Rig(earmark, superuser_dsn)
    yield rig
    rig.close()


@pytest.fixture
def server():
    server = StandIn()
    yield server
    server.close()


@pytest.fixture
def market(server):
    return server.market


@pytest.fixture
def start_alpaca(server, rig, caplog):
    """Start a new Alpaca worker in the place of any other, and wait until it listens to the stream."""

    server.market.skipped = lambda: rig.skipped

    def start(*, hook=None, unknown_orders_to=None, **settings):
        rig.close()
        wait_for(lambda: not server.listeners)
        venue = AlpacaVenue(Settings(KEY_ID, SECRET_KEY, server.url, **settings), rig.clock)
        rig.start(venue, hook=hook, unknown_orders_to=unknown_orders_to)
        rig.step()
        wait_for(lambda: server.listeners)

    yield start
    # The stream and the backfill cover for each other, so the books alone would not show one failing.
    records = [each for each in caplog.get_records("call") if each.name == "earmark.alpaca"]
    assert [each.getMessage() for each in records if each.levelno >= logging.ERROR] == []


@pytest.fixture
def alpaca(rig, start_alpaca):
    """The rig, with an Alpaca worker that has done its first backfill. Only `later` brings another."""
    start_alpaca(backfill_seconds=59)
    rig.drain()
    return rig


@pytest.fixture
def working(alpaca, market):
    """Alpaca's side of order A, which buys 100 at 10 and is acknowledged."""
    alpaca.buy()
    alpaca.drain()
    return market.last


@pytest.fixture(params=["streamed", "unseen"])
def learn(request, alpaca, market, working):
    """Wait until the books show something: told by the stream, or found with the stream silent."""
    market.silent = request.param == "unseen"

    def learn(condition):
        if market.silent:
            alpaca.later()
            alpaca.later()
        alpaca.until(condition)

    return learn


@pytest.fixture
def alpaca_environment(server, monkeypatch):
    monkeypatch.setenv("APCA_API_KEY_ID", KEY_ID)
    monkeypatch.setenv("APCA_API_SECRET_KEY", SECRET_KEY)
    monkeypatch.setenv("APCA_API_BASE_URL", server.url)
