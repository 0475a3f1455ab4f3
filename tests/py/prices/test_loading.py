"""`earmark prices` and `earmark calendar`, down to the closes that are stored."""

import io
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import psycopg
import pytest
from typer.testing import CliRunner

from earmark import EarmarkError, InvalidInput, NotFound
from earmark.tools.cli import build_app
from earmark.tools.extras import needs_extra
from earmark.tools.prices import Loaded, Options, PriceFile, load, loading
from venue.rig import as_role


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.fixture
def feed(superuser_dsn):
    """Load texts with the role earmark_feed alone. Returns the summary and the notes."""
    with psycopg.connect(as_role(superuser_dsn, "earmark_feed"), autocommit=True) as conn:

        def run(*texts, saved_at=None, **options):
            files = [PriceFile(f"{n}.csv", io.BytesIO(t.encode()), saved_at) for n, t in enumerate(texts, 1)]
            notes = []
            return load(conn, files, Options(**{"symbol": "ACME"} | options), notes.append), notes

        yield run


@pytest.fixture
def thanksgiving(earmark):
    """A calendar with a whole day, a holiday and a half day."""
    sessions = [
        {
            "day": f"2024-11-{day}",
            "opens_at": f"2024-11-{day}T14:30Z",
            "closes_at": f"2024-11-{day}T{hour}:00Z",
        }
        for day, hour in [(27, 21), (29, 18)]
    ]
    earmark.set_sessions("NY", sessions)


def stored(earmark, symbol="ACME"):
    return [(close.as_of, close.price) for close in earmark.closes(symbol)]


def test_with_no_calendar_a_close_is_at_four_in_new_york_summer_and_winter(feed, earmark):
    loaded, _ = feed("Date,Close\n2025-03-10,11\n2025-03-07,10\n2025-03-10,11.00")
    assert loaded == [Loaded("ACME", 2, date(2025, 3, 7), date(2025, 3, 10), Decimal(11))]
    assert stored(earmark) == [(utc("2025-03-07 21:00"), 10), (utc("2025-03-10 20:00"), 11)]


def test_a_stamp_in_another_zone_needs_the_markets_own(feed, earmark):
    midnight_in_tokyo = "Date,Close\n2025-03-31 15:00:00+00:00,5"
    feed(midnight_in_tokyo, close_time=time(15, 30), time_zone=ZoneInfo("Asia/Tokyo"))
    assert stored(earmark) == [(utc("2025-04-01 06:30"), 5)]
    session = {"day": "2025-03-31", "opens_at": "2025-03-31T00:00Z", "closes_at": "2025-03-31T06:30Z"}
    earmark.set_sessions("TOKYO", [session])
    with pytest.raises(InvalidInput, match="may mean the next day.*--time-zone"):
        feed(midnight_in_tokyo, calendar="TOKYO")


def test_a_calendar_dates_the_closes_and_leaves_the_instruments_other_terms(feed, earmark, thanksgiving):
    earmark.set_instrument("ACME", None, "USD", "0.01", 1)
    _, notes = feed("Date,Close\n2024-11-27,1\n2024-11-28,1", calendar="ny")
    feed("Date,Close\n2024-11-29,2")
    assert notes == ["1.csv, line 3: passed over: NY has no session on 2024-11-28"]
    assert stored(earmark) == [(utc("2024-11-27 21:00"), 1), (utc("2024-11-29 18:00"), 2)]
    [acme] = earmark.instruments()
    assert (acme.calendar, acme.currency, acme.tick_size, acme.lot_size) == ("NY", "USD", Decimal("0.01"), 1)


def test_a_session_that_has_not_closed_is_passed_over_but_a_backtests_history_is_not(feed, earmark):
    earmark.configure("allow_set_clock", True)
    earmark.set_clock(utc("2020-01-01"))
    soon = datetime.now(UTC).date() + timedelta(days=1)
    _, notes = feed(f"Date,Close\n2025-03-07,1\n2025-03-10,2\n{soon},3", saved_at=utc("2025-03-10 19:00"))
    assert notes == [
        "1.csv, line 3: passed over: the session of 2025-03-10 had not closed when the file was saved",
        f"1.csv, line 4: passed over: the session of {soon} has not closed",
    ]
    assert stored(earmark) == [(utc("2025-03-07 21:00"), 1)]


def test_a_fault_in_any_file_leaves_nothing_loaded(feed, earmark, thanksgiving, monkeypatch):
    monkeypatch.setattr(loading, "_CLOSES_A_CALL", 1)
    good = "Date,Close\n2024-11-27,1\n2024-11-29,2"
    for other, options, message in [
        ("Date,Close\n2024-11-29,x", {}, "2.csv, line 2"),
        ("Date,Close\n2024-11-29,3", {}, r"two closes on 2024-11-29: 2 \(1.csv, line 3\) and 3 \(2.csv"),
        ("Date,Close\n2024-11-26,3", {}, "earmark calendar NY --from 2024-11-26"),
        (good, {"calendar": "XLON"}, "earmark calendar XLON"),
    ]:
        with pytest.raises((InvalidInput, NotFound), match=message):
            feed(good, other, **{"calendar": "NY"} | options)
    with pytest.raises(InvalidInput, match="--symbol is 'ACME', and the closes are those of BOLT"):
        feed("Symbol,Date,Close\nBOLT,2024-11-27,1")
    assert (stored(earmark), stored(earmark, "BOLT"), earmark.instruments()) == ([], [], [])


def test_loading_a_file_again_writes_nothing(feed, conn, thanksgiving):
    versions = " union all ".join(
        f"select xmin::text from earmark_private.{t}" for t in ("closes", "instruments")
    )
    first = feed("Date,Close\n2024-11-27,1\n2024-11-29,2", calendar="NY")
    before = conn.execute(versions).fetchall()
    assert feed("Date,Close\n2024-11-27,1\n2024-11-29,2", calendar="NY") == first
    assert conn.execute(versions).fetchall() == before


def test_the_command_reads_files_and_a_pipe_and_ends_with_a_summary(cli, dsn, tmp_path):
    file = tmp_path / "[b]olt.csv"
    file.write_text("Symbol,Date,Close\n[b]BOLT,01/04/2025,1052.1\n[b]BOLT,02/04/2025,\n")
    os.utime(file, (0, 0))
    arguments = ["prices", file, "-", "--symbol", "acme", "--dsn", dsn]
    piped = "Date,Close\n2025-04-01,10\n2025-04-02,10.5"
    refused = cli(*arguments, input=piped)
    assert (refused.returncode, refused.stdout) == (2, "") and "--day-first" in refused.stderr
    done = cli(*arguments, "--day-first", input=piped, env={"COLUMNS": "30"})
    assert (done.returncode, done.stderr) == (0, f"{file}, line 3: passed over: it has no price\n")
    assert [line.split() for line in done.stdout.splitlines()[1:]] == [
        ["ACME", "2", "2025-04-01", "2025-04-02", "10.50"],
        ["[B]BOLT", "1", "2025-04-01", "2025-04-01", "1,052.10"],
    ]


def test_each_option_of_the_command_reaches_the_reader(dsn, earmark, tmp_path):
    file = tmp_path / "berlin.csv"
    file.write_text("Symbol;Date;Close;Ajusté\nACME.DE;04/01/2025;2;1.052\n", encoding="cp1252")
    options = "--month-first --decimal-comma --column Ajusté --drop-suffix .DE --encoding cp1252"
    options += " --close-time 17:30 --time-zone Europe/Berlin"
    done = CliRunner().invoke(build_app(), ["prices", str(file), *options.split(), "--dsn", dsn])
    assert done.exit_code == 0, done.exception
    assert stored(earmark) == [(utc("2025-04-01 15:30"), 1052)]


@pytest.mark.parametrize("option", ["--close-time", "--time-zone", "--encoding"])
def test_an_option_that_cannot_be_read_is_named(option):
    with pytest.raises(InvalidInput, match=f"{option} must be .*, got 'moon'"):
        CliRunner().invoke(build_app(), ["prices", "-", option, "moon"], catch_exceptions=False)


def test_a_missing_library_names_its_extra():
    with pytest.raises(EarmarkError, match=r"no_such_library.*pg-earmark\[prices\]"), needs_extra("prices"):
        import no_such_library  # noqa: F401


@pytest.mark.slow
def test_an_exchanges_sessions_have_its_holidays_half_days_and_changes_of_the_clocks(cli, dsn, earmark):
    done = cli("calendar", "xnys", "--from", "1980-01-01", "--to", "2024-12-31", "--dsn", dsn)
    assert done.returncode == 0 and done.stdout.endswith("from 1980-01-02 to 2024-12-31.\n"), done.stderr
    closes = {str(each.day): each.closes_at for each in earmark.sessions("XNYS")}
    assert len(closes) > 10_000 and "2024-11-28" not in closes
    for close in ["2024-03-08 21:00", "2024-03-11 20:00", "2024-11-04 21:00", "2024-11-29 18:00"]:
        assert closes[close[:10]] == utc(close)


@pytest.mark.slow
def test_an_unknown_exchange_or_an_empty_span_is_refused():
    from earmark.tools.calendars import sessions_of

    with pytest.raises(InvalidInput, match="no exchange is called 'MOON'.*XNYS"):
        sessions_of("MOON")
    with pytest.raises(InvalidInput, match="--from"):
        sessions_of("XNYS", date(2025, 2, 1), date(2025, 1, 1))


def test_on_a_terminal_a_bar_follows_the_storing_and_stays_out_of_the_summary(dsn, tmp_path):
    file = tmp_path / "[b]olt.csv"
    file.write_text("Date,Close\n2025-04-01,10\n2025-04-02,10.5\n")
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "earmark", "prices", file, "--symbol", "acme", "--dsn", dsn]
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        drawn = b""
        # Linux ends a terminal's output with EIO.
        with open(screen, "rb", buffering=0) as stream, suppress(OSError):
            while chunk := stream.read(4096):
                drawn += chunk
        summary, _ = process.communicate()

    assert process.returncode == 0
    assert b"Reading [b]olt.csv" in drawn and re.search(rb"Storing[^\n]*100%", drawn)
    assert drawn.endswith(b"\x1b[2K"), "its last line is erased"
    assert summary.splitlines()[1].split() == [b"ACME", b"2", b"2025-04-01", b"2025-04-02", b"10.50"]
