"""Many nodes behind a router: making a cluster, and upgrading it. `split` doubles one."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import timedelta
from uuid import UUID, uuid4

from earmark.errors import InvalidInput, NotFound, WrongState, translated
from earmark.schema import installer
from earmark.schema.cluster import connections, router
from earmark.schema.cluster.connections import Connection, Login, Place, is_router, value

__all__ = ["create", "is_router", "migrate", "set_password"]

MAX_NODES = 64


def _cluster_of(nodes: Sequence[Connection], known: UUID | None) -> UUID:
    """Return the id of the cluster that these databases are, or may become. `known` is the router's."""
    places = [connections.place_of(node) for node in nodes]
    cluster_id = known or next((place.cluster_id for place in places if place.cluster_id), uuid4())
    for number, place in enumerate(places):
        if place != Place(cluster_id, number, len(nodes)) and (known or place.cluster_id):
            is_now = "no node of it"
            if place.cluster_id == cluster_id and place.node is not None:
                is_now = f"node {place.node} of {place.node_count}"
            raise WrongState(
                f"the database given as node {number} of {len(nodes)} in this cluster is {is_now}",
                "Give all of the cluster's nodes, in their order. earmark cluster split adds nodes.",
            )
    if len(nodes) > 1 and any(place.node is None for place in places):
        for number, node in enumerate(nodes):
            if value(node, "select earmark_private.has_data()"):
                raise WrongState(
                    f"node {number} has data, which a new cluster takes only if it has one node",
                    "Create the cluster with that node alone, and then run earmark cluster split.",
                )
    return cluster_id


def _readdress(conn: Connection, state: router.State, nodes: Sequence[Connection]) -> None:
    """Change only where the nodes are, so that a split can go on after one of them has failed over."""
    router.check_places(nodes, state)
    addresses = [connections.address_of(node) for node in nodes]
    with conn.transaction():
        if state.split_stage == "pruning":
            router.store_addresses(conn, addresses)  # A build would open the router.
        else:
            router.build(conn, nodes[0], addresses)
        router.map_manager(conn, connections.login_of(nodes))


def create(router_dsn: str, node_dsns: Sequence[str]) -> None:
    """Install Earmark on each node, and make the router. Safe to repeat, also with a node's new address.

    `router_dsn` is a superuser's, and each of `node_dsns` is that of Earmark's owner.
    """
    count = len(node_dsns)
    if not 1 <= count <= MAX_NODES or count.bit_count() != 1:
        raise InvalidInput(f"the number of nodes must be 1, 2, 4 and so on up to {MAX_NODES}, got {count}")
    with translated(), ExitStack() as stack:
        conn = connections.to_router(stack, router_dsn)
        known = None
        if is_router(conn):
            state = router.state_of(conn)
            if state.split_stage:
                _readdress(conn, state, connections.to_nodes(stack, node_dsns))
                raise WrongState(
                    "the router has these addresses now, and the cluster's split is not finished",
                    "Run earmark cluster split again.",
                )
            known = state.cluster_id
        elif value(conn, "select to_regnamespace('earmark') is not null"):
            raise WrongState(
                f"database {conn.info.dbname} has Earmark, and a router holds no data",
                "Give an empty database as the router, and this one as its only node.",
            )
        elif not value(conn, "select exists (select from pg_available_extensions where name = 'plproxy')"):
            raise WrongState(
                "the router's server has no PL/Proxy", "On Debian, install postgresql-NN-plproxy."
            )
        nodes = connections.to_nodes(stack, node_dsns)
        login = connections.login_of(nodes)
        connections.check_encodings(conn, nodes)
        for node in nodes:
            node.execute("set earmark.splitting = on")  # A router that was lost may have left it paused.
            installer.migrate(node)
        cluster_id = _cluster_of(nodes, known)
        for number, node in enumerate(nodes):
            if connections.place_of(node).node is None:
                node.execute("select earmark_private.take_place(%s, %s, %s, 0)", [cluster_id, number, count])
        with conn.transaction():
            router.build(conn, nodes[0], [connections.address_of(node) for node in nodes])
            conn.execute(
                "insert into earmark_router.cluster values (%s) on conflict do nothing", [cluster_id]
            )
            router.map_manager(conn, login)


def migrate(
    router_dsn: str, progress: Callable[[str], None], lock_timeout: timedelta = installer.LOCK_TIMEOUT
) -> None:
    """Upgrade each node, and then the router. Safe to repeat."""
    with translated(), ExitStack() as stack:
        conn = connections.to_router(stack, router_dsn)
        state = router.state_of(conn)
        router.refuse_during_split(state)
        nodes = router.serving_nodes(stack, state)
        for number, node in enumerate(nodes):
            for name in installer.migrate(node, lock_timeout=lock_timeout):
                progress(f"Applied {name} on node {number}")
            progress(f"Node {number} is up to date.")
        router.build(conn, nodes[0], state.addresses)


def set_password(router_dsn: str, role: str, password: str | None) -> None:
    """Give the router a role's password on the nodes, once each node has accepted it."""
    with translated(), ExitStack() as stack:
        conn = connections.to_router(stack, router_dsn)
        state = router.state_of(conn)
        if not value(conn, "select exists (select from pg_roles where rolname = %s)", role):
            raise NotFound(f"the router has no role {role}", "Create it there, and on every node.")
        if value(
            conn,
            "select pg_get_userbyid(nspowner) = %s from pg_namespace where nspname = 'earmark_router'",
            role,
        ):
            raise WrongState(
                f"{role} reaches the nodes as Earmark's owner", "earmark cluster create stores that login."
            )
        login = Login(role, password)
        connections.to_nodes(stack, state.addresses, login, alone=False)
        router.map_login(conn, role, login)
