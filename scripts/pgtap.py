"""Run pgTAP files or folders (by default all of tests/pgtap) through pg_prove on a private cluster."""

import subprocess
import sys
from pathlib import Path

import psycopg

from earmark.schema import sources
from earmark.schema.installer import migrate
from earmark.tools.cluster import Cluster

TESTS = Path(__file__).resolve().parents[1] / "tests" / "pgtap"
SUPPORT = TESTS / "support"
DATABASE = "pgtap"


def files_under(paths: list[Path]) -> list[Path]:
    files = [file for path in paths for file in (sorted(path.rglob("*.sql")) if path.is_dir() else [path])]
    return [file for file in files if SUPPORT not in file.resolve().parents]


def prepare(cluster: Cluster, root: Path = sources.ROOT) -> None:
    """Make the tests' database, with Earmark from the SQL under `root`."""
    if not cluster.has_extension("pgtap"):
        sys.exit(f"the server in {cluster.bin} has no pgtap extension, so the rules cannot be tested")
    with psycopg.connect(cluster.create_database(DATABASE)) as conn:
        migrate(conn, root=root)
    with psycopg.connect(cluster.dsn(DATABASE)) as conn:
        conn.execute("create extension pgtap")
        for file in sorted(SUPPORT.glob("*.sql")):
            conn.execute(file.read_bytes())


def command(cluster: Cluster, files: list[Path]) -> list[str]:
    """pg_prove cannot pass a connection string on, so run this in the cluster's `environment`."""
    return ["pg_prove", "--psql-bin", str(cluster.bin / "psql"), "--failures", *map(str, files)]


def main(arguments: list[str]) -> int:
    files = files_under([Path(argument) for argument in arguments] or [TESTS])
    if not files:
        sys.exit("no pgTAP file was found")
    with Cluster() as cluster:
        prepare(cluster)
        return subprocess.run(
            command(cluster, files), env=cluster.environment(DATABASE), check=False
        ).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
