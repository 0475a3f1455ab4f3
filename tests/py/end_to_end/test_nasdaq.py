"""An hour of real order flow, with its reports delayed, reordered and repeated, ends as the exchange says."""

import csv
import subprocess
import sys
from decimal import Decimal

import pytest


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--seed 1", "--seed 2 --amendments"])
def test_every_order_matches_the_exchanges_own_rows(cli, dsn, conn, earmark, shared_data, tmp_path, options):
    tape, expected = tmp_path / "tape.jsonl", tmp_path / "expected.csv"
    maker = [sys.executable, shared_data.parent / "lobster_tape.py"]
    messages = shared_data / "lobster_AAPL_2012-06-21.csv.gz"
    subprocess.run([*maker, messages, tape, expected, *options.split()], check=True)
    earmark.create_channel("nasdaq", "venue")

    for command in (["replay", tape], ["sweep"], ["check"]):
        finished = cli(*command, "--dsn", dsn, timeout=1800)
        assert finished.returncode == 0, finished.stdout[:2000] + finished.stderr[:2000]

    with expected.open() as file:
        columns, *rows = csv.reader(file)
    truth = {(*row[:3], *map(Decimal, row[3:])) for row in rows}
    ours = set(conn.execute(f"select {', '.join(columns)} from earmark.orders"))
    assert len(truth) == (44_256 if "--amendments" in options else 43_789)
    assert sorted(ours ^ truth)[:10] == []
    assert earmark.open_incidents(limit=10) == []
    finished_but_holding = (
        "select from earmark.orders where state in ('filled', 'cancelled') and reserved > 0"
    )
    assert conn.execute(finished_but_holding).rowcount == 0
