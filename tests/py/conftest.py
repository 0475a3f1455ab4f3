"""Fixtures for every test: a private cluster for each worker, and a fresh database for each test."""

import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from hypothesis.internal.conjecture import providers
from psycopg.conninfo import make_conninfo

from earmark import Earmark
from earmark.cluster import SUPERUSER, Cluster

REPOSITORY = Path(__file__).resolve().parents[2]
_numbers = itertools.count(1)

# Child processes run this checkout's package, and can reach no server but the one that they are given.
os.environ["PYTHONPATH"] = str(REPOSITORY / "driver")
for _name in [name for name in os.environ if name.startswith("PG") and name != "PG_BIN"]:
    del os.environ[_name]
os.environ["PGHOST"] = "/nonexistent"
# A shell starts a background job with SIGINT ignored, and the children that we interrupt would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def seeded_draws(monkeypatch):
    """Hypothesis draws from the constants of imported modules, so a seed's cases would depend on what ran."""
    monkeypatch.setattr(providers, "_get_local_constants", providers.Constants)


@pytest.fixture(scope="session")
def cluster():
    """The worker's cluster. A test that stops, crashes or restarts a server starts its own Cluster."""
    with Cluster({"max_connections": 200}) as running:
        yield running


@pytest.fixture(scope="session")
def template(cluster):
    """The name of a database with Earmark installed by its owner, who is no superuser."""
    cluster.create_database("installed", install=True)
    return "installed"


@pytest.fixture
def without_autovacuum(cluster):
    """For a test that counts reads. A worker's snapshot keeps dead index entries, and it drops plans."""
    cluster.execute("alter system set autovacuum = off")
    cluster.execute("select pg_reload_conf()")
    yield
    cluster.execute("alter system reset autovacuum")
    cluster.execute("select pg_reload_conf()")


def _database(cluster, template):
    name = f"test_{next(_numbers)}"
    yield cluster.create_database(name, template=template)
    cluster.drop_database(name)


@pytest.fixture
def dsn(cluster, template):
    """A fresh database with Earmark, as its owner."""
    yield from _database(cluster, template)


@pytest.fixture
def empty_dsn(cluster):
    """A fresh database without Earmark, as its owner."""
    yield from _database(cluster, "template1")


@pytest.fixture
def superuser_dsn(dsn):
    """The database of `dsn`, as a superuser."""
    return make_conninfo(dsn, user=SUPERUSER)


@pytest.fixture
def conn(dsn):
    """A connection to `dsn`, in autocommit."""
    with psycopg.connect(dsn, autocommit=True) as connection:
        yield connection


@pytest.fixture
def earmark(conn):
    """The driver, on `conn`."""
    return Earmark(conn)


@pytest.fixture(scope="session")
def cli():
    """Run the command line: `cli("check", "--dsn", dsn)` returns the finished process, with text output."""

    def run(*arguments, env=None, timeout=600, **options):
        return subprocess.run(
            [sys.executable, "-m", "earmark", *map(str, arguments)],
            env={**os.environ, "COLUMNS": "160", **(env or {})},
            capture_output=True,
            text=True,
            timeout=timeout,
            **options,
        )

    return run


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data that lies beside the checkout."""
    folder = REPOSITORY.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent: outside data is not kept in the project")
    return folder


def _require(cluster, extension):
    if not cluster.has_extension(extension):
        pytest.skip(f"the server in {cluster.bin} has no {extension}")


@pytest.fixture(scope="session")
def needs_pg_cron(cluster):
    """Skip on a server without pg_cron."""
    _require(cluster, "pg_cron")


@pytest.fixture(scope="session")
def needs_pgtap(cluster):
    """Skip on a server without pgTAP."""
    _require(cluster, "pgtap")
