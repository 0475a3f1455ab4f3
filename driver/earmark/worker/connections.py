"""A worker's connections to Earmark's database."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg.rows import TupleRow

Connection = psycopg.Connection[TupleRow]


def connect(dsn: str) -> Connection:
    """Connect in autocommit."""
    # Without these, a server that vanishes with its host would hold the worker for many minutes.
    defaults: dict[str, str | int] = {
        "connect_timeout": 10,
        "keepalives_idle": 30,
        "keepalives_interval": 10,
        "keepalives_count": 3,
        "tcp_user_timeout": 60_000,
        "client_encoding": "UTF8",
        "fallback_application_name": "earmark worker",
    }
    settings: dict[str, str | int | None] = {**defaults, **psycopg.conninfo.conninfo_to_dict(dsn)}
    # No prepared statements, which PgBouncer's transaction mode breaks before 1.21.
    return psycopg.connect(
        psycopg.conninfo.make_conninfo("", **settings), autocommit=True, prepare_threshold=None
    )


@contextmanager
def impatient(connection: Connection) -> Iterator[None]:
    """A transaction that raises `LockNotAvailable` rather than wait long, while other leases run out."""
    with connection.transaction():
        connection.execute("set local lock_timeout = '100ms'")
        yield
