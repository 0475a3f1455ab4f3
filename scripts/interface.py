"""Write docs/interface.txt: each promise of the public interface, one a line.

A change that keeps the promises only adds lines. So this refuses to drop one, unless given --allow-removals.
"""

import re
import sys
from pathlib import Path
from typing import Any

import psycopg

from earmark.schema import sources
from earmark.tools.cluster import Cluster

LISTING = Path(__file__).resolve().parents[1] / "docs" / "interface.txt"
MOST_ARGUMENTS = 100  # PostgreSQL's limit

PROMISES = """
with routines as (
    select p.*, n.nspname || '.' || p.proname as name
    from pg_proc as p join pg_namespace as n on n.oid = p.pronamespace
    where n.nspname = 'earmark' or n.nspname in ('earmark_paper', 'earmark_inbox')
        and obj_description(p.oid, 'pg_proc') is not null
), relations as (
    select c.*, n.nspname || '.' || c.relname as name
    from pg_class as c join pg_namespace as n on n.oid = c.relnamespace
    where n.nspname = 'earmark' and c.relkind in ('v', 'c')
        or n.nspname = 'earmark_paper' and c.relkind = 'v' and obj_description(c.oid, 'pg_class') is not null
        or c.relkind = 'c' and c.reltype in (select prorettype from routines)
)
select name, 0, 0, format('returns %s, and requires %s argument(s)',
    case when proretset then 'setof ' else '' end || prorettype::regtype, pronargs - pronargdefaults)
from routines
union all
select name, 1, a.position, format('argument %s: %s %s', a.position, a.argument, a.type::regtype)
    || case when a.mode in ('o', 't') then ' (result)' else '' end
    || coalesce(' = ' || pg_get_function_arg_default(oid, a.position::integer), '')
from routines,
    unnest(proargnames, coalesce(proallargtypes, proargtypes::oid[]), proargmodes)
    with ordinality as a (argument, type, mode, position)
union all
select name, 2, attnum, format('column %s: %s %s', attnum, attname, atttypid::regtype)
from relations join pg_attribute on attrelid = oid
where attnum > 0 and not attisdropped
union all
select granted.name, 3, 0, 'for ' || r.rolname
from pg_roles as r, lateral (
    select name from routines where has_function_privilege(r.oid, oid, 'execute')
    union all
    select name from relations where relkind = 'v' and has_table_privilege(r.oid, oid, 'select')
) as granted
where r.rolname like 'earmark\\_%'
union all
select 'setting', 0, 0, name from earmark.settings
"""


def promises(conn: psycopg.Connection[Any]) -> list[str]:
    """Read the promises from a database that has Earmark. The inbox is installed only for the reading."""
    with conn.transaction(force_rollback=True):
        conn.execute(sources.read(sources.INBOX))
        rows = sorted(conn.execute(PROMISES))
    return [
        f"{name} {promise}".replace("timestamp with time zone", "timestamptz") for name, *_, promise in rows
    ]


def listed(listing: Path = LISTING) -> list[str]:
    return listing.read_text(encoding="utf-8-sig").splitlines()


def broken(before: list[str], now: list[str]) -> list[str]:
    """A required argument may gain a default, so a function may come to require fewer."""
    kept = {*now, *(promise.partition(" = ")[0] for promise in now)}
    for promise in now:
        if found := re.fullmatch(r"(.* requires )(\d+)( argument\(s\))", promise):
            kept.update(f"{found[1]}{more}{found[3]}" for more in range(int(found[2]), MOST_ARGUMENTS))
    return [promise for promise in before if promise not in kept]


def rewrite(listing: Path, now: list[str], *, allow_removals: bool) -> None:
    gone = broken(listed(listing), now)
    if gone and not allow_removals:
        advice = "Users rely on these. Keep them, or run: make interface ALLOW_REMOVALS=yes"
        sys.exit("\n".join([*gone, advice]))
    listing.write_text("".join(f"{promise}\n" for promise in now), encoding="utf-8")


def main(arguments: list[str]) -> None:
    with Cluster() as cluster, psycopg.connect(cluster.create_database("interface", install=True)) as conn:
        rewrite(LISTING, promises(conn), allow_removals=arguments == ["--allow-removals"])


if __name__ == "__main__":
    main(sys.argv[1:])
