"""Run plpgsql_check on every PL/pgSQL routine of Earmark, its inbox, its installer and a router."""

import sys

import psycopg

from earmark.schema import installer, sources
from earmark.schema.cluster import create
from earmark.tools.cluster import Cluster

# A trigger function can be checked only against a table that uses it.
FINDINGS = """
select distinct p.oid::regprocedure::text, c.lineno, c.level, c.message
from pg_proc as p
join pg_namespace as n on n.oid = p.pronamespace
join pg_language as l on l.oid = p.prolang and l.lanname = 'plpgsql'
left join pg_trigger as t on t.tgfoid = p.oid
cross join plpgsql_check_function_tb(
    p.oid, coalesce(t.tgrelid, 0), fatal_errors => false, extra_warnings => false,
    oldtable => t.tgoldtable, newtable => t.tgnewtable
) as c
where n.nspname like 'earmark%' or n.oid = pg_my_temp_schema()
order by 1, 2
"""

# The installer does not check bodies. Defining a SQL function again, with checks on, does.
SQL_FUNCTIONS = """
select p.oid::regprocedure::text, pg_get_functiondef(p.oid)
from pg_proc as p
join pg_namespace as n on n.oid = p.pronamespace
join pg_language as l on l.oid = p.prolang and l.lanname = 'sql'
where n.nspname like 'earmark%'
"""


def findings(conn: psycopg.Connection) -> list[str]:
    found = ["{}, line {}: {}: {}".format(*row) for row in conn.execute(FINDINGS)]
    for name, definition in conn.execute(SQL_FUNCTIONS).fetchall():
        try:
            conn.execute(definition)
        except psycopg.Error as error:
            found.append(f"{name}: error: {error.diag.message_primary}")
    return found


def main() -> int:
    with Cluster() as cluster:
        for extension in ("plpgsql_check", "plproxy"):
            if not cluster.has_extension(extension):
                print(f"the server in {cluster.bin} has no {extension} extension", file=sys.stderr)
                return 1
        cluster.create_database("router")
        # Only a node that has been split has all of the triggers.
        create(cluster.dsn("router"), [cluster.create_database("lint")])
        with psycopg.connect(cluster.dsn("lint"), autocommit=True) as conn:
            conn.execute("create extension plpgsql_check")
            conn.execute("select earmark_private.pause_writes('earmark_private.accounts', true)")
            for name in (*installer.PROGRAM, sources.INBOX):
                conn.execute(sources.read(name))
            found = findings(conn)
        with psycopg.connect(cluster.dsn("router"), autocommit=True) as conn:
            conn.execute("create extension plpgsql_check")
            found += findings(conn)
    print(*found, f"plpgsql_check: {len(found)} findings", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
