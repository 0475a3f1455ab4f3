import shlex
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict


def test_the_demo_tells_the_race_and_ends_with_the_books_right(cli):
    finished = cli(
        "demo", env={"PGHOSTADDR": "no address", "PGPORT": "no port", "PGUSER": "nobody", "COLUMNS": "300"}
    )
    assert finished.returncode == 0, finished.stderr
    for fact in (
        "10,500.00",
        "4,000.00 stayed reserved",
        "65 filled, 35 cancelled",
        "93,500.00 available",
        "1,000 of 1,000 orders match",
        "The books are right",
    ):
        assert fact in finished.stdout


@pytest.mark.slow
def test_keep_stays_up_with_pg_cron_and_then_leaves_nothing(needs_pg_cron):
    with subprocess.Popen([sys.executable, "-m", "earmark", "demo", "--keep"], stdout=-1, text=True) as demo:
        try:
            command = shlex.split(next(line for line in demo.stdout if "/psql " in line))
            assert subprocess.check_output([*command, "-XAtc", "select count(*) > 0 from cron.job"]) == b"t\n"
            with psycopg.connect(command[1]) as conn:
                assert conn.execute("select earmark.clock() > now() - interval '10 s'").fetchone() == (True,)
        finally:
            demo.terminate()
    assert not Path(conninfo_to_dict(command[1])["host"]).exists()
