import subprocess
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from earmark.tools import sweeper
from earmark.tools.cli._shared import amount, safe
from waiting import wait_until

START = datetime(2024, 1, 2, 15, tzinfo=UTC)


def cancel_at(earmark, effective_at, account="a", order="o"):
    """Leave 1,000 reserved until the window after `effective_at` has passed."""
    earmark.create_channel("exchange", "venue")
    earmark.open_account(account, 5000, "exchange")
    earmark.place_order(account, order, "AAPL", "buy", 100, 10)
    earmark.report_cancelled(account, order, effective_at)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["check", "--dsn", "host=/nonexistent"], "/nonexistent"),
        (["replay", "absent.jsonl"], "absent.jsonl"),
        (["check", "--dsn", "{empty}"], "run `earmark migrate`"),
        (["check", "nobody", "--dsn", "{installed}"], "nobody"),
        (["timeline", "a", "lost", "--dsn", "{installed}"], "lost"),
    ],
)
def test_a_failure_is_one_line_that_names_its_cause(cli, dsn, empty_dsn, arguments, complaint):
    finished = cli(*(argument.format(empty=empty_dsn, installed=dsn) for argument in arguments))
    [line] = finished.stderr.splitlines()
    assert finished.returncode == 2
    assert line.startswith("error: ") and complaint in line


def test_check_exits_1_and_names_the_account_when_the_books_are_wrong(cli, dsn, conn, earmark):
    earmark.open_account("alice", 100)
    assert cli("check", "--dsn", dsn).returncode == 0
    conn.execute("update earmark_private.accounts set funded = funded + 1")
    finished = cli("check", "--dsn", dsn)
    assert finished.returncode == 1
    assert "account alice" in finished.stdout


def test_check_and_the_timeline_tell_of_a_held_fill(cli, dsn, earmark):
    cancel_at(earmark, START)
    earmark.open_account("other")
    assert "incident" not in cli("check", "--dsn", dsn).stdout
    earmark.report_fill("a", "o", "f", 101, 10, START)
    [incident] = earmark.open_incidents()
    assert "Open incidents: 1." in cli("check", "--dsn", dsn).stdout
    assert "incident" not in cli("check", "other", "--dsn", dsn).stdout
    drawn = cli("timeline", "a", "o", "--dsn", dsn).stdout
    assert f"Incident {incident.incident_id}, overfill: Fill f of 101" in drawn


@pytest.mark.parametrize("mode", [[], ["--loop"]])
def test_a_cadence_that_would_be_ignored_is_refused(cli, dsn, mode):
    finished = cli("sweep", *mode, "--every", 3, "--dsn", dsn)
    assert finished.returncode == 2 and "goes with" in finished.stderr


def test_sweep_drains_more_than_one_pass_holds(cli, dsn, earmark):
    earmark.configure("allow_set_clock", "on")
    earmark.set_clock(START)
    for order in "xyz":
        cancel_at(earmark, START, order=order)
    earmark.set_clock(None)
    finished = cli("sweep", "--dsn", dsn, "--max-count", 1)
    assert (finished.returncode, finished.stdout) == (0, "3 done, 0 failed, nothing due\n")
    assert earmark.account("a").reserved == 0


def test_the_loop_backs_off_when_idle_and_wakes_for_a_deadline(earmark):
    earmark.configure("allow_set_clock", "on")
    earmark.set_clock(START)
    pauses = (pause for _, pause in sweeper.passes(earmark, 1000, longest_pause=1))
    assert [next(pauses) for _ in range(5)] == [0.2, 0.4, 0.8, 1, 1]
    cancel_at(earmark, START - timedelta(seconds=29.75))
    assert next(pauses) == 0.25


def test_the_loop_outlives_a_lost_connection(dsn, conn, earmark):
    command = [sys.executable, "-m", "earmark", "sweep", "--loop", "--max-pause", "0.1", "--dsn", dsn]
    end_its_connection = """select pg_terminate_backend(pid) from pg_stat_activity
        where datname = current_database() and application_name = 'earmark'"""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as loop:
        try:
            loop.stdout.readline()
            wait_until(lambda: conn.execute(end_its_connection).fetchall())
            cancel_at(earmark, earmark.clock() - timedelta(seconds=29))
            wait_until(lambda: earmark.account("a").reserved == 0)
        finally:
            loop.terminate()


def test_the_timeline_shows_both_times_and_the_cash_after_each_step(cli, dsn, earmark):
    earmark.configure("allow_set_clock", "on")
    earmark.set_clock(START)
    cancel_at(earmark, START + timedelta(seconds=5), account="[red]a\u202e")
    earmark.set_clock(START + timedelta(seconds=10))
    earmark.report_fill("[red]a\u202e", "o", "f", 25, 10, START + timedelta(seconds=2))
    lines = cli("timeline", "[red]a\u202e", "o", "--dsn", dsn, env={"COLUMNS": "80"}).stdout.splitlines()
    assert lines[0] == "Order o of [red]a\\u202e: buy 100 AAPL at limit 10.00"
    [(lane, *figures)] = [line.split() for line in lines if "+2s" in line]
    assert figures == ["+2s", "+10s", "750.00", "250.00", "4,000.00"]
    assert (lane.index("○"), lane.index("●")) == (round(0.2 * (len(lane) - 1)), len(lane) - 1)


def test_stored_text_cannot_drive_the_terminal():
    assert (
        safe("\x1b[2J\x9b\u202e\u2066\r\n[bold]é:smile:").plain
        == r"\x1b[2J\x9b\u202e\u2066\r\n[bold]é:smile:"
    )


def test_an_amount_is_never_rounded():
    shown = [amount(Decimal(text)) for text in ("1E+3", "-0.5", "12.3400", "0.000000000000000001")]
    assert shown == ["1,000.00", "-0.50", "12.34", "0.000000000000000001"]
