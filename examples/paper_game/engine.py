"""The ways to Earmark: calls and reads through the site's own login, and the host's login."""

from typing import Any

import psycopg
from django.conf import settings
from django.db import connections
from psycopg.rows import dict_row

from earmark import Earmark

Row = dict[str, Any]


def _connection(alias: str) -> psycopg.Connection[Any]:
    # Asking for a cursor has Django connect, or replace a connection that has broken.
    with connections[alias].cursor():
        conn: psycopg.Connection[Any] = connections[alias].connection
    return conn


def site() -> Earmark:
    """Return the driver on Django's connection, so that `transaction.atomic` covers its calls."""
    return Earmark(_connection("default"))


def rows(query: str, *values: object) -> list[Row]:
    """Read Earmark's public views, outside any transaction of the request's."""
    with psycopg.Cursor(_connection("screens"), row_factory=dict_row) as cursor:
        return cursor.execute(query, values).fetchall()


def connect_as_host() -> psycopg.Connection[Any]:
    """Open an operator's connection. No player's request ever has one."""
    return psycopg.connect(settings.HOST_DSN, autocommit=True, connect_timeout=settings.CONNECT_TIMEOUT)
