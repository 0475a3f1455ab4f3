"""The auditor notices halts, limits and roles that stop too little or too much, and none outlasts its run."""

import psycopg

from earmark import Earmark
from earmark.tools.simulator import Faults, Options, Simulator
from earmark.tools.simulator.roles import temporary_role
from venue.rig import as_role

OPTIONS = Options(faults=Faults(0, 0))


def rewritten(**bodies):
    """SQL that gives private functions other bodies."""
    return "".join(
        f"""do $plant$ declare original regprocedure := 'earmark_private.{name}'::regproc; begin
            execute format(
                'create or replace function earmark_private.{name}(%s) returns %s language plpgsql as %L',
                pg_get_function_arguments(original), pg_get_function_result(original), $$begin {body}; end$$
            );
        end $plant$;"""
        for name, body in bodies.items()
    )


def unnoticed(simulator, symptoms):
    """The symptoms that are in no finding of their seed."""
    findings = {seed: "\n".join(simulator.run(seed, OPTIONS).findings) for seed in symptoms}
    return [each for seed in symptoms for each in symptoms[seed] if each not in findings[seed]]


def test_a_halt_or_a_limit_that_lets_calls_through_is_found(scratch):
    lax = rewritten(
        may_leave="return true",
        objection_to_placing="return null",
        refuse_under_halt="return",
        objection_of_limits="return null",
    )
    symptoms = {
        7: ["expected [state=rejected reason=halted]", "a0 was accepted under halt", "first left under halt"],
        12: ["was not rejected as over_limit", "was accepted past its limit"],
        14: ["withdraw sim14-a1 h0 was accepted under halt"],
    }
    with Simulator(scratch(lax)) as simulator:
        assert unnoticed(simulator, symptoms) == []


def test_other_faults_are_found_and_a_run_that_is_cut_short_leaves_no_restriction(scratch):
    wrong = rewritten(
        covers="return true",
        limit_of="return case when name = 'order_value' then 1 end",
        check_not_frozen="perform earmark_private.refuse_under_halt('no withdrawal', 'none')",
        list_halted_orders="return 0",
        check_channel_role="return",
    )
    symptoms = {
        1: ["claim_messages was not refused", "report_accepted was not refused", "batch was not refused"],
        2: ["was rejected as over_limit, within its limits", "was refused within its limits"],
        4: ["halted: expected no row", "was refused under no halt of its own"],
        14: ["expected [state=cancel_requested]"],
    }
    with Simulator(scratch(wrong)) as simulator, psycopg.connect(simulator.dsn, autocommit=True) as conn:
        assert unnoticed(simulator, symptoms) == []
        books = Earmark(conn)
        assert all(halt.lifted_at for halt in books.halts()) and books.limits() == []
        assert conn.execute("select from earmark.channels where role is not null").fetchall() == []


def test_the_role_is_dropped_at_the_end_and_a_login_that_may_not_make_one_does_without(superuser_dsn):
    with psycopg.connect(superuser_dsn, autocommit=True) as conn:
        with temporary_role(conn) as role:
            assert conn.execute("select pg_has_role(%s, 'earmark_venue', 'usage')", (role,)).fetchone()[0]
        assert conn.execute("select to_regrole(%s)", (role,)).fetchone() == (None,)
    operator = as_role(superuser_dsn, "earmark_operator")
    with psycopg.connect(operator, autocommit=True) as conn, temporary_role(conn) as role:
        assert role is None
