"""What kept closes and resting stops must not slow. Each figure is a median, in milliseconds."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import psycopg

from bench.books import encoded, require
from bench.lab import Figures, Lab, Trials
from earmark import Earmark
from earmark.tools.sweeper import drain

_SAMPLES = 300
_SESSIONS_A_YEAR = 252
_ACCOUNTS = 100
_FEW_STOPS = 100

Work = Callable[[Earmark, int], object]


def trials(lab: Lab, round_number: int) -> Trials:
    return {"closes": partial(_closes, lab), "stops": partial(_stops, lab)} if round_number == 0 else {}


def _closes(lab: Lab) -> Figures:
    symbols = lab.options.backlog // 20  # 5,000 at the full size

    def order(earmark: Earmark, number: int) -> None:
        placed = earmark.place_order(str(number % _ACCOUNTS), str(number), f"S{number % symbols}", "buy", 1)
        require("an order's state", placed.state, "accepted")

    def screen(earmark: Earmark, number: int) -> None:
        account_id = str(number % _ACCOUNTS)
        earmark.portfolio(account_id)
        earmark.positions(account_id)
        earmark.watchlist(account_id, f"S{number % symbols}")

    with _database(lab) as (few, few_conn), _database(lab) as (many, many_conn):
        for conn, days in ((few_conn, 2), (many_conn, _SESSIONS_A_YEAR * lab.options.backtest_years)):
            # The last closes go the usual way. The part price_files measures the loading of the rest.
            conn.execute(
                "insert into earmark_private.closes (symbol, as_of, price, changed_by)"
                " select s.symbol, now() - n * interval '24 hours', 90, pg_current_xact_id()"
                " from (select 'S' || i as symbol from generate_series(0, %s) as i order by 1) as s,"
                " lateral (select generate_series(%s::integer, 1, -1) as n, s.symbol) as days",
                (symbols - 1, days - 1),
            )
            conn.execute(
                "select count(*) from generate_series(0, %s) as i,"
                " earmark.set_price('S' || i, 100, kind => 'end_of_day')",
                (symbols - 1,),
            )
            conn.execute("vacuum analyze")
        figures = _compare(few, many, order=order)
        for earmark in (few, many):
            drain(earmark)
        return figures | _compare(few, many, sweep=_idle_sweep, screen=screen)


def _stops(lab: Lab) -> Figures:
    def price(earmark: Earmark, number: int) -> None:
        earmark.set_price("S", 100 + number % 5)
        _idle_sweep(earmark, number)

    with _database(lab) as (few, few_conn), _database(lab) as (many, many_conn):
        for earmark, conn, count in ((few, few_conn, _FEW_STOPS), (many, many_conn, lab.options.backlog)):
            stop = {"call": "place_order", "symbol": "S", "side": "buy", "quantity": 1}
            calls = [
                stop | {"account_id": str(n % _ACCOUNTS), "order_id": str(n), "stop_price": 110 + n % 1000}
                for n in range(count)
            ]
            for batch in encoded(calls):
                require(
                    "outcomes of stops", {result.outcome for result in earmark.batch(batch)}, {"accepted"}
                )
            drain(earmark)
            conn.execute("vacuum analyze")
        return _compare(few, many, price=price, sweep=_idle_sweep)


@contextmanager
def _database(lab: Lab) -> Iterator[tuple[Earmark, psycopg.Connection]]:
    with psycopg.connect(lab.new_database("installed"), autocommit=True) as conn:
        earmark = Earmark(conn)
        for number in range(_ACCOUNTS):
            earmark.open_account(str(number), 10**9)
        yield earmark, conn
        conn.execute("truncate earmark_private.closes")


def _idle_sweep(earmark: Earmark, number: int) -> None:
    require("work of an idle sweep", earmark.sweep().done, 0)


def _compare(few: Earmark, many: Earmark, **works: Work) -> Figures:
    """The two databases take turns, so that noise falls on both."""
    durations = defaultdict(list)
    for name, work in works.items():
        for number in range(_SAMPLES):
            for size, earmark in (("few", few), ("many", many)):
                began = time.perf_counter()
                work(earmark, number)
                durations[f"{size}_{name}"].append(time.perf_counter() - began)
    return {figure: 1000 * statistics.median(seconds) for figure, seconds in durations.items()}
