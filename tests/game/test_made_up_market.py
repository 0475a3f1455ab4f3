"""The market of `make play`, through the login that feeds it."""

import psycopg
import pytest

from earmark import Earmark
from examples.paper_game.local.market import Market


@pytest.fixture
def feed(cluster, world):
    with psycopg.connect(cluster.dsn("game", "game_feed"), autocommit=True) as conn:
        yield Earmark(conn)


def test_it_has_a_past_at_once_and_fills_in_the_days_that_the_site_was_off(world, feed):
    Market("secret").tick(feed)
    before = feed.closes("MOON")
    world.wait(days=3)
    Market("secret").tick(feed)
    after = feed.closes("MOON")
    assert len(before) == 250
    assert after[:-3] == before
    assert feed.prices("MOON")[0].fresh


def test_it_follows_a_split(world, feed):
    market = Market("secret")
    market.tick(feed)
    [before] = feed.prices("PXIE")
    world.earmark.record_split("split", "PXIE", feed.clock(), 10, 1)
    world.wait(2)
    market.tick(feed)
    [after] = feed.prices("PXIE")
    assert after.as_of > before.as_of
    assert float(after.price / before.price) == pytest.approx(0.1, rel=0.02)
