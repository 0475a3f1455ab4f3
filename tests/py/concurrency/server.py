"""What the server can tell about locks, multixacts and errors."""

import re


def multixacts(conn):
    """How many multixacts the cluster has ever made."""
    return conn.execute("select mxid_age('1'::xid)").fetchone()[0]


def is_blocked(observer, conn):
    pid = conn.info.backend_pid
    return observer.execute("select cardinality(pg_blocking_pids(%s)) > 0", (pid,)).fetchone()[0]


def logged_errors(cluster):
    """The log also has what no client sees: the failures of pg_cron's jobs, and the sweep's warnings."""
    return re.findall(r"(?:ERROR|PANIC|WARNING):.*", cluster.log.read_text(errors="replace"))
