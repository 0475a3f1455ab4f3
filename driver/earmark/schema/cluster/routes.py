"""The SQL of a router's functions and views, generated from a node's catalog and sql/router."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

from psycopg import sql

from earmark.schema import sources
from earmark.schema.cluster.catalog import Catalog, Relation, Routine

_BY_HAND = ("errors", "transactions", "finding", "batches", "health")
_THROUGH_PLPROXY = ("any_node", "merged")
# PL/Proxy sends these types as text, which must mean the same on a node whatever the caller has set.
_STYLES = {
    "timestamp with time zone": "set datestyle = 'ISO'",
    "date": "set datestyle = 'ISO'",
    "interval": "set intervalstyle = 'postgres'",
}


def table() -> dict[str, Any]:
    """Return routes.toml."""
    return tomllib.loads(sources.read("router/routes.toml"))


def _by_name(groups: Mapping[str, list[str]]) -> dict[str, str]:
    return {name: group for group, names in groups.items() for name in names}


def _filled(text: str, values: Mapping[str, str]) -> str:
    return re.sub(r"\{\{(\w+)\}\}", lambda found: values[found[1]], text)


def _body(route: str, values: Mapping[str, str]) -> str:
    return _filled(sources.read(f"router/routes/{route}.plpgsql"), values)


def _answer(routine: Routine, call: str) -> str:
    if routine.returns_set:
        return f"return query select * from {call};"
    return f"perform {call};" if routine.result == "void" else f"answer := {call};"


def _values(routine: Routine, first_argument: int = 1) -> dict[str, str]:
    """Return what a body's placeholders stand for. Its variable `target` is the node to call."""
    has_value = not routine.returns_set and routine.result != "void"
    arguments = "".join(f", ${first_argument + place}" for place in range(len(routine.types)))
    call = f"earmark_routes.{routine.name}(target{arguments})"
    subject = "$1" if routine.types[:1] == ["text"] else sql.quote(routine.name)
    return {
        "name": routine.name,
        "arguments": arguments,
        "call": call,
        "answer": _answer(routine, call),
        "answer_remotely": _answer(routine, f"earmark_routes.{routine.name}_remotely(target{arguments})"),
        "answer_variable": f"answer {routine.result};" if has_value else "",
        "finish": "return answer;" if has_value else "return;",
        "may_go": "earmark_routes.before_write()" if routine.volatility == "volatile" else "true",
        "subject": subject,
    }


def _in_place(catalog: Catalog, count: int) -> str:
    """Return a clause that raises, before anything is called, unless the node is the one that is meant."""
    return f"where earmark_private.has_place({sql.quote(catalog.cluster_id)}, $1, {count})"


def _on_a_node(routine: Routine, source: str, clause: str, catalog: Catalog) -> Iterator[str]:
    """Yield PL/Proxy's function, and one around it that raises the node's errors. Both take a node first."""
    # By name, because a node that is upgraded before its router may have more.
    row_types = (each for each in catalog.relations if routine.result == f"SETOF earmark.{each.name}")
    columns = ", ".join(f"r.{name}" for each in row_types for name, _ in each.columns) or "*"
    parameters = ", ".join(["integer", *routine.types])
    styles = " ".join(sorted({_STYLES[each] for each in routine.types if each in _STYLES}))
    yield (
        f"create function earmark_routes.{routine.name}_remotely({parameters}) returns {routine.result}"
        f" language plproxy {styles}"
        f" as $$ cluster 'earmark_nodes'; run on $1; select {columns} from {source} as r {clause}; $$"
    )
    body = _body("one_node", _values(routine, first_argument=2) | {"target": "$1"})
    yield (
        f"create function earmark_routes.{routine.name}({parameters}) returns {routine.result}"
        f" language plpgsql as $route$\n{body}$route$"
    )


def _public_body(routine: Routine, routes: Mapping[str, Any], catalog: Catalog) -> str | None:
    values = _values(routine)
    if target := _by_name(routes["one_node"]).get(routine.name):
        return _body("one_node", values | {"target": f"earmark_routes.{target}"})
    if route := _by_name(routes["many_nodes"]).get(routine.name):
        first = ""
        if ended_on := _by_name(routes["ended_on"]).get(routine.name):
            first += _body("if_ended", values | {"ended_on": ended_on})
        if "account_id" in routine.names[routine.required :]:
            first += "\n    " + _body("for_account", values)
        if last := routes["last"].get(routine.name):
            values |= {"answer": f"perform {values['call']};", "finish": last}
        values |= {"first": first.strip(), "to_each_node": _body("to_each_node", values).strip()}
        return _body(route, values)
    if statement := routes["statement"].get(routine.name):
        release = {"version": sql.quote(catalog.version), "schema_version": str(catalog.schema_version)}
        return f"begin\n    {_filled(statement, release)}\nend;\n"
    return None


def _functions(catalog: Catalog, routes: Mapping[str, Any], count: int) -> Iterator[str]:
    # Speed: these do not ask the node for its place. Any node will do for them, or the wrong one refuses.
    unchecked = _by_name(routes["one_node"]).keys() - routes["checks_place"]
    for routine in catalog.routines:
        arguments = ", ".join(f"${place + 2}" for place in range(len(routine.types)))
        clause = "" if routine.name in unchecked else _in_place(catalog, count)
        yield from _on_a_node(routine, f"{routine.schema}.{routine.name}({arguments})", clause, catalog)
        if routine.is_public:
            rows = f"rows {routine.rows}" if routine.returns_set else ""
            yield (
                f"create or replace function {routine.schema}.{routine.name}({routine.parameters})"
                f" returns {routine.result} language plpgsql {routine.volatility} {rows}"
                f" as $route$\n{_public_body(routine, routes, catalog)}$route$"
            )
            yield f"comment on function {routine.schema}.{routine.name} is {sql.quote(routine.comment)}"


def _foreign_tables(view: Relation, route: str, count: int) -> Iterator[str]:
    """Yield the SQL that makes earmark_routes.<view> the rows of the nodes. See placed_views.sql."""
    whole = f"earmark_routes.{view.name}"
    columns = ", ".join(" ".join(column) for column in view.columns)
    nodes = range(1 if route == "node_0" else count)
    is_hashed = route in (name for name, _ in view.columns)
    yield f"create table {whole} ({columns})" + (f" partition by hash ({route})" if is_hashed else "")
    for node in nodes:
        part = f"() inherits ({whole})"
        if is_hashed:
            part = f"partition of {whole} for values with (modulus {count}, remainder {node})"
        yield (
            f"create foreign table {whole}_{node} {part} server earmark_node_{node}"
            f" options (schema_name 'earmark_private', table_name '{view.name}_on_{node}_of_{count}')"
        )


def _view(view: Relation, route: str, count: int, catalog: Catalog) -> Iterator[str]:
    if route in _THROUGH_PLPROXY:
        reader = Routine(
            "earmark", view.name, "", [], [], 0, f"SETOF earmark.{view.name}", "stable", 0, None, []
        )
        yield from _on_a_node(reader, f"earmark.{view.name}", _in_place(catalog, count), catalog)
        source, condition = f"earmark_routes.{view.name}(earmark_routes.first_up())", ""
    else:
        yield from _foreign_tables(view, route, count)
        source, condition = f"earmark_routes.{view.name}", "where (select earmark_routes.may_read())"
    if (sources.ROOT / (query := f"router/views/{view.name}.sql")).exists():
        source = f"(\n{sources.read(query)})"
    columns = ", ".join(f"s.{name}::{kind} as {name}" for name, kind in view.columns)
    # As its invoker, so that each node sees the reader's own login.
    yield (
        f"create or replace view earmark.{view.name} with (security_invoker)"
        f" as select {columns} from {source} as s {condition}"
    )
    yield f"comment on view earmark.{view.name} is {sql.quote(view.comment)}"


def stub(view: Relation) -> str:
    """Return the SQL that leaves a view its columns, its grants and its users, and frees what it stood on."""
    columns = ", ".join(f"null::{kind} as {name}" for name, kind in view.columns)
    return f"create or replace view earmark.{view.name} as select {columns} where false"


def statements(catalog: Catalog, count: int) -> list[str]:
    """Return the SQL that fills an empty earmark_routes, and defines the public functions and views."""
    routes = table()
    view_routes = _by_name(routes["views"])
    views = [each for each in catalog.relations if each.is_view]
    public = [each for each in catalog.routines if each.is_public]
    unrouted = [each.name for each in public if _public_body(each, routes, catalog) is None]
    unrouted += [each.name for each in views if each.name not in view_routes]
    if unrouted:
        raise sources.SourceError(
            f"the router has no route for earmark.{', earmark.'.join(unrouted)}",
            "Earmark's own belong in sql/router/routes.toml, and yours in another schema.",
        )
    return [
        f"create function earmark_routes.node_count() returns integer language sql stable return {count}",
        catalog.node_among.replace("earmark_private.", "earmark_routes."),
        *(sources.read(f"router/{name}.sql") for name in _BY_HAND),
        *_functions(catalog, routes, count),
        *(statement for each in views for statement in _view(each, view_routes[each.name], count, catalog)),
    ]
