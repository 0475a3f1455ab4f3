"""The Alembic migration of docs/install.md, as written."""

import subprocess
import sys
from urllib.parse import urlencode

import pytest
from markdown_it import MarkdownIt
from psycopg.conninfo import conninfo_to_dict

from releases import REPOSITORY, edit, schema_of


@pytest.mark.slow
@pytest.mark.parametrize("database", ["empty_dsn", "old_dsn"])
def test_it_installs_and_upgrades(cluster, dsn, tmp_path, request, database):
    def alembic(*arguments):
        return subprocess.check_output([sys.executable, "-m", "alembic", *arguments], cwd=tmp_path, text=True)

    target = request.getfixturevalue(database)
    page = MarkdownIt().parse((REPOSITORY / "docs/install.md").read_text(encoding="utf-8"))
    [migration] = [token.content for token in page if token.type == "fence" and "alembic" in token.content]
    alembic("init", "migrations")
    (tmp_path / "migrations/versions/earmark_0_2_0.py").write_text(migration)
    url = "postgresql+psycopg://?" + urlencode(conninfo_to_dict(target), safe="/")
    edit(tmp_path / "alembic.ini", r"driver://\S+", url)

    alembic("upgrade", "head")

    assert alembic("current") == "earmark_0_2_0 (head)\n"
    cluster.execute("drop table alembic_version", conninfo_to_dict(target)["dbname"])
    assert schema_of(cluster, target) == schema_of(cluster, dsn)
