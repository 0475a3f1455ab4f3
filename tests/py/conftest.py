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

import releases
import warm
from earmark import Earmark
from earmark.tools.cluster import SUPERUSER, Cluster

REPOSITORY = Path(__file__).resolve().parents[2]
_numbers = itertools.count(1)

# Child processes run this checkout's package, and can reach no server but the one that they are given.
os.environ["PYTHONPATH"] = str(REPOSITORY / "driver")
for _name in [name for name in os.environ if name.startswith("PG") and name != "PG_BIN"]:
    del os.environ[_name]
os.environ["PGHOST"] = "/nonexistent"
# A shell starts a background job with SIGINT ignored, and the children that we interrupt would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def _fail_unexcused_skip(report):
    """In CI a skip is a failure, unless its reason has one of the words in EXCUSED."""
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        *_, reason = report.longrepr
        if not any(word in reason for word in os.environ.get("EXCUSED", "").split()):
            report.outcome, report.longrepr = (
                "failed",
                f"CI skips nothing that EXCUSED does not name. {reason}",
            )
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_unexcused_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_unexcused_skip((yield))


def pytest_collection_modifyitems(items):
    """The longest test goes first, or a run could end with one core at it and the other idle."""
    items.sort(key=lambda item: item.path.name != "test_state_machine.py")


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


@pytest.fixture(scope="module")
def _warm(cluster, template):
    for dsn in _database(cluster, template):
        with (
            psycopg.connect(dsn, autocommit=True) as connection,
            psycopg.connect(dsn, autocommit=True, user=SUPERUSER) as superuser,
        ):
            warm.keep_audit_plans(connection)
            warm.keep_plans(connection)
            yield connection, warm.Snapshot(superuser)


@pytest.fixture
def warm_conn(_warm):
    """As `conn`, but kept for the whole file. For a test with many cases that changes nothing but rows."""
    connection, snapshot = _warm
    snapshot.restore()
    return connection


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


@pytest.fixture(scope="session")
def baseline(tmp_path_factory):
    """The folder of the last release, whose commit `upgrade/baseline` names."""
    commit = (REPOSITORY / "tests/py/upgrade/baseline").read_text(encoding="utf-8-sig").strip()
    return releases.of_commit(commit, tmp_path_factory.mktemp("releases") / "baseline")


@pytest.fixture(scope="session")
def baseline_template(cluster, cli, baseline):
    dsn = cluster.create_database("baseline")
    done = cli("migrate", "--dsn", dsn, env={"PYTHONPATH": str(baseline / "driver")})
    assert done.returncode == 0, done.stderr
    return "baseline"


@pytest.fixture
def old_dsn(cluster, baseline_template):
    """A fresh database of the last release, as its owner."""
    yield from _database(cluster, baseline_template)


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
