"""A router and its nodes, as databases of a private PostgreSQL."""

from earmark.schema import cluster
from earmark.tools.cluster import OWNER, Cluster, ClusterError


def create_router(server: Cluster, name: str, nodes: int) -> str:
    """Make the router of this name, and return its owner's DSN."""
    if not server.has_extension("plproxy"):
        raise ClusterError(
            f"a router needs PL/Proxy, which the PostgreSQL in {server.bin} has not",
            "On Debian it is the package postgresql-VERSION-plproxy.",
        )
    server.create_database(name)
    cluster.create(server.dsn(name), [server.create_database(f"{name}_{node}") for node in range(nodes)])
    return server.dsn(name, OWNER)
