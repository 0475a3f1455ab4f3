"""Clusters for tests."""

import itertools
from contextlib import ExitStack
from dataclasses import dataclass, field

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from earmark.schema import cluster as clusters
from earmark.tools.cluster import SUPERUSER, Cluster

_numbers = itertools.count(1)


def rows(dsn, query, *parameters):
    """What a query gives on a connection of its own."""
    with psycopg.connect(dsn, autocommit=True) as conn:
        cursor = conn.execute(query, parameters or None)
        return cursor.fetchall() if cursor.description else None


@dataclass
class Rig:
    """A router, and its nodes. `dsn` and `node_dsns` are the owner's."""

    stack: ExitStack
    server: Cluster
    dsn: str = ""
    node_dsns: list = field(default_factory=list)
    servers: list = field(default_factory=list)

    @property
    def admin_dsn(self):
        return make_conninfo(self.dsn, user=SUPERUSER)

    def new_database(self, template="template1"):
        name = f"cluster_{next(_numbers)}"
        dsn = self.server.create_database(name, template=template)
        self.stack.callback(self.server.drop_database, name)
        return dsn

    def key_on(self, node, prefix="key"):
        """An id that belongs to this node."""
        query = "select min(%s || n) from generate_series(1, 200) as n where earmark.node_of(%s || n) = %s"
        return rows(self.dsn, query, prefix, prefix, node)[0][0]

    def set_reachable(self, node, reachable):
        """Let a node's database take connections, or end those that it has and refuse more."""
        name = conninfo_to_dict(self.node_dsns[node])["dbname"]
        self.servers[node].execute(f"alter database {name} allow_connections {reachable}")
        if not reachable:
            self.servers[node].execute(
                f"select pg_terminate_backend(pid, 60000) from pg_stat_activity where datname = '{name}'"
            )


def make_rig(stack, server, template, count, *, own_servers=False):
    """Make a cluster whose nodes are copies of `template`, or fresh servers. It ends with `stack`."""
    if not server.has_extension("plproxy"):
        pytest.skip(f"the server in {server.bin} has no plproxy")
    rig = Rig(stack, server)
    for _ in range(count):
        own = stack.enter_context(Cluster(cron=False)) if own_servers else None
        rig.servers.append(own or server)
        rig.node_dsns.append(own.create_database("node") if own else rig.new_database(template))
    rig.dsn = rig.new_database()
    clusters.create(rig.admin_dsn, rig.node_dsns)
    return rig
