"""What the commands share: the --dsn option, the connection, and safe output."""

import unicodedata
from decimal import Decimal
from typing import Annotated

import psycopg
import typer
from rich.console import Console
from rich.text import Text

Dsn = Annotated[
    str,
    typer.Option(
        "--dsn", help="A connection string or URL. By default, libpq's PG* variables.", show_default=False
    ),
]

CronDatabase = Annotated[
    str | None, typer.Option("--cron-database", help="The database that has pg_cron, if it is another one.")
]

# Markup and emoji codes are off, so that a plain string is never read as instructions. Style with Text.
console = Console(markup=False, emoji=False, highlight=False)
errors = Console(markup=False, emoji=False, highlight=False, stderr=True)

# Controls, format characters (the bidirectional overrides among them), surrogates and line separators.
_UNSAFE = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def connect(dsn: str, database: str | None = None) -> psycopg.Connection:
    """Connect in autocommit, and without prepared statements, which a transaction pooler may not carry."""
    return psycopg.connect(
        dsn,
        dbname=database,
        autocommit=True,
        prepare_threshold=None,
        fallback_application_name="earmark",
        client_encoding="UTF8",
    )


def safe(value: object, style: str = "") -> Text:
    """Make stored text fit for a terminal: what could drive it is shown as an escape, and markup is text."""
    text = "" if value is None else str(value)
    shown = (ascii(char)[1:-1] if unicodedata.category(char) in _UNSAFE else char for char in text)
    return Text("".join(shown), style)


def amount(value: Decimal | None) -> str:
    """Write cash with separators and cents, and with every further digit that it has."""
    if value is None:
        return ""
    whole, _, fraction = f"{value:,f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def describe(error: Exception) -> str:
    """Put an error on one line."""
    if isinstance(error, psycopg.Error) and error.diag.message_primary:
        hint = error.diag.message_hint
        return error.diag.message_primary + (f" (hint: {hint})" if hint else "")
    return " ".join(str(error).split())


def complain(message: str) -> None:
    """Write one line to standard error."""
    errors.print(safe(message, "red"), soft_wrap=True)
