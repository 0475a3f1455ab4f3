"""A call returns and stores the same whatever its caller has done to the session."""

import json
import re

import psycopg
import pytest

from privileges.calls import (
    CALLS,
    RUN_OF_FILLS,
    arguments_of,
    function_of,
    public_views,
    relations,
    statement,
)

# A twin, that raises, of every built-in function and operator whose name Earmark's code uses. And a temporary
# table for each name of a table or a type, since those are found before pg_catalog's.
TRAPS = r"""
create schema trap;
grant usage on schema trap to public;
do $$
declare
    code text := (
        select string_agg(pg_get_functiondef(oid), ' ') from pg_proc
        where pronamespace::regnamespace::text like 'earmark%' and prokind <> 'a'
    );
    words name[] := array(select distinct word[1] from regexp_matches(code, '\w+', 'g') as word);
    twin text := 'create function trap.%I(%s) returns %s language plpgsql'
        ' as $f$ begin raise exception ''steered''; end $f$';
    builtin record;
begin
    for builtin in
        select proname, oidvectortypes(proargtypes) as arguments, prorettype::regtype as result
        from pg_proc as p
        where pronamespace = 'pg_catalog'::regnamespace
            and (proname = any(words) or p.oid in (select oprcode from pg_operator))
            and not exists (
                select from pg_type as t
                where t.oid = any(proargtypes::oid[] || prorettype)
                    and t.typtype = 'p' and t.typname !~ '^any.'
            )
    loop
        execute format(twin, builtin.proname, builtin.arguments, builtin.result);
    end loop;
    for builtin in
        select oprname, oprleft::regtype, oprright::regtype, proname
        from pg_operator join pg_proc as p on p.oid = oprcode
        where oprleft = proargtypes[0] and oprright = proargtypes[1]
            and to_regprocedure(format('trap.%I(%s)', proname, oidvectortypes(proargtypes))) is not null
    loop
        execute format(
            'create operator trap.%s (leftarg = %s, rightarg = %s, function = trap.%I)',
            builtin.oprname, builtin.oprleft, builtin.oprright, builtin.proname
        );
    end loop;
    for builtin in select distinct typname from pg_type where typname = any(words) and typname !~ '^_' loop
        execute format('create temporary table %I ()', builtin.typname);
    end loop;
end;
$$
"""
HABITS = """
set local search_path = trap, pg_temp, pg_catalog;
set local timezone = 'America/New_York';
set local datestyle = 'German, DMY';
set local intervalstyle = 'sql_standard';
set local extra_float_digits = -10
"""
UUID = r"[0-9a-f]{8}-[-0-9a-f]{27}"
SERIAL = "action|change|incident|group|review|tally"
XID = "changed_by|written_by|unseen_from"
RANDOM = re.compile(rf'{UUID}|(ref|{XID})": "[^"]*"|(ordinal":|({SERIAL})_id":|incident) \d+')


@pytest.fixture(scope="module")
def hostile(scene_dsn):
    """A session that makes all its plans with the traps in place."""
    with psycopg.connect(scene_dsn, autocommit=True, prepare_threshold=None) as conn:
        conn.execute(TRAPS)
        conn.execute("set search_path = pg_catalog, pg_temp")
        yield conn


def effect(conn, query, tables, habits=None):
    """What a query returns and leaves in the tables, less what chance and sequences decide."""
    with conn.transaction(force_rollback=True):
        conn.execute(f"set local role earmark_operator; {habits or ''}")
        try:
            with conn.transaction(), conn.cursor(binary=True, row_factory=psycopg.rows.dict_row) as cursor:
                returned = cursor.execute(query).fetchall()
        except psycopg.Error as error:
            returned = [(error.sqlstate, error.diag.message_primary)]
        conn.execute("reset role; reset all; set local search_path = pg_catalog, pg_temp")
        stored = [
            conn.execute(f"select '{name}', to_jsonb(t) from {name} as t").fetchall() for name in tables
        ]
    rows = [*returned, *(row for table in stored for row in table)]
    return sorted(RANDOM.sub("", json.dumps(row, default=comparable)) for row in rows)


def comparable(value):
    return value.timestamp() if hasattr(value, "timestamp") else str(value)


def test_the_traps_catch_a_careless_function(hostile):
    for body in ["select lower('A')", "select (1 + 1)::pg_catalog.text", "select 'a'::text"]:
        hostile.execute(
            f"create or replace function public.careless() returns text language sql as $${body}$$"
        )
        query = "select public.careless()"
        assert effect(hostile, query, [], HABITS) != effect(hostile, query, [])


@pytest.mark.slow
@pytest.mark.parametrize("case", CALLS)
def test_a_call_is_not_steered(scene, hostile, case):
    query, tables = statement(function_of(case), arguments_of(scene, case)), relations(scene, "r")
    assert effect(hostile, query, tables, HABITS) == effect(scene, query, tables)


def test_a_batch_is_not_steered(scene, hostile):
    calls = RUN_OF_FILLS + [{"call": case.split()[0], **arguments_of(scene, case)} for case in CALLS]
    query, tables = statement("earmark.batch", {"calls": json.dumps(calls)}), relations(scene, "r")
    assert effect(hostile, query, tables, HABITS) == effect(scene, query, tables)


def test_a_view_is_not_steered(scene, hostile):
    for view in public_views(scene):
        # Two of health's figures follow the real clock and the other sessions.
        columns = "check_name, subject, verdict, advice" if view == "earmark.health" else "*"
        query = f"select {columns} from {view}"
        assert effect(hostile, query, [], HABITS) == effect(scene, query, []), view
