from contextlib import ExitStack
from functools import partial

import pytest

from nodes.rigs import make_rig


@pytest.fixture
def make_nodes(cluster, template):
    """`make_nodes(count, own_servers=False)` makes a cluster, and returns its Rig."""
    with ExitStack() as stack:
        yield partial(make_rig, stack, cluster, template)
