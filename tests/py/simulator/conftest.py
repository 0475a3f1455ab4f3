import itertools

import psycopg
import pytest

from earmark import Earmark
from earmark.tools.simulator import Simulator

_numbers = itertools.count(1)


@pytest.fixture(scope="module")
def scratch(cluster, template):
    """Make a database that may be simulated in, after running some SQL in it."""
    names = []

    def make(*statements):
        names.append(f"scratch_{next(_numbers)}")
        dsn = cluster.create_database(names[-1], template=template)
        with psycopg.connect(dsn) as conn:
            Earmark(conn).configure("allow_set_clock", True)
            for statement in statements:
                conn.execute(statement)
        return dsn

    yield make
    for name in names:
        cluster.drop_database(name)


@pytest.fixture
def simulator(scratch):
    with Simulator(scratch()) as simulator:
        yield simulator


@pytest.fixture
def books(simulator):
    """The driver, on the simulator's database."""
    with psycopg.connect(simulator.dsn, autocommit=True) as conn:
        yield Earmark(conn)
