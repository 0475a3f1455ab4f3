"""An hour of real order flow, with its reports delayed, reordered and repeated, ends as the exchange says."""

import csv
import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from decimal import Decimal

import psycopg
import pytest

from earmark import Earmark, migrate
from nodes.rigs import make_rig, rows
from releases import schema_of

pytestmark = pytest.mark.slow


@pytest.fixture
def make_tape(shared_data, tmp_path):
    def make(*options):
        tape, expected = tmp_path / "tape.jsonl", tmp_path / "expected.csv"
        maker = [sys.executable, shared_data.parent / "lobster_tape.py"]
        messages = shared_data / "lobster_AAPL_2012-06-21.csv.gz"
        subprocess.run([*maker, messages, tape, expected, *options], check=True)
        return tape, expected

    return make


def finish_and_compare(cli, dsn, tape, expected, orders):
    for command in (["replay", tape], ["sweep"], ["check"]):
        finished = cli(*command, "--dsn", dsn, timeout=1800)
        assert finished.returncode == 0, finished.stdout[:2000] + finished.stderr[:2000]

    with expected.open() as file:
        columns, *rows = csv.reader(file)
    truth = {(*row[:3], *map(Decimal, row[3:])) for row in rows}
    with psycopg.connect(dsn, autocommit=True) as conn:
        ours = set(conn.execute(f"select {', '.join(columns)} from earmark.orders"))
        assert len(truth) == orders
        assert sorted(ours ^ truth)[:10] == []
        assert Earmark(conn).open_incidents(limit=10) == []
        finished_but_holding = (
            "select from earmark.orders where state in ('filled', 'cancelled') and reserved > 0"
        )
        assert conn.execute(finished_but_holding).rowcount == 0


def test_every_order_matches_the_exchanges_own_rows(cli, dsn, earmark, make_tape):
    earmark.create_channel("nasdaq", "venue")
    finish_and_compare(cli, dsn, *make_tape("--seed", "1"), orders=43_789)


@pytest.mark.parametrize(
    ("nodes", "options", "orders"),
    [(2, ["--seed", "1"], 43_789), (4, ["--seed", "2", "--amendments"], 44_256)],
)
def test_they_match_through_a_router(cli, cluster, template, make_tape, nodes, options, orders):
    with ExitStack() as stack:
        rig = make_rig(stack, cluster, template, nodes)
        rows(rig.dsn, "select earmark.create_channel('nasdaq', 'venue')")
        finish_and_compare(cli, rig.dsn, *make_tape(*options), orders=orders)
        assert all(rows(dsn, "select 1 from earmark.orders limit 1") for dsn in rig.node_dsns)


def test_they_match_when_the_last_release_is_upgraded_in_the_middle_of_the_tape(
    cli, cluster, dsn, old_dsn, baseline, make_tape, tmp_path
):
    tape, expected = make_tape("--seed", "2", "--amendments")
    lines = tape.read_text().splitlines(keepends=True)
    half, unsent = len(lines) // 2, iter(lines)
    old_replay = [sys.executable, "-m", "earmark", "replay", "-", "--chunk", "500", "--dsn", old_dsn]
    environment = os.environ | {"PYTHONPATH": str(baseline / "driver")}
    with psycopg.connect(old_dsn, autocommit=True) as conn, ThreadPoolExecutor(1) as pool:
        conn.execute("select earmark.create_channel('nasdaq', 'venue')")
        with subprocess.Popen(old_replay, stdin=subprocess.PIPE, env=environment, text=True) as replay:
            replay.stdin.writelines(itertools.islice(unsent, half))
            upgrade = pool.submit(migrate, conn, lock_timeout=timedelta(minutes=2))
            # The pipe is full whenever the replay looks, so it has a batch in flight all along.
            while not upgrade.done():
                replay.stdin.write(next(unsent))
            replay.stdin.writelines(itertools.islice(unsent, 5000))
        upgrade.result()
    assert replay.returncode == 0

    rest = tmp_path / "rest.jsonl"
    rest.write_text("".join(unsent))
    assert rest.stat().st_size > tape.stat().st_size / 5
    finish_and_compare(cli, old_dsn, rest, expected, orders=44_256)
    assert schema_of(cluster, old_dsn) == schema_of(cluster, dsn)
