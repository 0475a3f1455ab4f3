import psycopg

import earmark as package
from earmark import Earmark, sources


def test_migrate_installs_and_can_be_repeated(cli, empty_dsn):
    first, second = cli("migrate", "--dsn", empty_dsn), cli("migrate", "--dsn", empty_dsn)
    assert (first.returncode, second.returncode) == (0, 0), first.stderr + second.stderr
    assert first.stdout.count("Applied") == len(sources.migrations())
    assert "Applied" not in second.stdout
    with psycopg.connect(empty_dsn) as conn:
        assert Earmark(conn).version() == package.__version__
