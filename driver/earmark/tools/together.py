"""Several calls that should count together."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import psycopg

from earmark import Earmark


def together(conn: psycopg.Connection[Any]) -> AbstractContextManager[object]:
    """A transaction. A router has none to give: there each call counts by itself, and may be repeated."""
    return nullcontext() if Earmark(conn).is_router() else conn.transaction()
