"""`earmark statement`."""

import csv
import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from psycopg.conninfo import make_conninfo

from earmark import EquityPoint, InvalidInput, NotFound
from earmark.tools.cli._chart import equity_chart
from earmark.tools.spreadsheet import as_text

HOSTILE = "=1+1 [red] é"


def at(text):
    return datetime.fromisoformat(f"2025-{text}").replace(tzinfo=UTC)


@pytest.fixture
def march(run, earmark, superuser_dsn):
    """In March: a deposit at its first instant, a split, and a sale on the 31st that is reported in April."""
    earmark.configure("allow_set_clock", True)
    earmark.set_clock(at("02-10"))
    earmark.create_channel("exchange", "venue")
    earmark.open_account("ann", 1000, "exchange")
    earmark.deposit_shares("ann", "in", "XYZ", 10, 150)
    closes = [("02-28 21:00", 200), ("03-31 20:00", 60), ("04-01 20:00", 999)]
    earmark.set_closes([{"symbol": "XYZ", "as_of": at(when), "price": price} for when, price in closes])
    earmark.set_clock(at("03-01"))
    earmark.deposit("ann", "007", 50, HOSTILE)
    earmark.record_split("4 for\u202e1", "XYZ", at("03-10"), 4, 1)
    earmark.set_clock(at("03-31 15:00"))
    earmark.place_order("ann", "s", "XYZ", "sell", 5, 55)
    earmark.set_clock(at("04-01"))
    earmark.deposit("ann", "april", 7)
    earmark.set_clock(at("04-02"))
    earmark.report_fill("ann", "s", "f", 5, 58, at("03-31 16:00"), 1)
    dsn = make_conninfo(superuser_dsn, options="-c role=earmark_reader -c timezone=Asia/Tokyo")
    return lambda *more: run(
        "statement", "ann", "--from", "2025-03-01", "--to", "2025-03-31", *more, "--dsn", dsn
    )


def test_the_opening_books_and_the_activity_make_the_closing_books(march):
    _, opening, activity, closing, chart = (
        [" ".join(line.split()) for line in part.splitlines()[2:]] for part in march().stdout.split("\n\n")
    )
    assert opening == ["cash 1,000.00", "XYZ 10 200.00 2,000.00", "equity 3,000.00"]
    assert activity == [
        "2025-03-01 00:00 deposit 50.00 007, =1+1 [red] é",
        "2025-03-10 00:00 split XYZ 30 4 for\\u202e1",
        "2025-03-31 16:00 sell XYZ -5 289.00 1.00 s",
        "total 339.00 1.00",
    ]
    assert closing == ["cash 1,339.00", "XYZ 35 60.00 2,100.00", "equity 3,439.00"]
    assert chart[-2:] == ["3,050.00 │" + "▁" * 30 + "█", "2025-03-01 2025-03-31"]


def test_in_the_csv_numbers_are_numbers_and_text_is_text(march):
    deposit, _, sale = csv.DictReader(io.StringIO(march("--csv").stdout_bytes.decode("utf-8-sig")))
    assert (deposit["reference"], deposit["reason"]) == ("'007", "'=1+1 [red] é")
    assert (sale["quantity"], Decimal(sale["cash"]), sale["effective_at"]) == (
        "-5",
        289,
        "2025-03-31 16:00:00",
    )


@pytest.mark.parametrize(
    ("text", "cell"),
    [("+1", "'+1"), ("-A1", "'-A1"), (" @x", "' @x"), ("\t=1", "\\t=1"), ("a;=1", "a;'=1"), ("o-1", "o-1")],
)
def test_no_cell_begins_a_formula(text, cell):
    assert as_text(text) == cell


def test_a_wrong_account_or_span_is_refused(run, dsn, earmark):
    earmark.open_account("ann", 5)
    with pytest.raises(NotFound):
        run("statement", "anne", "--csv", "--dsn", dsn)
    with pytest.raises(InvalidInput, match="--from"):
        run("statement", "ann", "--from", "2025-02-01", "--to", "2025-01-31", "--dsn", dsn)
    assert "opening" in run("statement", "ann", "--dsn", dsn).stdout


def test_a_long_chart_keeps_its_width_and_ends_on_the_last_day():
    points = [EquityPoint(date(2020, 1, 1) + timedelta(n), Decimal(n), Decimal(0)) for n in range(1000)]
    top, *_, bottom, _ = (line.plain for line in equity_chart(points))
    assert top.startswith("999.00 │") and top.endswith("█") and len(bottom.partition("│")[2]) == 60
