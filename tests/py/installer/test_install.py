import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from earmark import Earmark, WrongState, __version__, migrate
from earmark.schema import installer, sources
from releases import of_today, schema_of


def psql(cluster, dsn, script):
    return subprocess.run([cluster.bin / "psql", "-X", dsn], input=script, capture_output=True, text=True)


def test_migrate_installs_and_can_be_repeated(cli, empty_dsn):
    first, second = cli("migrate", "--dsn", empty_dsn), cli("migrate", "--dsn", empty_dsn)
    assert (first.returncode, second.returncode) == (0, 0), first.stderr + second.stderr
    assert first.stdout.count("Applied") == len(sources.migrations())
    assert "Applied" not in second.stdout
    with psycopg.connect(empty_dsn) as conn:
        assert Earmark(conn).version() == __version__


def test_the_script_run_twice_by_psql_gives_the_schema_of_one_migrate(cli, cluster, empty_dsn, dsn):
    script = cli("sql").stdout
    for _ in range(2):
        finished = psql(cluster, empty_dsn, script)
        assert (finished.returncode, finished.stderr) == (0, "")
    assert schema_of(cluster, empty_dsn) == schema_of(cluster, dsn)


def test_the_plain_script_joins_a_tools_transaction_and_leaves_its_session_as_it_was(cli, empty_dsn):
    session = """select current_setting('search_path'), current_setting('lock_timeout'),
        current_setting('check_function_bodies'),
        (select count(*) from pg_proc where pronamespace = pg_my_temp_schema()),
        (select count(*) from pg_class where relnamespace = pg_my_temp_schema())"""
    with psycopg.connect(empty_dsn) as conn:
        before = conn.execute(session).fetchone()
        conn.execute(cli("sql", "--plain").stdout)
        assert conn.execute("select earmark.version()").fetchone() == (__version__,)
        assert conn.execute(session).fetchone() == before
        conn.rollback()
        assert conn.execute("select to_regnamespace('earmark')").fetchone() == (None,)


def test_installers_that_run_at_once_apply_each_migration_once(empty_dsn):
    def install(_):
        with psycopg.connect(empty_dsn, options="-c default_transaction_isolation=serializable") as conn:
            return len(migrate(conn))

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(install, range(3))) == [0, 0, len(sources.migrations())]


DEFAULT_PRIVILEGES = """
alter default privileges grant all on tables to earmark_client;
alter default privileges grant select on tables to public;
alter default privileges grant usage on sequences to earmark_client with grant option;
alter default privileges grant execute on functions to earmark_feed;
alter default privileges grant all on schemas to public;
"""


def test_the_owners_default_privileges_stay_and_reach_nothing_of_earmarks(cluster, empty_dsn, dsn):
    with (
        psycopg.connect(empty_dsn, autocommit=True) as conn,
        psycopg.connect(dsn, autocommit=True) as earlier,
    ):
        conn.execute(DEFAULT_PRIVILEGES)
        migrate(conn)
        earlier.execute(DEFAULT_PRIVILEGES)
    assert schema_of(cluster, empty_dsn) == schema_of(cluster, dsn)


NEWER_FUNCTIONS = "create or replace function earmark.version() returns text language sql return '10.0.0'"


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("update earmark_private.migrations set checksum = 'x' where number = 1", "0001_.* has changed"),
        ("insert into earmark_private.migrations values (9999, '9999_later.sql', 'x')", "newer.*9999_later"),
        (NEWER_FUNCTIONS, "10.0.0, which is newer"),
    ],
)
def test_a_database_that_does_not_match_is_refused(cluster, conn, dsn, change, complaint):
    conn.execute(change)
    with pytest.raises(WrongState, match=complaint) as refusal:
        migrate(conn)
    finished = psql(cluster, dsn, installer.for_psql(installer.script()))
    assert finished.returncode != 0
    assert refusal.value.message in finished.stderr


def test_an_old_server_is_refused(conn):
    guard = sources.read("install/prepare.sql")
    assert installer.script().index(guard) < installer.script().index("create ")
    with pytest.raises(psycopg.Error, match="needs PostgreSQL 15 or later"):
        conn.execute(guard.replace("pg_catalog.current_setting('server_version_num')", "'140012'"))


def test_line_endings_and_a_bom_are_no_change(conn, release):
    for path in release.rglob("*.sql"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert migrate(conn, root=release) == []


def test_two_migrations_cannot_share_a_number(release):
    (release / "migrations/0001_twin.sql").write_text("select 1;")
    with pytest.raises(ValueError, match="a number of its own"):
        installer.script(root=release)


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("touch core/new.sql", "does not list: core/new.sql"),
        ("rm core/configure.sql", "lists what is no file: core/configure.sql"),
        ("echo core/configure.sql >> load_order.txt", "lists twice: core/configure.sql"),
    ],
)
def test_each_file_is_listed_once_in_the_load_order(release, command, complaint):
    subprocess.run(command, shell=True, cwd=release / "functions", check=True)
    with pytest.raises(sources.SourceError, match=complaint):
        installer.script(root=release)


def test_an_unlisted_file_is_one_line_from_the_command_and_nothing_is_installed(cli, empty_dsn, tmp_path):
    (of_today(tmp_path) / "sql/functions/core/new.sql").touch()
    done = cli("migrate", "--dsn", empty_dsn, env={"PYTHONPATH": str(tmp_path / "driver")})
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "load_order.txt does not list: core/new.sql" in done.stderr
    with psycopg.connect(empty_dsn) as conn:
        assert conn.execute("select to_regnamespace('earmark')").fetchone() == (None,)


def test_files_are_loaded_as_listed_whatever_their_names(conn, release):
    (release / "functions/z.sql").write_text("create view earmark_private.below as select 7 as seven;")
    (release / "functions/a.sql").write_text(
        "create view earmark_private.above as table earmark_private.below;"
    )
    with (release / "functions/load_order.txt").open("a") as order:
        order.write("z.sql\na.sql\n")
    migrate(conn, root=release)
    assert conn.execute("table earmark_private.above").fetchall() == [(7,)]


def test_the_inbox_is_printed_alone(cli, empty_dsn):
    with psycopg.connect(empty_dsn) as conn:
        conn.execute(cli("sql", "--inbox").stdout)
        schemas = conn.execute("select nspname from pg_namespace where nspname like 'earmark%'").fetchall()
    assert schemas == [("earmark_inbox",)]
