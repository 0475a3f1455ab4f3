"""Building a router, and reading what it stores."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from uuid import UUID

from psycopg import sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.types.json import Jsonb

from earmark.errors import WrongState
from earmark.schema import sources
from earmark.schema.cluster import catalog, connections, routes
from earmark.schema.cluster.connections import Connection, Login, value

# A node that has vanished from the network is given up after about ten seconds.
_PATIENCE = {
    "connect_timeout": "10",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "application_name": "earmark router",
}


@dataclass(frozen=True)
class State:
    """What a router stores."""

    cluster_id: UUID
    split_stage: str | None
    addresses: list[str]
    login: Login


def state_of(router: Connection) -> State:
    """Read a router's state."""
    if not connections.is_router(router):
        raise WrongState(
            f"database {router.info.dbname} is not a router", "earmark cluster create makes one."
        )
    [(cluster_id, stage, addresses, options)] = router.execute(
        """
        select c.cluster_id, c.split_stage, array(select dsn from earmark_router.nodes order by node), (
            select jsonb_object_agg(o.option_name, o.option_value)
            from pg_user_mappings as m, pg_options_to_table(m.umoptions) as o, pg_namespace as n
            where m.srvname = 'earmark_nodes' and m.umuser = n.nspowner and n.nspname = 'earmark_router'
        )
        from earmark_router.cluster as c
        """
    )
    return State(cluster_id, stage, addresses, Login(options["user"], options.get("password")))


def refuse_during_split(state: State) -> None:
    """Raise if a split is under way."""
    if state.split_stage:
        raise WrongState(
            "the cluster's split is not finished", "Run earmark cluster split again, with the same nodes."
        )


def check_places(nodes: Sequence[Connection], state: State) -> None:
    """Raise unless each node is the one that the router takes it for."""
    if len(nodes) != len(state.addresses):
        raise WrongState(f"the router has {len(state.addresses)} nodes, and {len(nodes)} are given")
    for number, node in enumerate(nodes):
        place = connections.place_of(node)
        if (place.cluster_id, place.node) != (state.cluster_id, number):
            raise WrongState(
                f"the database at {connections.address_of(node)} is not node {number} of this cluster",
                "earmark cluster create gives the router the nodes' present addresses.",
            )


def serving_nodes(stack: ExitStack, state: State) -> list[Connection]:
    """Connect to the router's nodes."""
    nodes = connections.to_nodes(stack, state.addresses, state.login)
    check_places(nodes, state)
    return nodes


def _roles(offered: catalog.Catalog, router: Connection) -> Iterator[str]:
    for role in sorted({role for pair in offered.memberships for role in pair}):
        if value(router, "select to_regrole(%s) is null", role):
            yield f"create role {role} nologin"
    for granted, member in offered.memberships:
        if not value(router, "select pg_has_role(%s, %s, 'member')", member, granted):
            yield f"grant {granted} to {member}"


def _types(offered: catalog.Catalog, router: Connection) -> Iterator[str]:
    for relation in offered.relations:
        name = f"earmark.{relation.name}"
        if relation.is_view:
            yield routes.stub(relation)
            continue
        known = value(router, "select max(relnatts) from pg_class where oid = to_regclass(%s)", name)
        if known is None:
            yield f"create type {name} as ()"
        for column in relation.columns[known:]:
            yield f"alter type {name} add attribute {' '.join(column)}"


def _outdated_functions(offered: catalog.Catalog, router: Connection) -> Iterator[str]:
    wanted = [f"{each.schema}.{each.name}({','.join(each.types)})" for each in offered.routines]
    query = """
        select p.oid::regprocedure::text from pg_proc as p
        where p.pronamespace in ('earmark'::regnamespace, 'earmark_paper'::regnamespace)
            and not exists (select from unnest(%s::text[]) as w where to_regprocedure(w) = p.oid)
    """
    for (outdated,) in router.execute(query, [wanted]).fetchall():
        yield f"drop function {outdated}"


def _grants(offered: catalog.Catalog, router: Connection) -> Iterator[str]:
    """Yield the nodes' grants, for the roles that the router has too. Each node checks its own again."""
    roles = set(value(router, "select array_agg(rolname::text) from pg_roles"))
    private = "schema earmark_router, earmark_routes"
    rights = [
        (f"usage on {private}, earmark, earmark_paper", offered.schema_grantees),
        (f"select on all tables in {private}", offered.schema_grantees),
        ("execute on all functions in schema earmark_routes", offered.schema_grantees),
        ("usage on foreign server earmark_nodes", offered.schema_grantees),
    ]
    rights += [
        (f"execute on function {f.schema}.{f.name}", f.grantees) for f in offered.routines if f.is_public
    ]
    rights += [(f"select on earmark.{v.name}", v.grantees) for v in offered.relations if v.is_view]
    yield "revoke all on all functions in schema earmark, earmark_paper from public"
    for right, grantees in rights:
        for role in roles.intersection(grantees):
            yield f"grant {right} to {sql.Identifier(role).as_string()}"


def build(router: Connection, node: Connection, addresses: Sequence[str]) -> None:
    """Give the router the functions and views of `node`, over the nodes at `addresses`. All or nothing."""
    offered = catalog.read(node, routes.table()["questions"])
    generated = routes.statements(offered, len(addresses))
    options = [conninfo_to_dict(address) | _PATIENCE for address in addresses]
    with router.transaction():
        router.execute("set local check_function_bodies = off")
        router.execute(sources.read("router/router.sql"))
        for statement in _roles(offered, router):
            router.execute(statement)
        router.execute(";\n".join([*_types(offered, router), sources.read("router/clear.sql")]))
        router.execute(
            "call earmark_router.make_servers(%s, %s)",
            [Jsonb(options), [make_conninfo(address, **_PATIENCE) for address in addresses]],
        )
        router.execute(
            ";\n".join([*_outdated_functions(offered, router), *generated, *_grants(offered, router)])
        )
        router.execute("call earmark_router.map_other_logins()")
        store_addresses(router, addresses)


def store_addresses(router: Connection, addresses: Sequence[str]) -> None:
    """Store where the nodes are, in the open transaction. The routes follow only at a build."""
    router.execute("delete from earmark_router.nodes")
    router.execute(
        "insert into earmark_router.nodes (node, dsn)"
        " select place - 1, dsn from unnest(%s::text[]) with ordinality as given (dsn, place)",
        [list(addresses)],
    )


def map_login(router: Connection, role: str, login: Login) -> None:
    """Store how a role of the router logs in to the nodes."""
    router.execute("call earmark_router.map_login(%s, %s, %s)", [role, login.user, login.password])


def map_manager(router: Connection, login: Login) -> None:
    """Store the owner's login for the superuser who made the router."""
    maker = "select pg_get_userbyid(nspowner) from pg_namespace where nspname = 'earmark_router'"
    map_login(router, value(router, maker), login)
