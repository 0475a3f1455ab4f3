"""Write docs/sql-reference.md from the catalog of a fresh install, or --check that it is current."""

import sys
from collections.abc import Iterator
from pathlib import Path

import psycopg
from psycopg.rows import DictRow, dict_row

from earmark.schema import sources
from earmark.tools.cluster import Cluster

PAGE = Path(__file__).resolve().parents[1] / "docs" / "sql-reference.md"

INTRODUCTION = """\
# SQL reference

Every public function and view. `make docs` writes this page from the `COMMENT`s in `sql/`, which psql shows
with `\\df+ earmark.*` and `\\dv+ earmark.*`. Arguments can be given by name: `amount => 100`.
"""

ROLES = """array(
    select r.rolname::text from pg_roles as r
    where r.rolname like 'earmark\\_%' and not r.rolcanlogin and {allowed} order by r.rolname
)"""

PUBLIC_SCHEMA = "n.nspname like 'earmark%' and n.nspname <> 'earmark_private'"

FUNCTIONS = f"""
select n.nspname || '.' || p.proname as name, pg_get_function_arguments(p.oid) as arguments,
    pg_get_function_result(p.oid) as result, obj_description(p.oid, 'pg_proc') as comment,
    {ROLES.format(allowed="has_function_privilege(r.oid, p.oid, 'execute')")} as roles,
    array(
        select a.attname || ' ' || format_type(a.atttypid, a.atttypmod)
        from pg_class as c join pg_attribute as a on a.attrelid = c.oid
        where c.reltype = p.prorettype and c.relkind = 'c' and not a.attisdropped order by a.attnum
    ) as fields
from pg_proc as p join pg_namespace as n on n.oid = p.pronamespace
where {PUBLIC_SCHEMA} and (n.nspname = 'earmark' or obj_description(p.oid, 'pg_proc') is not null)
order by n.nspname, p.proname
"""

VIEWS = f"""
select n.nspname || '.' || c.relname as name, obj_description(c.oid, 'pg_class') as comment,
    {ROLES.format(allowed="has_table_privilege(r.oid, c.oid, 'select')")} as roles,
    array(
        select array[a.attname::text, format_type(a.atttypid, null), col_description(c.oid, a.attnum)]
        from pg_attribute as a where a.attrelid = c.oid and a.attnum > 0 order by a.attnum
    ) as columns
from pg_class as c join pg_namespace as n on n.oid = c.relnamespace
where {PUBLIC_SCHEMA} and c.relkind = 'v'
    and (n.nspname = 'earmark' or obj_description(c.oid, 'pg_class') is not null)
order by n.nspname, c.relname
"""


def shorten(sql: str) -> str:
    return sql.replace("timestamp with time zone", "timestamptz")


def function_details(function: DictRow) -> Iterator[str]:
    arguments = function["arguments"].replace(" DEFAULT ", " = ").replace(", ", ",\n    ")
    listed = f"\n    {arguments}\n" if arguments else ""
    result = f" returns {function['result']}" if function["result"] else ""
    yield shorten(f"```text\n{function['name']}({listed}){result}\n```")
    if function["fields"]:
        yield shorten("Result: " + ", ".join(f"`{field}`" for field in function["fields"]) + ".")


def view_details(view: DictRow) -> Iterator[str]:
    yield shorten("Columns: " + ", ".join(f"`{name}` {kind}" for name, kind, _ in view["columns"]) + ".")
    if notes := [f"- `{name}`: {comment}" for name, _, comment in view["columns"] if comment]:
        yield "\n".join(notes)


def section(title: str, entries: list[DictRow]) -> Iterator[str]:
    yield f"## {title}"
    yield ", ".join(f"[`{entry['name']}`](#{entry['name'].replace('.', '')})" for entry in entries)
    for entry in entries:
        if entry["comment"] is None:
            sys.exit(f"{entry['name']} is public and has no COMMENT")
        yield f"### {entry['name']}"
        yield "\n".join(line.strip() for line in entry["comment"].strip().splitlines())
        yield from view_details(entry) if "columns" in entry else function_details(entry)
        if entry["roles"]:
            yield "Roles: " + ", ".join(f"`{role}`" for role in entry["roles"]) + "."


def render() -> str:
    with Cluster() as cluster:
        dsn = cluster.create_database("reference", install=True)
        with psycopg.connect(dsn, autocommit=True, row_factory=dict_row) as conn:
            conn.execute(sources.read(sources.INBOX))
            functions, views = conn.execute(FUNCTIONS).fetchall(), conn.execute(VIEWS).fetchall()
    return (
        "\n\n".join([INTRODUCTION.strip(), *section("Functions", functions), *section("Views", views)]) + "\n"
    )


def main(arguments: list[str]) -> None:
    text = render()
    if arguments != ["--check"]:
        PAGE.write_text(text, encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != text:
        sys.exit("docs/sql-reference.md is out of date: run `make docs`")


if __name__ == "__main__":
    main(sys.argv[1:])
