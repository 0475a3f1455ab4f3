"""Prices and paper orders that 0.1.0 left in a wrong state come right with the upgrade."""

from datetime import UTC, datetime, timedelta

import psycopg

from earmark import Earmark
from earmark.schema.installer import migrate
from earmark.tools.sweeper import drain

NOW = datetime(2025, 3, 4, 15, tzinfo=UTC)
LEFT_BEHIND = """
select earmark.configure('allow_set_clock', 'on'), earmark.configure('paper_partial_rate', '0');
select earmark.set_clock('2025-03-04 15:00+00'), earmark.open_account('a', 10000);
select earmark.set_price('ACME', 98, '2025-02-28 21:00+00', 'end_of_day');
select earmark.set_price('ACME', 100, '2025-03-03 21:00+00', 'end_of_day');
select earmark.place_order('a', id, 'ACME', 'buy', 2, 100) from unnest('{busted,raised,done}'::text[]) as id;
select earmark.place_order('a', 'stop', 'ACME', 'buy', 2, 100, venue_options => '{"stop_price": 120}');
select earmark.place_order('a', id, id, 'buy', 1, 8) from unnest('{LIVE,CLOSE,UNSEEN}'::text[]) as id;
select earmark.place_order('a', 'theirs', 'ACME', 'buy', 2, 100), earmark.report_accepted('a', 'theirs');
select earmark_paper.step();
select earmark.report_correction('a', id, 'paper-1', 'bust', 0, 100, earmark.clock())
from unnest('{busted,stop}'::text[]) as id;
select earmark.report_amended('a', 'raised', 'by hand', earmark.clock(), 5);
select earmark_paper.step();
select earmark.set_price('LIVE', 7, '2025-03-05 00:00+00'), earmark.set_price('UNSEEN', 8);
select earmark.set_price('CLOSE', 7, '2025-03-04 21:00+00', 'end_of_day');
"""


def test_stuck_orders_trade_and_prices_dated_ahead_wait(old_dsn):
    with psycopg.connect(old_dsn, autocommit=True) as conn:
        conn.execute(LEFT_BEHIND)
        migrate(conn)
        earmark = Earmark(conn)
        drain(earmark)
        assert {order.order_id: (order.state, order.filled_quantity) for order in earmark.orders("a")} == {
            "busted": ("filled", 2),
            "raised": ("filled", 5),
            "done": ("filled", 2),
            "stop": ("cancelled", 0),
            "theirs": ("working", 0),
            "UNSEEN": ("filled", 1),
            "LIVE": ("working", 0),
            "CLOSE": ("working", 0),
        }
        assert earmark.set_price("LIVE", 9).price == 9
        earmark.set_price("ACME", 101, datetime(2025, 3, 3, 22, tzinfo=UTC), "end_of_day")
        assert [row.previous_close for row in earmark.watchlist("a") if row.symbol == "ACME"] == [98]

        conn.execute("select earmark.set_price('S' || n, 1) from generate_series(1, 20) as n")
        drain(earmark)
        earmark.set_clock(NOW + timedelta(hours=9))
        drain(earmark)
        assert [earmark.order("a", name).state for name in ("LIVE", "CLOSE")] == ["working", "filled"]
        assert earmark.check_invariants() == []
