"""A channel with a role is served only by that role's members, and by operators."""

import json

import psycopg
import pytest

from privileges.calls import CALLS, RUN_OF_FILLS, arguments_of, function_of, statement

SERVING = [case for case, (roles, _) in CALLS.items() if roles in ("venue", "worker")]


def attempt(conn, query, login, role=None):
    """Return the rows, or the SQLSTATE, with every channel given to the role `desk`."""
    with conn.transaction(force_rollback=True):
        conn.execute("""
            create role desk;
            create role member in role desk, earmark_venue, earmark_worker;
            create role stranger in role earmark_venue, earmark_worker;
            create role gateway noinherit in role member, stranger;
            select earmark.set_channel(channel, role => 'desk') from earmark.channels""")
        conn.execute(f"set local session authorization {login}")
        conn.execute(f"set local role {role or 'none'}")
        try:
            return conn.execute(query).fetchall()
        except psycopg.Error as error:
            return error.sqlstate


@pytest.mark.parametrize("case", SERVING)
def test_only_members_and_operators_claim_answer_and_report(scene, case):
    query = statement(function_of(case), arguments_of(scene, case))
    assert attempt(scene, query, "stranger") == "42501"
    assert isinstance(attempt(scene, query, "member"), list)
    assert isinstance(attempt(scene, query, "earmark_operator"), list)


def test_the_role_that_a_session_has_taken_counts(scene):
    query = statement("earmark.claim_messages", {"channel": "exchange"})
    assert attempt(scene, query, "gateway", role="stranger") == "42501"
    assert attempt(scene, query, "gateway", role="member") != "42501"


def test_a_batch_is_no_way_around_it(scene):
    query = statement("earmark.batch", {"calls": json.dumps(RUN_OF_FILLS[:3])})
    assert [detail[:5] for _, _, detail in attempt(scene, query, "stranger")] == ["42501"] * 3
    assert [outcome for _, outcome, _ in attempt(scene, query, "member")] == ["applied"] * 3


def test_a_channel_whose_role_was_dropped_is_not_thrown_open(scene):
    query = "reset session authorization; drop role desk; set local session authorization member;"
    assert attempt(scene, query + "select earmark.claim_messages('exchange')", "member") == "42501"
