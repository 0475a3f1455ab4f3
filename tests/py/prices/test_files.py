"""What the reader makes of a file, with no database. Names and numbers are invented."""

import io
from decimal import Decimal

import pytest

from earmark import InvalidInput
from earmark.tools.prices import Options, PriceFile
from earmark.tools.prices.reading import FileReader

# Each has ACME at 10.52 on 1 April 2025, and at 1,052.10 on the 14th.
LAYOUTS = {
    "yahoo": [
        "Date,Open,High,Low,Close,Adj Close,Volume",
        "2025-04-01,10.1,10.9,9.8,10.520000,10.31,8100",
        "2025-04-14,1010,1090,980,1052.100000,1031,",
    ],
    "yfinance download": [
        "Price,Close,High,Low,Open,Volume\nTicker,ACME,ACME,ACME,ACME,ACME\nDate,,,,,",
        "2025-04-01,10.52,10.9,9.8,10.1,8100",
        "2025-04-14,1052.1,1090,980,1010,",
    ],
    "yfinance by ticker": [
        "Ticker,ACME,ACME,ACME\nPrice,Open,Adj Close,Close\nDate,,,",
        "2025-04-01,10.1,10.31,10.52",
        "2025-04-14,1010,1031,1052.1",
    ],
    "yfinance history": [
        "Date,Open,High,Low,Close,Volume,Dividends,Stock Splits",
        "2025-04-01 00:00:00-04:00,10.1,10.9,9.8,10.52,8100,0.0,0.0",
        "2025-04-14 00:00:00-04:00,1010,1090,980,1052.1,,0.0,0.0",
    ],
    "nasdaq": [
        "Date, Close/Last, Volume, Open, High, Low",
        "04/01/2025, $10.52, 8100, $10.10, $10.90, $9.80",
        "04/14/2025, $1052.10, N/A, $1010, $1090, $980",
    ],
    "stooq": [
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>",
        "ACME.US,D,20250401,000000,10.1,10.9,9.8,10.52,8100",
        "ACME.US,D,20250414,000000,1010,1090,980,1052.1",
    ],
    "investing": [
        '"Date","Price","Open","High","Low","Vol.","Change %"',
        '"04/01/2025","10.52","10.10","10.90","9.80","8.1K","0.43%"',
        '"04/14/2025","1,052.10","1,010.00","1,090.00","980.00","","0.43%"',
    ],
    "german": [
        "Datum;Erster;Hoch;Tief;Schlusskurs;Volumen",
        "01.04.2025;10,10;10,90;9,80;10,52;8.100",
        "14.04.2025;1.010,00;1.090,00;980,00;1.052,1;",
    ],
    "typed": [
        "Closes for our class\n\nSymbol\tClose (USD)\tDay",
        "acme\t10.52 USD\tApr 1, 2025",
        " ACME \t1 052.10\t14-Apr-25",
    ],
}


def read(text, **options):
    """The closes as (symbol, day, price), and the notes."""
    notes = []
    file = PriceFile("f.csv", io.BytesIO(text if isinstance(text, bytes) else text.encode()))
    closes = FileReader(file, Options(**{"symbol": "ACME"} | options), notes.append).closes()
    return sorted((each.symbol, str(each.stamp.date()), each.price) for each in closes), notes


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("saved_on_windows_newest_first", [False, True])
def test_a_layout_is_read_as_saved(layout, saved_on_windows_newest_first):
    header, *rows = LAYOUTS[layout]
    text = "\n".join([header, *rows]) + "\n"
    if saved_on_windows_newest_first:
        text = "\ufeff" + "\n".join([header, *reversed(rows), "", ""]).replace("\n", "\r\n")
    closes = [("ACME", "2025-04-01", Decimal("10.52")), ("ACME", "2025-04-14", Decimal("1052.1"))]
    assert read(text) == (closes, [])


def test_tickers_side_by_side_each_get_their_own_column():
    header = "Price,Close,Close,Open,Open\nTicker,ACME,BOLT,ACME,BOLT\nDate,,,,\n"
    text = header + "2025-04-01,1,,3,\n2025-04-02,5,6,7,8"
    assert read(text, symbol=None) == (
        [("ACME", "2025-04-01", 1), ("ACME", "2025-04-02", 5), ("BOLT", "2025-04-02", 6)],
        ["f.csv, line 4: passed over: it has no price for 'BOLT'"],
    )


def test_a_row_with_no_price_or_no_date_is_passed_over_by_its_line():
    closes, notes = read("Date,Close\n2025-04-18,null\n\n,3\n2025-04-21,0\n2025-04-22,4\nSource: us")
    assert closes == [("ACME", "2025-04-22", 4)]
    assert notes == [
        f"f.csv, line {line}: passed over: it has no {what}"
        for line, what in [(2, "price"), (4, "date"), (5, "price"), (7, "date")]
    ]


@pytest.mark.parametrize(
    ("text", "options", "day", "price"),
    [
        ("Date,Close\n04/01/2025,1", {"day_first": True}, "2025-01-04", "1"),
        ("Date,Close\n04/01/2025,1", {"day_first": False}, "2025-04-01", "1"),
        ("Date,Close\n2025/04/01,1", {"day_first": True}, "2025-04-01", "1"),
        ("Date,Close\n20250401.0,1", {}, "2025-04-01", "1"),
        ("Date,Close\n4/4/25 16:00,1", {}, "2025-04-04", "1"),
        ("Datum;Schluss\n01.04.2025;1", {}, "2025-04-01", "1"),
        ("Date;Close\n2025-04-01;1.052", {"decimal_comma": True}, "2025-04-01", "1052"),
        ("Date;Close\n2025-04-01;1.052", {"decimal_comma": False}, "2025-04-01", "1.052"),
        ("Date;Close;Low;High\n2025-04-01;1.052;980,5;1.090", {}, "2025-04-01", "1052"),
        ("Date,Close\n2025-04-01,1.052", {}, "2025-04-01", "1.052"),
        ("Date,Close\n2025-04-01,1.2e-05", {}, "2025-04-01", "0.000012"),
        ("Date,Close,Adj Close\n2025-04-01,2,1", {"column": "adj close"}, "2025-04-01", "1"),
        ("Date,Close,Name\n2025-04-01,2,Acme Inc.", {}, "2025-04-01", "2"),
        (
            "Date,Close,Ticker\n2025-04-01,2,acme.us",
            {"symbol": None, "drop_suffix": ".US"},
            "2025-04-01",
            "2",
        ),
        ("Date;Clôture\n2025-04-01;2,5 €".encode("cp1252"), {"encoding": "cp1252"}, "2025-04-01", "2.5"),
    ],
)
def test_an_option_or_the_file_itself_settles_the_reading(text, options, day, price):
    assert read(text, **options) == ([("ACME", day, Decimal(price))], [])


BARS = "Date,Open,High,Low,Close,Volume\n"
MONDAYS = ["01-06", "01-13", "01-20", "01-27", "02-03", "02-10"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Date,Close\n04/04/2025,1\n04/01/2025,1", "line 3: '04/01/2025' can be read two ways.*--day-first"),
        ("Date,Close\n01.04.2025,1", "two ways.*--day-first"),
        ("Date;Close\n2025-04-01;1.052", "line 2: '1.052' can be read two ways.*--decimal-comma"),
        ('Date,Close\n2025-04-01,"1,052"', "two ways.*--decimal-comma"),
        ("Date,Close\n04/13/2025,1\n14/04/2025,1", "line 3: .* when the month comes first"),
        ("Date;Close\n2025-04-01;1,5\n2025-04-02;1.5", "line 3: .* when the decimal mark is a comma"),
        ("Date,Close\n25-03-31,1.5\n25-04-01,1\n25-04-02,1", "line 4: '25-04-02' .* year may come first"),
        ("Date,Close\n25/4/1,1.5\n25/4/2,1", "line 3: '25/4/2' .* year may come first"),
        ("Date,Close\n25-Apr-01,1.5\n25-Apr-02,1", "line 3: '25-Apr-02' .* year may come first"),
        ("Date,Close\n2025-02-30,1", "line 2: '2025-02-30' is not a date"),
        ("Date,Close\nApr 2025,1", "is not a date"),
        ("Date,Close\n45748,1", "is not a date"),
        ("Date,Close\n2025-04-01,-1", "'-1' is not a price"),
        ("Date,Close\n2025-04-01,8.1K", "is not a price"),
        ("Date,Close\n2025-04-01,1.2.3", "is not a price"),
        ("Date,Close\n2025-04-01,1e15", "not below 1e15"),
        ("Date,Close\n2025-04-01,1,052.10", "line 2: it has 3 cells, and the header has 2"),
        (BARS + "2025-04-01,1010,1090,980,1,052.10,", "it has 7 cells"),
        (BARS + "2025-04-01,10.9,9.8,10.52,8100", "it has 5 cells"),
        ("Date,Close,Open\n2025-04-01,10.", "it has 2 cells"),
        ('Date,Close\n2025-04-01,"1\n2025-04-02,2\n', "line 2: not CSV"),
        ("Date,Open,Close\n2025-04-01,1,2\nDate,Close,Open\n2025-04-02,2,1", "line 3: another header"),
        (
            "Price,Close\nTicker,A\n2025-04-01,1\nPrice,Close\nTicker,B\n2025-04-02,2",
            "line 5: another header",
        ),
        ("<TICKER>,<PER>,<DATE>,<CLOSE>\nACME,5,20250401,1", "its period is '5'"),
        (BARS + "".join(f"2025-{day},1,1,1,1,1\n" for day in MONDAYS), "a row for each week or month"),
        ("Symbol,Date,Close\n,2025-04-01,1", "line 2: it has no symbol"),
        ("Symbol,Date,Close\nA\x1b[2J,2025-04-01,1", r"'A\\x1b\[2J' is not a symbol"),
        ("Date,Close,Close\n2025-04-01,1,2", "two columns are named 'close'"),
        ("Date,Adj Close\n2025-04-01,1", "it has 'Date, Adj Close'.*--column"),
        ("Date,Close\n", "a header and no rows"),
        ("", "is empty"),
        ("Date,Close\n2025-04-01,1".encode("utf-16"), "not utf-8 text.*--encoding"),
        pytest.param("Date,Close\n" + "," * 2_000_000, "line 2: longer than", id="a long line"),
    ],
)
def test_a_doubtful_or_malformed_file_is_refused_with_its_cause(text, message):
    with pytest.raises(InvalidInput, match=message):
        read(text)


def test_a_file_that_names_no_symbol_needs_one():
    with pytest.raises(InvalidInput, match="names no symbol.*--symbol"):
        read("Date,Close\n2025-04-01,1", symbol=None)
