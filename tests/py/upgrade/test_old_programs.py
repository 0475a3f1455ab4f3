"""The last release's driver, workers, inbox and commands work across an upgrade, and after it."""

import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest

from earmark import Earmark, migrate
from earmark.schema import sources
from releases import REPOSITORY

pytestmark = pytest.mark.slow


@pytest.fixture
def old_python(baseline):
    """The environment in which `earmark` is the last release."""
    return {"PYTHONPATH": os.pathsep.join([str(baseline / "driver"), str(REPOSITORY / "tests/py")])}


def test_an_application_loses_nothing_and_notices_nothing(baseline, old_python, old_dsn, empty_dsn):
    stock = psycopg.connect(empty_dsn, autocommit=True)
    stock.execute(sources.read(sources.INBOX, baseline / "sql") + "; create table taken (business_id text)")
    command = [sys.executable, Path(__file__).with_name("old_program.py"), old_dsn, empty_dsn]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with (
        stock,
        psycopg.connect(old_dsn, autocommit=True) as conn,
        subprocess.Popen(command, env=os.environ | old_python, text=True, **pipes) as program,
    ):
        for _ in range(5):
            assert program.stdout.readline(), program.stderr.read()
        migrate(conn, lock_timeout=timedelta(minutes=2))
        (at_upgrade,) = conn.execute("select count(*) from earmark.orders").fetchone()
        while 0 < int(program.stdout.readline() or 0) < at_upgrade + 5:
            pass
        _, complaints = program.communicate(timeout=300)

        assert (program.returncode, complaints) == (0, "")
        earmark = Earmark(conn)
        orders = earmark.orders("ann")
        assert len(orders) >= at_upgrade + 5
        assert {(order.state, order.filled_quantity) for order in orders} == {("cancelled", 4)}
        assert earmark.account("ann").available == 10**9 - 40 * len(orders)
        taken = [number for (number,) in stock.execute("select business_id::integer from taken order by 1")]
        assert taken == list(range(2, len(orders) + 1, 2))
        assert (earmark.open_incidents(), earmark.check_invariants()) == ([], [])


def test_the_old_driver_and_commands_work_on_a_new_database(cli, old_python, dsn):
    program = f"""
import psycopg, earmark, in_flight
with psycopg.connect({dsn!r}, autocommit=True) as conn:
    in_flight.leave(conn)
    in_flight.finish(earmark.Earmark(conn), conn)
    earmark.Earmark(conn).set_clock(None)
"""
    subprocess.run([sys.executable, "-c", program], env=os.environ | old_python, check=True)
    for command in (["check"], ["sweep"], ["timeline", "dan", "amending"], ["status", "--prometheus"]):
        done = cli(*command, "--dsn", dsn, env=old_python)
        assert (done.returncode, done.stderr) == (0, ""), command
    refused = cli("migrate", "--dsn", dsn, env=old_python)
    assert refused.returncode == 2 and "newer than this package" in refused.stderr
