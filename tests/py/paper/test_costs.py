"""What does not grow with the book or the history. Counted in pages touched, which noise cannot move."""

from datetime import timedelta

import pytest

from earmark.tools.sweeper import drain

pytestmark = pytest.mark.usefixtures("without_autovacuum")

SCREEN = [
    *(
        f"select * from earmark.{view} where account_id = 'me'"
        for view in ("portfolios", "positions", "watchlist")
    ),
    "select * from earmark.orders where account_id = 'me' and live",
    "select * from earmark.timeline where account_id = 'me' and order_id = 'first'",
]
IDLE = [
    "select earmark.sweep()",
    "select earmark.sweep(account_id => 'me')",
    "select earmark_paper.step('me')",
]
PRICES = "select earmark.set_price('S' || n, 100, kind => 'end_of_day') from generate_series(0, 4) as n"


def pages(conn, statement):
    """Of the third run, when plans are cached and dead index entries are marked."""
    for _ in range(3):
        ((explained,),) = conn.execute(f"explain (analyze, buffers, format json) {statement}").fetchone()[:1]
    return explained["Plan"]["Shared Hit Blocks"] + explained["Plan"]["Shared Read Blocks"]


def place(earmark, conn, count, account, limit):
    """Orders on five symbols. `account` and `limit` are SQL, in terms of their number n."""
    for first in range(0, count, 500):
        conn.execute(
            f"select count(*) from generate_series({first}, {min(first + 500, count) - 1}) as n,"
            f" earmark.place_order({account}, gen_random_uuid()::text, 'S' || n / 7 % 5, 'buy', 1, {limit})"
        )
        drain(earmark)


def costs(conn, statements):
    conn.execute("vacuum analyze")
    return {statement: pages(conn, statement) for statement in statements}


@pytest.fixture(autouse=True)
def market(earmark, conn):
    conn.execute(PRICES)
    earmark.open_account("me", 10**9)
    earmark.place_order("me", "first", "S0", "buy", 1)
    conn.execute("select count(*) from generate_series(0, 199) as n, earmark.open_account(n::text, 1e9)")


@pytest.mark.parametrize(
    ("resting", "analysed"),
    [
        (1_500, "while empty"),
        (1_500, "never"),
        pytest.param(10_000, "when full", marks=pytest.mark.slow),
        pytest.param(100_000, "when full", marks=pytest.mark.soak),
    ],
)
def test_resting_orders_do_not_slow_an_idle_pass(earmark, conn, resting, analysed):
    if analysed == "while empty":
        conn.execute("analyze")
    place(earmark, conn, 35, "'me'", "50")
    conn.execute(PRICES)  # New prices, so that a pass has to look at the book of each symbol.
    few = {statement: pages(conn, statement) for statement in IDLE}
    place(earmark, conn, resting, "case when n % 4 = 0 then 'me' else (n % 200)::text end", "1 + n % 90")
    if analysed == "when full":
        # So long a burst leaves dead entries in the queues' indexes, until a vacuum comes by.
        conn.execute("vacuum (analyze, index_cleanup on)")
    conn.execute(PRICES)
    # A larger index is a level or two deeper.
    as_planned = [(statement, pages(conn, statement)) for statement in IDLE]
    for statement, cost in [*as_planned, *costs(conn, IDLE).items()]:
        assert cost <= 2.5 * few[statement], statement


def test_a_screen_costs_the_same_among_more_accounts_and_old_orders(earmark, conn):
    place(earmark, conn, 400, "(n % 200)::text", "100")
    place(earmark, conn, 35, "'me'", "100")
    earmark.place_order("me", "open", "S0", "buy", 1, 50)
    few = costs(conn, SCREEN)
    conn.execute("select count(*) from generate_series(200, 1999) as n, earmark.open_account(n::text, 1e9)")
    place(earmark, conn, 2_000, "case when n % 2 = 0 then 'me' else n::text end", "100")
    for statement, cost in costs(conn, SCREEN).items():
        assert cost <= 1.5 * few[statement] + 4, statement


def test_a_past_burst_of_prices_does_not_slow_a_price_and_its_pass(earmark, conn):
    earmark.place_order("me", "stop", "S0", "buy", 1, stop_price=200)
    statement = "select earmark.set_price('S0', 100), earmark.sweep()"
    drain(earmark)
    before = pages(conn, statement)
    conn.execute("select count(earmark_paper.note_change('S0')) from generate_series(1, 60000)")
    drain(earmark)
    conn.execute("vacuum (index_cleanup on)")
    assert pages(conn, statement) <= 1.5 * before


def test_symbols_in_which_nothing_changed_do_not_slow_a_pass(earmark, conn):
    def rest_on(first, last):
        conn.execute(
            f"select count(*) from generate_series({first}, {last}) as n,"
            " earmark.set_price('T' || n, 100, kind => 'end_of_day'),"
            " earmark.place_order((n % 200)::text, 'T' || n, 'T' || n, 'buy', 1, 50)"
        )
        drain(earmark)
        earmark.set_price("T0", 99)
        return costs(conn, IDLE[:1])[IDLE[0]]

    few = rest_on(0, 29)
    assert rest_on(30, 499) <= 1.5 * few


def test_a_turn_costs_the_same_however_many_of_the_accounts_orders_are_queued(conn):
    def pages_of_a_pass(queued):
        conn.execute(
            f"select count(*) from generate_series(1, {queued}) as n,"
            f" earmark.place_order('me', '{queued}-' || n, 'S0', 'buy', 1, 50)"
        )
        return pages(conn, "select earmark.sweep(20)")

    few = pages_of_a_pass(60)
    assert pages_of_a_pass(1_000) <= 1.5 * few


def test_years_of_closes_slow_no_order_pass_or_screen(conn):
    def keep_closes(days):
        for symbol in range(5):
            conn.execute(
                f"select earmark.set_closes(jsonb_agg(jsonb_build_object('symbol', 'S{symbol}', 'price', 90,"
                f" 'as_of', date_trunc('day', now()) - n * interval '24 hours')))"
                f" from generate_series(1, {days}) as n"
            )
        conn.execute("select earmark.sweep()")
        order = "select earmark.place_order('0', gen_random_uuid()::text, 'S0', 'buy', 1)"
        return costs(conn, [*SCREEN, *IDLE, order])

    few = keep_closes(100)
    for statement, cost in keep_closes(2_500).items():
        assert cost <= 1.2 * few[statement], statement


@pytest.mark.parametrize("venue", ["paper", "next"])
@pytest.mark.parametrize("resting", [600, pytest.param(100_000, marks=pytest.mark.soak)])
def test_stops_out_of_reach_slow_neither_a_price_nor_a_pass(earmark, conn, venue, resting):
    def rest(count):
        for first in range(0, count, 500):
            conn.execute(
                f"select count(*) from generate_series({first}, {min(first + 500, count) - 1}) as n,"
                " earmark.place_order('stops', gen_random_uuid()::text, 'S0', 'buy', 1,"
                " stop_price => 110 + n)"
            )
            drain(earmark)
        conn.execute("vacuum (index_cleanup on)")
        price = "select earmark.set_price('S0', 109)"
        statements = [price, f"{price}, earmark.sweep()", IDLE[0], "select earmark_paper.step('stops')"]
        return {statement: pages(conn, statement) for statement in statements}

    now = earmark.clock()
    earmark.set_sessions("C", [{"day": now.date(), "opens_at": now, "closes_at": now + timedelta(days=2)}])
    earmark.set_instrument("S0", "C")
    earmark.create_paper_venue("next", "next_price")
    earmark.open_account("stops", 10**12, venue)
    few = rest(100)
    for statement, cost in rest(resting - 100).items():
        assert cost <= 2 * few[statement], statement
