"""examples/paper_game/load_closes.sql, run as its header says."""

import subprocess
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).resolve().parents[3] / "examples" / "paper_game"
SAMPLE = (EXAMPLE / "closes.csv").read_text()
HEADER, *ROWS = SAMPLE.splitlines()
FRIDAYS_CLOSE = datetime(2025, 3, 14, 20, tzinfo=UTC)


@pytest.fixture
def load(cluster, dsn):
    def run(text, *options):
        command = [cluster.bin / "psql", dsn, "-Xq", *options, "-f", EXAMPLE / "load_closes.sql"]
        return subprocess.run(command, input=text.encode(errors="surrogateescape"), capture_output=True)

    return run


def lines(*rows):
    return "\n".join(rows) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        SAMPLE,
        "\ufeff" + SAMPLE.replace("\n", "\r\n") + ",,\r\n\r\n",
        lines("Symbol, Date, Close", *(row.lower().replace(",", " , ") for row in ROWS[::-1] + ROWS)),
        lines(*('"{2}","{0}","{1}"'.format(*row.split(",")) for row in [HEADER, *ROWS])),
        lines(*('"a; b";' + row.replace(",", ";") for row in [HEADER, *ROWS])),
        SAMPLE.replace("\n", "\r\n", 2).replace("\nINITECH", "\rINITECH"),
        lines(HEADER + ",name", *(row + ",Nestlé \\101" for row in ROWS)),
    ],
    ids=[
        "clean",
        "from a spreadsheet",
        "spaced and repeated",
        "quoted, reordered",
        "semicolons, wider",
        "mixed line ends",
        "an accent and a backslash",
    ],
)
def test_each_symbol_gets_its_last_close_and_the_one_before(load, earmark, text):
    assert load(text).stderr == b""
    assert [(p.symbol, p.price, p.previous_close, p.kind, p.as_of) for p in earmark.prices()] == [
        ("ACME", Decimal("103.75"), Decimal("101.20"), "end_of_day", FRIDAYS_CLOSE),
        ("GLOBEX", Decimal("47.35"), Decimal("48.10"), "end_of_day", FRIDAYS_CLOSE),
        ("INITECH", Decimal("12.50"), Decimal("12.04"), "end_of_day", FRIDAYS_CLOSE),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SAMPLE + "X,03/04/2025,1\n", 'line 8: write the date as YYYY-MM-DD, got "03/04/2025"'),
        (SAMPLE + "X,2025-02-30,1\n", "line 8: date/time field value out of range"),
        (SAMPLE + 'X,2025-03-14,"1,234"\n', 'line 8: write the close as 1234.50, got "1,234"'),
        (SAMPLE + "X,2025-03-14,1,234.50\n", "line 8: 4 values, for 3 columns"),
        (SAMPLE + "ACME,2025-03-14,1\n", "lines {3,8} give different closes for ACME"),
        (SAMPLE + "X,2925-03-14,1\n", "line 8: the date is more than a day ahead"),
        (lines(*ROWS), "line 1 must be a header"),
        ("", "got nothing"),
        (lines(HEADER, ",,"), "a header and no closes"),
        (SAMPLE.replace("ACME", "ACME\0", 1), 'line 2: invalid byte sequence for encoding "UTF8": 0x00'),
        (SAMPLE + "X,2025-03-14,1\0.5", 'line 8: invalid byte sequence for encoding "UTF8": 0x00'),
        (SAMPLE + "NESTL\udcc9,2025-03-14,1\n", "Save the file as UTF-8"),
        (SAMPLE.encode("utf-16-le").decode(), "Save the file as UTF-8"),
        (lines(HEADER, ROWS[0], "\\.", *ROWS[1:]), "line 3: 1 values, for 3 columns"),
        (SAMPLE + '"X\nY",2025-03-14,1\n', "line 8: a quote is not closed on its line"),
        (lines(HEADER + ",Close", ROWS[0] + ",1"), "symbol, date and close, once each"),
    ],
    ids=[
        "ambiguous date",
        "no such date",
        "ambiguous number",
        "split number",
        "two closes",
        "far ahead",
        "no header",
        "empty",
        "header alone",
        "NUL",
        "NUL in the last line",
        "Windows-1252",
        "UTF-16",
        "COPY's end marker",
        "line break in a value",
        "two close columns",
    ],
)
def test_a_doubtful_file_loads_nothing_and_says_why(load, earmark, text, message):
    finished = load(text)
    assert finished.returncode != 0
    assert message in finished.stderr.decode()
    assert earmark.prices() == []


def test_a_day_that_has_not_closed_is_passed_over_and_the_day_before_counts(load, earmark):
    earmark.configure("allow_set_clock", "on")
    earmark.set_clock(FRIDAYS_CLOSE - timedelta(hours=2))
    finished = load(SAMPLE)
    assert (finished.returncode, finished.stderr.count(b"has not closed yet")) == (0, 3)
    earmark.set_clock(FRIDAYS_CLOSE)
    assert [p.price for p in earmark.prices()] == [Decimal("101.20"), Decimal("48.10"), Decimal("12.04")]


def test_the_file_can_be_named_and_no_copy_of_it_stays(load, earmark, conn):
    assert load("", "-v", f"file={EXAMPLE / 'closes.csv'}").returncode == 0
    assert len(earmark.prices()) == 3
    assert load("no header").returncode != 0
    assert conn.execute("select from pg_largeobject_metadata").rowcount == 0
