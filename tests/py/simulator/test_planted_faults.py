"""The auditor notices a wrong engine, and the tape shows the same fault in another database."""

import io

import psycopg
import pytest

from earmark import Earmark
from earmark.tools import tape
from earmark.tools.simulator import Faults, Options, Simulator
from simulator.seeds import planned


def before(function, statement):
    """SQL that puts a statement ahead of a function's work, whatever that looks like inside."""
    schema, name = function.split(".")
    return f"""
        do $plant$
        declare
            original regprocedure := '{function}'::regproc;
            arguments text := pg_get_function_arguments(original);
            result text := pg_get_function_result(original);
            names text := (select array_to_string(proargnames, ', ') from pg_proc where oid = original);
        begin
            alter function {function} rename to honest_{name};
            execute format(
                'create function {function}(%s) returns %s language plpgsql as %L',
                arguments,
                result,
                '#variable_conflict use_variable' || chr(10) || $body$begin {statement}$body$
                || format(' return {schema}.honest_{name}(%s); end', names)
            );
        end $plant$"""


# Single calls and batches share these two places.
def on_arrival(call, statement):
    return before(f"earmark_private.checked_{call}", statement)


def ignoring(condition):
    nothing = "earmark_private.new_decision(outcome => 'applied')"
    return before("earmark_private.judge", f"if {condition} then return {nothing}; end if;")


DROPS_LATE_FILLS = ignoring("report.kind = 'fill' and before.state = 'cancelled'")
PLANTED = {
    "fills after a cancel are dropped": (DROPS_LATE_FILLS, "filled_quantity"),
    "a repeated fill is booked again": (
        on_arrival("report_fill", "fill_id := gen_random_uuid();"),
        "expected",
    ),
    "busts are ignored": (ignoring("report.kind = 'correction' and report.quantity = 0"), "fill"),
    "fees are forgotten": (
        ";".join(on_arrival(call, "fee := 0;") for call in ("report_fill", "report_correction")),
        "spent",
    ),
    "a working order holds nothing": (
        before(
            "earmark.report_accepted",
            "perform earmark.report_cancelled(account_id, order_id, earmark.clock(), 0);",
        ),
        "expected at least",
    ),
    "a stop leaves before its limit order has ended": (
        before("earmark_private.may_sell_more", "return false;"),
        "-stop: expected [quantity=",
    ),
    "a total raises": (on_arrival("report_status", "perform 1 / (filled_quantity * 0);"), "division by zero"),
}


def trades_freely_with_a_bracket(seed):
    """Such a seed has the most for a fault to show in."""
    actions = planned(seed, Options())
    return any("oco_with" in each.call for each in actions) and all(
        each.commit != "operator" for each in actions
    )


def first_failure(dsn):
    seeds = filter(trades_freely_with_a_bracket, range(90, 300))
    with Simulator(dsn) as simulator:
        results = (simulator.run(seed, Options(faults=Faults(0.05, 0.05))) for seed in seeds)
        return next(result for result in results if result.findings)


def replayed(dsn, text):
    with psycopg.connect(dsn, autocommit=True) as conn:
        chunks = tape.replay(Earmark(conn), io.StringIO(text), control=True)
        return [result.detail for chunk in chunks for result in chunk if result.outcome == "error"]


@pytest.mark.parametrize("fault", PLANTED)
def test_a_planted_fault_is_found(scratch, fault):
    statement, symptom = PLANTED[fault]
    assert any(symptom in finding for finding in first_failure(scratch(statement)).findings)


def test_a_failure_prints_its_seed_and_a_tape_that_fails_alike_and_passes_once_mended(cli, scratch, tmp_path):
    options = ["--seed", 7, "--race", "--orders", 3, "--tapes", tmp_path]
    failed = cli("simulate", *options, "--dsn", scratch(DROPS_LATE_FILLS))
    headline, *findings = failed.stderr.splitlines()
    [file] = tmp_path.iterdir()
    assert (failed.returncode, headline) == (1, "Seed 7 failed:")
    assert f"earmark replay --scratch {file}" in failed.stdout
    assert any("filled_quantity=65" in each and "filled_quantity=40" in each for each in findings)

    again = cli("replay", "--control", file, "--dsn", scratch(DROPS_LATE_FILLS))
    assert again.returncode == 1
    assert [line.partition(": ")[2] for line in again.stderr.splitlines()] == [
        each.strip() for each in findings
    ]

    mended = cli("replay", "--scratch", file)
    assert (mended.returncode, mended.stderr) == (0, "")


def test_a_tape_rebuilds_every_step_with_its_claims_leases_and_sweeps(simulator, scratch):
    text, seeds = "", iter(range(12))
    calls = ("claim_messages", "extend_lease", "fail_message", "sweep", "halt", "lift_halt", "set_limit")
    while not all(f'"{call}"' in text for call in calls):
        text += simulator.run(next(seeds), Options(orders=6, faults=Faults(0.2, 0.2))).tape
    copy = scratch()
    assert replayed(copy, text) == []

    def history(dsn):
        with psycopg.connect(dsn) as conn:
            steps = (
                "select * from earmark.timeline order by account_id, order_id, version, received_at, summary"
            )
            incidents = (
                "select kind, order_id, opened_at, resolved_at from earmark.incidents order by 1, 2, 3, 4"
            )
            return conn.execute(steps).fetchall(), conn.execute(incidents).fetchall()

    assert history(copy) == history(simulator.dsn)
