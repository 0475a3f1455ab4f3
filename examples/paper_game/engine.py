"""The two ways to Earmark: the site's own login, and the host's."""

from typing import Any

import psycopg
from django.conf import settings
from django.db import connection
from psycopg.rows import dict_row

from earmark import Earmark

Row = dict[str, Any]


def _site_connection() -> psycopg.Connection[Any]:
    connection.ensure_connection()
    conn: psycopg.Connection[Any] = connection.connection
    return conn


def site() -> Earmark:
    """Return the driver on Django's connection, so that `transaction.atomic` covers its calls."""
    return Earmark(_site_connection())


def rows(query: str, *values: object) -> list[Row]:
    """Read Earmark's public views, where a screen needs more than the driver's filters."""
    with psycopg.Cursor(_site_connection(), row_factory=dict_row) as cursor:
        return cursor.execute(query, values).fetchall()


def connect_as_host() -> psycopg.Connection[Any]:
    """Open an operator's connection. No player's request ever has one."""
    return psycopg.connect(settings.HOST_DSN, autocommit=True, connect_timeout=settings.CONNECT_TIMEOUT)
