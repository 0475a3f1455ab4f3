"""Neither a simulation nor a tape can harm a database that is in use."""

import json

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from earmark import IdConflict, WrongState
from earmark.tools.simulator import Options, Simulator

SET_CLOCK = json.dumps({"call": "set_clock", "at": "2001-01-01T00:00:00Z"})
OPEN = json.dumps({"call": "open_account", "account_id": "a"})


def test_a_database_whose_clock_may_not_be_set_is_refused(dsn, earmark):
    with pytest.raises(WrongState, match="allow_set_clock is off"), Simulator(dsn):
        pass
    assert earmark.accounts() == []


@pytest.mark.parametrize(
    "data", ["open_account('real')", "set_price('AAPL', 1)", "create_channel('payments', 'participant')"]
)
def test_a_database_with_data_is_refused_even_if_its_clock_may_be_set(scratch, data):
    with pytest.raises(WrongState, match="has accounts"), Simulator(scratch(f"select earmark.{data}")):
        pass


def test_the_environment_never_chooses_the_database(cli, scratch, tmp_path):
    dsn = scratch()
    names = {"host": "PGHOST", "port": "PGPORT", "dbname": "PGDATABASE", "user": "PGUSER"}
    env = {names[name]: str(value) for name, value in conninfo_to_dict(dsn).items()}

    finished = cli("simulate", "--seeds", 1, "--keep-tapes", env=env, cwd=tmp_path)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert "Seed 1: the books agree with the venue." in finished.stdout
    assert [file.name for file in tmp_path.iterdir()] == ["earmark-seed-1.jsonl"]
    assert cli("simulate", "--dsn", "", env=env).returncode == 2
    with psycopg.connect(dsn) as conn:
        assert conn.execute("select count(*) from earmark.accounts").fetchone() == (0,)


def test_a_seed_runs_once_in_a_database(simulator):
    simulator.run(1, Options(orders=1))
    with pytest.raises(IdConflict, match="seed 1"):
        simulator.run(1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--at", "lunch"], "no boundary 'lunch'"),
        (["--crash-rate", "nan"], "crash_rate must be from 0 to 1"),
        (["--orders", "1000000"], "orders must be from 0 to 200"),
        (["--client", "nowhere:trade"], "No module named 'nowhere'"),
    ],
)
def test_a_bad_option_is_one_line_that_names_it(cli, arguments, cause):
    finished = cli("simulate", *arguments)
    [line] = finished.stderr.splitlines()
    assert finished.returncode == 2 and cause in line


def test_an_ordinary_replay_moves_no_clock_even_where_that_is_allowed(cli, dsn, earmark):
    earmark.configure("allow_set_clock", True)
    finished = cli("replay", "-", "--dsn", dsn, input=SET_CLOCK)
    assert finished.returncode == 1 and "--control" in finished.stderr
    assert earmark.clock().year > 2001


def test_a_controlled_replay_runs_nothing_where_the_clock_may_not_be_set(cli, dsn, earmark):
    allow = json.dumps({"call": "configure", "name": "allow_set_clock", "value": "on"})
    finished = cli("replay", "--control", "-", "--dsn", dsn, input="\n".join([OPEN, allow, SET_CLOCK]))
    assert finished.returncode == 2 and "allow_set_clock is off" in finished.stderr
    assert earmark.accounts() == [] and earmark.clock().year > 2001


def test_a_bad_control_line_is_reported_and_the_rest_run(cli, dsn, earmark):
    earmark.configure("allow_set_clock", True)
    where = {"account_id": "a"}
    bad_lines = [
        ({"call": "set_clock", "at": "soon"}, "soon"),
        ({"call": "sweep", "speed": 2}, "speed"),
        ({"call": "extend_lease"}, "account_id"),
        ({"call": "expect", "view": "pg_authid", "where": where, "rows": []}, "view must be one of"),
        (
            {"call": "expect", "view": "accounts", "where": where, "rows": [{"1; --": 1}]},
            "plain column names",
        ),
        ({"call": "expect", "view": "accounts", "where": where, "rows": [{"colour": 1}]}, "colour"),
        ({"call": "expect", "view": "accounts", "where": where, "rows": [5]}, "expect cannot take"),
        ({"call": "expect", "view": "accounts", "where": ["account_id"], "rows": []}, "where"),
        ({"call": "expect", "view": "accounts", "where": where, "rows": [{"funded": 1}]}, "have [funded=0]"),
    ]
    text = "\n".join([OPEN, *(json.dumps(line) for line, _ in bad_lines), SET_CLOCK])
    finished = cli("replay", "--control", "-", "--dsn", dsn, input=text)
    for n, (report, (_, cause)) in enumerate(zip(finished.stderr.splitlines(), bad_lines, strict=True)):
        assert report.startswith(f"line {n + 2}: ") and cause in report
    assert earmark.clock().year == 2001
