"""Other releases of Earmark, as folders that hold `driver` and `sql`."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
PARTS = ("driver", "sql")

# Rewrites a table that has rows, as a real release might.
LATER_MIGRATION = """
alter table earmark_private.transfers add column source text;
update earmark_private.transfers set source = 'before the upgrade';
create index transfers_by_source on earmark_private.transfers (source);
"""


def of_commit(commit, folder, repository=REPOSITORY):
    if not (repository / ".git").exists():
        pytest.skip("this is not a git checkout, so it has no earlier commit to upgrade from")
    # CI may run as a user who does not own the checkout.
    git = ["git", "-c", f"safe.directory={repository}", "-C", repository]
    archive = subprocess.run([*git, "archive", commit, *PARTS], capture_output=True)
    if archive.returncode != 0:
        pytest.fail(
            f"the baseline commit {commit} cannot be read ({archive.stderr.decode().strip()}). "
            "In a shallow clone, run `git fetch --unshallow`."
        )
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def of_today(folder, migration=None):
    """The working tree, with one more migration if given."""
    for part in PARTS:
        shutil.copytree(REPOSITORY / part, folder / part)
    if migration:
        (folder / "sql/migrations/9000_later.sql").write_text(migration)
    return folder


def define(sql, text):
    """Give a release's `sql` folder one more file of functions, which is loaded last."""
    (sql / "functions/core/zz_extra.sql").write_text(text)
    order = sql / "functions/load_order.txt"
    if "zz_extra" not in order.read_text():
        order.write_text(order.read_text() + "core/zz_extra.sql\n")


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text())
    assert count, f"{path} has no {pattern}"
    path.write_text(text)


def grow_place_order(sql, functions=r"\S+place_order"):
    """Give place_order another argument, and its result another column."""
    orders = sql / "functions/orders"
    edit(orders / "place_order.sql", rf"(function {functions}\([^)]*)\n\)", r"\1, desk text default null)")
    edit(orders / "views/orders.sql", r"\nfrom earmark_private\.orders", r", true as grown\g<0>")


def schema_of(cluster, dsn):
    dump = subprocess.check_output([cluster.bin / "pg_dump", "--schema-only", dsn], text=True)
    return [line for line in dump.splitlines() if not line.startswith("\\")]
