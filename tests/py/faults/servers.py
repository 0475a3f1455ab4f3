"""Ways to harm a cluster that the test itself has started.

Killing processes leaves the kernel's cache intact, so none of this stands for a loss of power.
"""

import os
import signal
from contextlib import suppress
from pathlib import Path

import psycopg
from psycopg.conninfo import make_conninfo

from earmark.tools.cluster import OWNER, SUPERUSER, Cluster
from waiting import wait_until

DURABLE = {"synchronous_commit": "on", "full_page_writes": "on"}
# A pg_cron job keeps the host that it was scheduled with, so that name must mean "this server" on both sides
# of a failover, as localhost does on two machines. Here it is the parent of the server's data folder.
OWN_SOCKET = {"cron.host": "/proc/self/cwd/.."}


def kill_server(cluster):
    """SIGKILL the postmaster and all its children, so that none can flush or tidy anything."""
    postmaster = int((cluster.directory / "data" / "postmaster.pid").read_text().partition("\n")[0])
    # While it is stopped it neither starts nor reaps a child, so the list is whole and stays true.
    os.kill(postmaster, signal.SIGSTOP)
    try:
        wait_until(lambda: _status(postmaster)[0] == "T")
        everyone = (int(path.name) for path in Path("/proc").iterdir() if path.name.isdigit())
        children = [pid for pid in everyone if _status(pid)[1] == postmaster]
        for child in children:
            os.kill(child, signal.SIGKILL)
        wait_until(lambda: all(_status(child)[0] == "Z" for child in children))
    finally:
        os.kill(postmaster, signal.SIGKILL)
    cluster.crash()


def _status(pid):
    with suppress(OSError):
        state, parent, *_ = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return state, int(parent)
    return None, None


def terminate_a_busy_backend(conn):
    """End one of this database's connections that is in a transaction. False if none is."""
    ended = conn.execute("""
        select pg_terminate_backend(pid) from (
            select pid from pg_stat_activity
            where datname = current_database() and backend_type = 'client backend'
                and pid <> pg_backend_pid() and xact_start is not null
            order by random() limit 1
        ) as chosen""")
    return ended.fetchone() == (True,)


class Standby(Cluster):
    """A copy of `primary`, for whose confirmation each of its commits waits."""

    def __init__(self, primary):
        super().__init__(DURABLE, fsync=True, cron_database=primary.settings["cron.database_name"])
        self._primary = primary

    def __enter__(self):
        try:
            options = ["--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
            assert (
                self.spawn(self.bin / "pg_basebackup", "--dbname", self._primary.dsn(), *options).wait() == 0
            )
            self.start()
            self._primary.execute("alter system set synchronous_standby_names = '*'")
            with psycopg.connect(self._primary.dsn(), autocommit=True) as conn:
                conn.execute("select pg_reload_conf()")
                wait_until(
                    lambda: conn.execute("select from pg_stat_replication where sync_state = 'sync'").rowcount
                )
        except BaseException:
            self.close()
            raise
        return self

    def either_dsn(self, database):
        """Reaches whichever of the two takes writes."""
        hosts = f"{self._primary.directory},{self.directory}"
        return make_conninfo(host=hosts, dbname=database, user=OWNER, target_session_attrs="read-write")

    def promote(self):
        with psycopg.connect(self.dsn(user=SUPERUSER), autocommit=True) as conn:
            assert conn.execute("select pg_promote()").fetchone() == (True,)
