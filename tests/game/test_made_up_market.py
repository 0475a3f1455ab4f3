"""The market of `make play`, through the login that feeds it."""

import psycopg
import pytest

from earmark import Earmark
from examples.paper_game.local.market import Market
from tests.game.world import Visitor, model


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


def test_a_season_that_fills_at_the_next_price_trades_on_it_across_midnight(world, feed):
    market = Market("secret")
    season = model("Season").model.start(
        world.earmark, "fair", name="Fair", fills_at="next_price", starting_cash=9000
    )
    ann = Visitor().signed_up("ann", season.code)
    world.wait(hours=8, minutes=59, seconds=55)
    market.tick(feed)
    for _ in range(3):
        ann.order("KELP", desk=f"/seasons/{season.id}/", size=1)
        world.wait(3)
        market.tick(feed)
        world.wait(0)
    assert [order.state for order in world.orders_of("ann")] == ["filled"] * 3
