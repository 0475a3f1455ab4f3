import subprocess

import psycopg
import pytest

from earmark import WrongState, migrate
from earmark.schema import installer, sources
from earmark.tools.cluster import Cluster


def schemas(conn):
    return conn.execute("select count(*) from pg_namespace where nspname like 'earmark%'").fetchone()[0]


def test_uninstall_leaves_no_schema_and_allows_a_new_install(cli, dsn, conn, earmark):
    earmark.open_account("alice", 100)
    assert cli("uninstall", "--dsn", dsn, "--yes").returncode == 0
    assert schemas(conn) == 0
    installer.uninstall(conn)
    migrate(conn)
    assert earmark.accounts() == []


def test_psql_alone_can_uninstall(cluster, dsn, conn):
    script = sources.ROOT / "install/uninstall.sql"
    subprocess.run([cluster.bin / "psql", "-X", "--single-transaction", "--file", script, dsn], check=True)
    assert schemas(conn) == 0


def test_naming_earmarks_own_database_as_pg_crons_does_no_harm(needs_pg_cron, cli):
    with Cluster(cron_database="app") as cluster:
        dsn = cluster.create_database("app", install=True)
        cluster.enable_cron()
        for command in (["sweep", "--schedule"], ["uninstall", "--yes"]):
            done = cli(*command, "--dsn", dsn, "--cron-database", "app")
            assert done.returncode == 0, done.stderr
        with psycopg.connect(dsn) as conn:
            assert (schemas(conn), conn.execute("select from cron.job").rowcount) == (0, 0)


def test_uninstall_asks_first(cli, dsn, conn):
    before = schemas(conn)
    assert cli("uninstall", "--dsn", dsn, input="n\n").returncode == 1
    assert schemas(conn) == before


@pytest.mark.parametrize(
    "definition",
    [
        "create view mine as select * from earmark.orders",
        "create table mine (copy earmark.orders)",
        "create table mine (at timestamptz default earmark.clock())",
        "create function mine() returns text language sql return earmark.version()",
    ],
)
def test_a_users_dependent_object_is_named_and_kept(conn, definition):
    conn.execute(definition)
    with pytest.raises(WrongState, match=r"public\.mine"):
        installer.uninstall(conn)
    assert schemas(conn) > 0
