"""The command line, given a router."""

import json
import subprocess
import sys
from datetime import timedelta

import psycopg
import pytest

from nodes import clients
from nodes.clients import down, keys_on, on_node
from waiting import wait_until

pytestmark = pytest.mark.slow

two, router = clients.two, clients.router


def leave_releases_due(router, name):
    """An account on each node, with a cancelled order whose money the next sweep releases."""
    router.create_channel(name, "venue")
    accounts = [keys_on(router, node, name)[0] for node in (0, 1)]
    for account_id in accounts:
        router.open_account(account_id, 100, name)
        router.place_order(account_id, "o1", "XYZ", "buy", 1, 10)
        router.report_cancelled(account_id, "o1", router.clock() - timedelta(seconds=29.9))
    return accounts


def test_the_commands_that_read_see_every_node(two, router, cli):
    accounts = leave_releases_due(router, "read")
    router.create_channel("silent", "participant")
    router.define_saga("read", [{"name": "do", "channel": "silent", "timeout": 0.01}])
    for account_id in accounts:
        router.start_saga("read", account_id)

    def run(*arguments):
        done = cli(*arguments, "--dsn", two.dsn)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert [line[:7] for line in run("sweep").splitlines()] == ["node 0:", "node 1:"]
    for command in (["sagas", "read", "--waiting-for", "person"], ["incidents", "--saga", "read"]):
        assert {row["business_id"] for row in json.loads(run(*command, "--json"))} == set(accounts)
    assert len(json.loads(run("sagas", "read", "--step", "do", "--json"))) == len(accounts)
    assert "do on silent" in run("timeline", "read", accounts[1])
    assert run("resolve", "skip", "--saga", "read", "--note", "n", "--yes") == "2 of 2 resolved, 2 by skip.\n"
    assert "Now cancelled" in run("timeline", accounts[1], "o1")
    assert "100.00" in run("statement", accounts[1])
    assert "The books are right" in run("check")


def test_prices_reach_every_node_or_if_they_conflict_none(two, router, cli, tmp_path):
    assert (
        cli("calendar", "XNYS", "--from", "2024-03-01", "--to", "2024-03-31", "--dsn", two.dsn).returncode
        == 0
    )
    file = tmp_path / "closes.csv"
    rows = ["symbol,date,close", "AAA,2024-03-04,10", "ZZZ,2024-03-04,10"]
    for last_row, code, count in (("ZZZ,2024-03-04,11", 2, 0), ("ZZZ,2024-03-05,11", 0, 3)):
        file.write_text("\n".join([*rows, last_row]))
        done = cli("prices", file, "--calendar", "XNYS", "--dsn", two.dsn)
        assert (done.returncode, "two closes" in done.stderr) == (code, bool(code)), done.stderr
        assert [on_node(two, node, "select count(*) from earmark.closes") for node in (0, 1)] == [[count]] * 2


@pytest.mark.parametrize("lost", [0, 1])
def test_with_a_node_down_the_others_are_swept_and_halted_and_status_names_it(two, router, cli, lost):
    name = f"down {lost}"
    accounts = leave_releases_due(router, name)
    kept = accounts[1 - lost]
    with down(two, lost):
        swept, halted, status = (
            cli(*command, "--dsn", two.dsn) for command in (["sweep"], ["halt", "--venue", name], ["status"])
        )
        assert (swept.returncode, router.account(kept).reserved) == (2, 0)
        assert f"node {lost}: " in swept.stderr
        assert (halted.returncode, router.place_order(kept, "o2", "XYZ", "buy", 1, 10).reason) == (
            2,
            "halted",
        )
        assert (
            status.returncode == 1
            and f"Node {lost} cannot be reached" in status.stdout.partition("Verdict")[0]
        )
    halt_id = halted.stderr.split()[-1].removesuffix(".")
    assert cli("halt", halt_id, "--venue", name, "--dsn", two.dsn).returncode == 0
    assert router.place_order(accounts[lost], "o2", "XYZ", "buy", 1, 10).reason == "halted"
    assert cli("halt", halt_id, "--lift", "--dsn", two.dsn).returncode == 0


def test_prices_that_are_run_again_give_the_calendar_to_the_node_that_was_down(two, router, cli, tmp_path):
    session = {"day": "2024-03-04", "opens_at": "2024-03-04T14:30Z", "closes_at": "2024-03-04T21:00Z"}
    router.set_sessions("AGAIN", [session])
    file = tmp_path / "closes.csv"
    file.write_text("symbol,date,close\nAGAIN,2024-03-04,10")
    command = "prices", file, "--calendar", "AGAIN", "--dsn", two.dsn
    with down(two, 1):
        assert cli(*command).returncode == 2
    assert cli(*command).returncode == 0
    assert on_node(two, 1, "select calendar from earmark.instruments where symbol = 'AGAIN'") == ["AGAIN"]


def test_a_halt_is_lifted_by_its_id_on_the_nodes_that_are_up(two, router, cli):
    router.halt("brief", "why", symbol="BRIEF")
    with down(two, 1):
        assert cli("halt", "brief", "--lift", "--dsn", two.dsn).returncode == 2
    standing = "select count(*) from earmark.halts where halt_id = 'brief' and lifted_at is null"
    assert [on_node(two, node, standing)[0] for node in (0, 1)] == [0, 1]
    assert cli("halt", "brief", "--lift", "--dsn", two.dsn).returncode == 0


def test_halt_stops_the_nodes_that_a_lift_which_was_cut_short_has_freed(two, router, cli):
    accounts = leave_releases_due(router, "half")
    router.halt("half", "why", venue="half")
    with down(two, 1), pytest.raises(psycopg.errors.ConnectionFailure):
        router.lift_halt("half", "why")
    assert cli("halt", "--venue", "half", "--dsn", two.dsn).returncode == 0
    reasons = [router.place_order(each, "o2", "XYZ", "buy", 1, 10).reason for each in accounts]
    assert cli("halt", "--venue", "half", "--lift", "--dsn", two.dsn).returncode == 0
    assert reasons == ["halted", "halted"]


def test_the_sweeps_loop_goes_on_without_a_node_and_takes_it_up_again(two, router):
    def reserved(node):
        return on_node(two, node, "select sum(reserved) from earmark.accounts where venue = 'loop'")[0]

    leave_releases_due(router, "loop")
    two.set_reachable(0, False)
    command = [sys.executable, "-m", "earmark", "sweep", "--loop", "--max-pause", "0.2", "--dsn", two.dsn]
    with subprocess.Popen(command) as sweeping:
        try:
            try:
                wait_until(lambda: reserved(1) == 0)
            finally:
                two.set_reachable(0, True)
            wait_until(lambda: reserved(0) == 0)
        finally:
            sweeping.terminate()


def test_the_demo_runs_on_two_nodes(cli, two):
    done = cli("demo", "--nodes", "2")
    assert done.returncode == 0, done.stderr
    assert "1,000 of 1,000 orders match" in done.stdout and "node 1" in done.stdout
