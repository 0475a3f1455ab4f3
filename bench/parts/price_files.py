"""Price files through `earmark prices`, and a backtest on the frozen clock."""

import math
import subprocess
import sys
import time
from datetime import UTC, date, datetime, timedelta
from datetime import time as time_of_day
from functools import partial
from pathlib import Path

import psycopg

from bench.books import require
from bench.lab import Figures, Lab, Trials
from bench.parts.tape import watch_memory
from earmark import Earmark

_SESSIONS_A_YEAR = 252
_BACKTEST_SYMBOLS = 20


def trials(lab: Lab, round_number: int) -> Trials:
    # The backtest goes first, because the server vacuums the file's million rows for a while after.
    return {"backtest": partial(_backtest, lab), "file": partial(_load, lab)} if round_number == 0 else {}


def _load(lab: Lab) -> Figures:
    dsn = lab.new_database("installed")
    with psycopg.connect(dsn, autocommit=True) as conn:
        days = _make_calendar(Earmark(conn), lab.options.backtest_years)
        symbols = math.ceil(lab.options.price_rows / len(days))
        figures = _run_prices(lab, dsn, _write_closes(lab, days, symbols))
        [(count,)] = conn.execute("select count(*) from earmark.closes")
        require("closes stored", count, symbols * len(days))
    return figures | {"count": count}


def _backtest(lab: Lab) -> Figures:
    """Each day it reads the prices and its holdings, and buys or sells one symbol. Loading counts too."""
    dsn = lab.new_database("installed")
    with psycopg.connect(dsn, autocommit=True) as conn:
        earmark = Earmark(conn)
        file = _write_closes(lab, _make_calendar(earmark, lab.options.backtest_years), _BACKTEST_SYMBOLS)
        sessions = earmark.sessions("WEEKDAYS")
        began = time.perf_counter()
        _run_prices(lab, dsn, file)
        conn.execute("set synchronous_commit = off")  # As docs/backtest.md does.
        earmark.configure("allow_set_clock", True)
        earmark.set_clock(sessions[0].opens_at)
        earmark.create_paper_venue("backtest", "next_price")
        earmark.open_account("bot", 1_000_000, "backtest")
        for number, session in enumerate(sessions):
            earmark.set_clock(session.closes_at)
            earmark.paper_step("bot")
            symbol = earmark.prices()[number % _BACKTEST_SYMBOLS].symbol
            held = {position.symbol for position in earmark.positions("bot") if position.quantity}
            if session is not sessions[-1]:
                earmark.place_order("bot", str(session.day), symbol, "sell" if symbol in held else "buy", 10)
        seconds = time.perf_counter() - began
        [(fills,)] = conn.execute(
            "select count(*) from earmark.fills as f join earmark.orders as o using (account_id, order_id)"
            " join earmark.closes as c on (c.symbol, c.as_of, c.price) = (o.symbol, f.executed_at, f.price)"
            " where f.executed_at > o.placed_at"
        )
        require("fills at a later close", fills, len(sessions) - 1)
        require("broken invariants", earmark.check_invariants(), [])
    return {"count": fills, "seconds": seconds}


def _make_calendar(earmark: Earmark, years: int) -> list[date]:
    every_day = (date(2010, 1, 4) + timedelta(days=number) for number in range(366 * years))
    days = [day for day in every_day if day.weekday() < 5][: _SESSIONS_A_YEAR * years]
    hours = {"opens_at": time_of_day(14, 30), "closes_at": time_of_day(21)}
    sessions = [
        {"day": day} | {name: datetime.combine(day, at, UTC) for name, at in hours.items()} for day in days
    ]
    earmark.set_sessions("WEEKDAYS", sessions)
    return days


def _write_closes(lab: Lab, days: list[date], symbols: int) -> Path:
    """By day, which is not the order in which they are stored. No close is 5 % above the one before."""
    file = lab.cluster.directory / "closes.csv"
    with file.open("w") as out:
        out.write("Symbol,Date,Open,High,Low,Close,Volume\n")
        for number, day in enumerate(days):
            for symbol in range(symbols):
                close = 100 + symbol + 20 * math.sin(number / 20 + symbol)
                out.write(f"S{symbol},{day},{close:.2f},{close + 1:.2f},{close - 1:.2f},{close:.6f},8100\n")
    return file


def _run_prices(lab: Lab, dsn: str, file: Path) -> Figures:
    command = [sys.executable, "-m", "earmark", "prices", str(file), "--calendar", "WEEKDAYS", "--dsn", dsn]
    began = time.perf_counter()
    with subprocess.Popen(command, env=lab.environment, stdout=subprocess.DEVNULL) as process:
        memory = watch_memory(process)
    require("the exit code of earmark prices", process.returncode, 0)
    return {"seconds": time.perf_counter() - began, **memory}
