"""What the tests of a router's clients share. A module has one cluster, and each test its own names."""

import itertools
from contextlib import ExitStack, contextmanager

import psycopg
import pytest

from earmark import Earmark
from nodes.rigs import make_rig, rows


@pytest.fixture(scope="module")
def two(cluster, template):
    """A router, and two nodes."""
    with ExitStack() as stack:
        yield make_rig(stack, cluster, template, 2)


@pytest.fixture
def router(two):
    with psycopg.connect(two.dsn, autocommit=True) as conn:
        yield Earmark(conn)


def keys_on(router, node, prefix, count=1):
    keys = (f"{prefix} {number}" for number in itertools.count())
    return list(itertools.islice((key for key in keys if router.node_of(key) == node), count))


def on_node(cluster, node, statement):
    return [value for (value,) in rows(cluster.node_dsns[node], statement) or ()]


@contextmanager
def down(cluster, node):
    cluster.set_reachable(node, False)
    try:
        yield
    finally:
        cluster.set_reachable(node, True)
