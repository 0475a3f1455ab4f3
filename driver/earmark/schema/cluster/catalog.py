"""What a node offers, read from its catalog."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import psycopg
from psycopg.rows import class_row, tuple_row


@dataclass(frozen=True)
class Routine:
    """A function, as its caller sees it."""

    schema: str
    name: str
    parameters: str
    """With their defaults."""
    names: list[str]
    types: list[str]
    required: int
    result: str
    volatility: str
    rows: float
    comment: str | None
    grantees: list[str]

    @property
    def returns_set(self) -> bool:
        """Whether it returns rows."""
        return self.result.startswith("SETOF ")

    @property
    def is_public(self) -> bool:
        """Whether the router offers it, and does not only ask it of a node."""
        return self.schema != "earmark_private"


@dataclass(frozen=True)
class Relation:
    """A view, or a composite type."""

    name: str
    is_view: bool
    columns: list[list[str]]
    """The quoted name and the type of each, with its collation."""
    comment: str | None
    grantees: list[str]


@dataclass(frozen=True)
class Catalog:
    """All that a router is generated from."""

    routines: list[Routine]
    relations: list[Relation]
    schema_grantees: list[str]
    memberships: list[tuple[str, str]]
    """Each of Earmark's roles that is granted to another, and that other."""
    node_among: str
    """The definition of the function that gives a key's node."""
    version: str
    schema_version: int
    cluster_id: UUID | None


_GRANTEES = """array(
    select distinct pg_get_userbyid(g.grantee)::text from aclexplode({}) as g where g.grantee <> 0 order by 1
)"""

_ROUTINES = f"""
select
    p.pronamespace::regnamespace::text as schema, p.proname as name,
    pg_get_function_arguments(p.oid) as parameters,
    array(select quote_ident(n) from unnest(p.proargnames[:p.pronargs]) as n) as names,
    array(select format_type(t, null) from unnest(p.proargtypes) as t) as types,
    p.pronargs - p.pronargdefaults as required, pg_get_function_result(p.oid) as result,
    case p.provolatile when 'v' then 'volatile' when 's' then 'stable' else 'immutable' end as volatility,
    p.prorows as rows, obj_description(p.oid, 'pg_proc') as comment,
    {_GRANTEES.format("p.proacl")} as grantees
from pg_proc as p
where p.pronamespace = 'earmark'::regnamespace or p.oid = 'earmark_paper.step'::regproc
    or p.pronamespace = 'earmark_private'::regnamespace and p.proname = any(%s)
order by p.proname
"""

_RELATIONS = f"""
select
    c.relname as name, c.relkind <> 'c' as is_view,
    array(
        select array[
            quote_ident(a.attname),
            format_type(a.atttypid, a.atttypmod)
            || coalesce(' collate ' || nullif(a.attcollation, 0)::regcollation::text, '')
        ]
        from pg_attribute as a
        where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
        order by a.attnum
    ) as columns,
    obj_description(c.oid, 'pg_class') as comment, {_GRANTEES.format("c.relacl")} as grantees
from pg_class as c
where c.relnamespace = 'earmark'::regnamespace
order by c.relname
"""

_MEMBERSHIPS = """
select distinct m.roleid::regrole::text, m.member::regrole::text
from pg_auth_members as m
where array[m.roleid::regrole::text, m.member::regrole::text] <@ array(
    select 'earmark_' || unnest('{reader, client, cashier, feed, venue, worker, operator}'::text[])
)
"""

_REST = f"""
select
    {_GRANTEES.format("n.nspacl")}, pg_get_functiondef('earmark_private.node_among'::regproc),
    earmark.version(), earmark.schema_version(), (select c.cluster_id from earmark_private.config as c)
from pg_namespace as n
where n.nspname = 'earmark'
"""


def read(node: psycopg.Connection[Any], questions: Collection[str]) -> Catalog:
    """Read the public schema, and the private functions that `questions` names."""
    with node.transaction():
        # So that every name comes with its schema.
        node.execute("set local search_path = pg_catalog")
        routines = (
            node.cursor(row_factory=class_row(Routine)).execute(_ROUTINES, [list(questions)]).fetchall()
        )
        relations = node.cursor(row_factory=class_row(Relation)).execute(_RELATIONS).fetchall()
        cursor = node.cursor(row_factory=tuple_row)
        memberships = cursor.execute(_MEMBERSHIPS).fetchall()
        [(schema_grantees, *rest)] = cursor.execute(_REST)
    return Catalog(routines, relations, schema_grantees, memberships, *rest)
