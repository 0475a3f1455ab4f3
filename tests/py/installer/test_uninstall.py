import pytest

from earmark import WrongState, installer, migrate


def schemas(conn):
    return conn.execute("select count(*) from pg_namespace where nspname like 'earmark%'").fetchone()[0]


def test_uninstall_leaves_no_schema_and_allows_a_new_install(cli, dsn, conn, earmark):
    earmark.open_account("alice", 100)
    assert cli("uninstall", "--dsn", dsn, "--yes").returncode == 0
    assert schemas(conn) == 0
    installer.uninstall(conn)
    migrate(conn)
    assert earmark.accounts() == []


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
