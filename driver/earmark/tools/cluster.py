"""A private, throw-away PostgreSQL for the demo, the tests and benchmarks. It touches no other server."""

import fcntl
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from earmark.errors import EarmarkError
from earmark.schema.installer import migrate

SUPERUSER = "postgres"
OWNER = "app_owner"

# Waits for a line or for the end of its input, which comes however the Python process dies, even by SIGKILL.
_JANITOR = 'read -r _; "$1/pg_ctl" stop --pgdata "$2/data" --mode immediate; rm -rf "$2"'
_PATIENCE_SECONDS = 120


class ClusterError(EarmarkError):
    """The private cluster could not be found, created or started."""


def find_bin() -> Path:
    """Return the folder of PostgreSQL's programs: PG_BIN, else Debian's newest, else the one on PATH."""
    if chosen := os.environ.get("PG_BIN"):
        if not Path(chosen, "initdb").exists():
            raise ClusterError(f"PG_BIN is {chosen}, which has no initdb")
        return Path(chosen).resolve()
    debian = {float(path.parts[-3]): path for path in Path("/usr/lib/postgresql").glob("[0-9]*/bin/initdb")}
    initdb = debian[max(debian)] if max(debian, default=0) >= 15 else shutil.which("initdb")
    if initdb is None:
        raise ClusterError(
            "no PostgreSQL 15 or later was found", "Install it, or set PG_BIN to its bin folder."
        )
    return Path(initdb).resolve().parent


def free_port() -> int:
    """Return a loopback port that nothing listens on at this moment."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Cluster:
    """A cluster in a temporary folder that only its user can enter. Use it in a `with` block.

    It trusts every connection, and listens on a socket in that folder, and with `tcp` on loopback too.
    pg_cron is preloaded where it is installed, unless `cron` is false.
    With `data`, the databases are in that folder, which outlives the cluster and serves one at a time.
    """

    def __init__(
        self,
        settings: Mapping[str, object] | None = None,
        *,
        fsync: bool = False,
        tcp: bool = False,
        cron: bool = True,
        cron_database: str = "postgres",
        parent: Path = Path("/tmp"),
        data: Path | None = None,
    ) -> None:
        self._data = data
        self._lock: int | None = None
        self.bin = find_bin()
        self.port = free_port() if tcp else 5432
        self._as_user = _unprivileged()
        self._server: subprocess.Popen[bytes] | None = None
        self.directory = Path(tempfile.mkdtemp(prefix="earmark-", dir=parent))
        self.log = self.directory / "server.log"
        if self._as_user:
            os.chown(self.directory, self._as_user["user"], self._as_user["group"])
        self._janitor = self.spawn(
            "/bin/sh", "-c", _JANITOR, "janitor", self.bin, self.directory, stdin=subprocess.PIPE
        )
        self.settings: dict[str, object] = {
            "listen_addresses": "127.0.0.1" if tcp else "",
            "port": self.port,
            "unix_socket_directories": self.directory,
            "fsync": fsync,
            "timezone": "UTC",
        }
        if cron and self.has_extension("pg_cron"):
            self.settings["shared_preload_libraries"] = "pg_cron"
            self.settings["cron.database_name"] = cron_database
            self.settings["cron.host"] = self.directory
        self.settings.update(settings or {})

    def __enter__(self) -> Self:
        try:
            self._create()
            self.start()
            with suppress(psycopg.errors.DuplicateObject):
                self.execute(f"create role {OWNER} login createrole")
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def dsn(self, database: str = "postgres", user: str = SUPERUSER) -> str:
        """Return a connection string for the cluster's socket."""
        # An address from the environment would win over the socket, and lead to somebody's real server.
        address = "" if os.environ.keys() & {"PGHOSTADDR", "PGSERVICE"} else None
        return make_conninfo(
            host=str(self.directory), hostaddr=address, port=self.port, dbname=database, user=user
        )

    def environment(self, database: str = "postgres", user: str = SUPERUSER) -> dict[str, str]:
        """Return this process's environment with libpq's variables pointing here, and nowhere else."""
        kept = {
            name: value for name, value in os.environ.items() if not name.startswith("PG") or name == "PG_BIN"
        }
        return kept | {
            "PGHOST": str(self.directory),
            "PGPORT": str(self.port),
            "PGDATABASE": database,
            "PGUSER": user,
        }

    def execute(self, statement: str | sql.Composed, database: str = "postgres") -> None:
        """Run a statement as the superuser."""
        with psycopg.connect(self.dsn(database), autocommit=True) as conn:
            conn.execute(statement)

    def create_database(self, name: str, *, template: str = "template1", install: bool = False) -> str:
        """Create a database, and return the DSN of its owner, who has CREATEROLE and is no superuser."""
        names = map(sql.Identifier, (name, OWNER, template))
        # Copying the files, and dropping the copy, takes half as long as going through the WAL.
        self.execute(sql.SQL("create database {} owner {} template {} strategy file_copy").format(*names))
        dsn = self.dsn(name, OWNER)
        if install:
            with psycopg.connect(dsn) as conn:
                migrate(conn)
        return dsn

    def drop_database(self, name: str) -> None:
        """Drop a database, whoever is connected to it."""
        self.execute(sql.SQL("drop database {} with (force)").format(sql.Identifier(name)))

    def enable_cron(self) -> None:
        """Create pg_cron in its database, which must exist, and let the owner schedule jobs."""
        self.execute(
            f"create extension if not exists pg_cron; grant usage on schema cron to {OWNER};"
            f" grant execute on function cron.schedule_in_database to {OWNER}",
            str(self.settings["cron.database_name"]),
        )

    def has_extension(self, name: str) -> bool:
        """Tell whether the server's installation has an extension's files."""
        pg_config = self.bin / "pg_config"
        if not pg_config.exists():
            return any(self.bin.parent.glob(f"share/**/extension/{name}.control"))
        shared = subprocess.run([pg_config, "--sharedir"], capture_output=True, text=True, check=True)
        return Path(shared.stdout.strip(), "extension", f"{name}.control").exists()

    def spawn(self, *command: str | Path, stdin: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        """Start a program as the cluster's user, out of Ctrl-C's reach, with its output in the log."""
        with self.log.open("ab") as log:
            return subprocess.Popen(
                command,
                stdin=stdin,
                stdout=log,
                stderr=log,
                cwd=self.directory,
                env=self.environment() | {"LC_ALL": "C"},
                start_new_session=True,
                **self._as_user,
            )

    def start(self) -> None:
        """Start with the present `settings`, and return once any recovery is over."""
        options = [f"--{name}={value}" for name, value in self.settings.items()]
        self._server = self.spawn(self.bin / "postgres", "-D", "data", *options)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while psycopg.pq.PGconn.ping(self.dsn().encode()) != psycopg.pq.Ping.OK:
            if self._server.poll() is not None or time.monotonic() > deadline:
                raise self._failure("PostgreSQL did not start")
            time.sleep(0.02)

    def stop(self) -> None:
        """Shut down cleanly, and keep the data."""
        self._end(signal.SIGINT)

    def restart(self) -> None:
        """Shut down cleanly, and start again."""
        self.stop()
        self.start()

    def crash(self) -> None:
        """End every server process at once, with no checkpoint. `start` then recovers from the WAL."""
        self._end(signal.SIGQUIT)

    def close(self) -> None:
        """Stop the server and remove its folder."""
        self._end(signal.SIGINT if self._data else signal.SIGQUIT)
        if self._janitor.returncode is None:
            self._janitor.communicate(b"\n")
            if self._lock is not None:
                os.close(self._lock)

    def _create(self) -> None:
        options = [f"--username={SUPERUSER}", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        if self._data is None:
            options.append("--no-sync")
        else:
            self._link(self._data)
            if (self._data / "PG_VERSION").exists():
                return
        if self.spawn(self.bin / "initdb", *options, "data").wait() != 0:
            raise self._failure("initdb failed")

    def _link(self, data: Path) -> None:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Before the link is made, because the janitor stops whichever server is behind it.
        self._lock = os.open(data, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ClusterError(f"{data} is in use", "Stop the program that uses it.") from None
        if self._as_user:
            os.chown(data, self._as_user["user"], self._as_user["group"])
        (self.directory / "data").symlink_to(data.resolve())

    def _end(self, how: signal.Signals) -> None:
        if self._server is not None:
            self._server.send_signal(how)
            self._server.wait(_PATIENCE_SECONDS)

    def _failure(self, what: str) -> ClusterError:
        return ClusterError(f"{what}: {' '.join(self.log.read_text(errors='replace').splitlines()[-5:])}")


def _unprivileged() -> dict[str, Any]:
    """Return the arguments that make a child process leave root, which PostgreSQL refuses to run as."""
    if os.geteuid() != 0:
        return {}
    try:
        user = pwd.getpwnam("postgres")
    except KeyError:
        user = pwd.getpwnam("nobody")
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
