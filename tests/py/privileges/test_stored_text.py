"""No text argument can bring control codes into a view or an error, where psql -A would print them."""

import re

import psycopg
import pytest

from privileges.calls import CALLS, arguments_of, function_of, relations, statement

CODES = "x\x1b]0;title\x07\x9b2J\rx"
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
TEXT_ARGUMENTS = """
select name from pg_proc, unnest(proargnames[:pronargs], proargtypes::oid[]) as argument (name, type)
where oid = %s::regproc and type = 'text'::regtype
"""


@pytest.fixture(scope="module")
def everything(scene):
    """One query for the text of every view."""
    return " union all ".join(f"select v::text from {view} as v" for view in relations(scene, "v", "earmark"))


def shown_after(conn, query, everything):
    with conn.transaction(force_rollback=True):
        try:
            conn.execute(query)
        except psycopg.Error as error:
            return str(error)
        conn.execute("set local jit = off")  # Compiling every view would take seconds.
        return "\n".join(row for (row,) in conn.execute(everything))


def test_the_codes_would_be_seen(scene, everything):
    assert CONTROL.search(
        shown_after(scene, f"update earmark_private.incidents set detail = '{CODES}'", everything)
    )


@pytest.mark.slow
@pytest.mark.parametrize("case", CALLS)
def test_control_codes_are_refused_or_removed(scene, everything, case):
    for (name,) in scene.execute(TEXT_ARGUMENTS, [function_of(case)]).fetchall():
        query = statement(function_of(case), arguments_of(scene, case) | {name: CODES})
        assert not CONTROL.search(shown_after(scene, query, everything)), name
