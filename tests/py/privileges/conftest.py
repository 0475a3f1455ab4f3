import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from earmark import Earmark
from earmark.tools.cluster import SUPERUSER
from privileges.calls import set_the_scene


@pytest.fixture(scope="module")
def scene_dsn(cluster, template):
    """One database for a whole file, as a superuser. Each test rolls back what it does."""
    dsn = cluster.create_database("privileges", template=template)
    with psycopg.connect(dsn, autocommit=True) as conn:
        set_the_scene(Earmark(conn))
    yield make_conninfo(dsn, user=SUPERUSER)
    cluster.drop_database("privileges")


@pytest.fixture(scope="module")
def scene(scene_dsn):
    with psycopg.connect(scene_dsn, autocommit=True, prepare_threshold=None) as conn:
        yield conn
