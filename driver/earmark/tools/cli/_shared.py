"""What the commands share: the --dsn option, the connection, and safe output."""

from collections.abc import Collection, Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated

import psycopg
import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from earmark.tools.escapes import escaped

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
# To fit a table to a narrow terminal, Rich would cut its figures short.
uncut = Console(markup=False, emoji=False, highlight=False, width=100_000)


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


def day_option(name: str, description: str) -> typer.models.OptionInfo:
    """An option that takes a day such as 2025-04-01."""
    option: typer.models.OptionInfo = typer.Option(
        name, parser=_day, metavar="YYYY-MM-DD", help=description, show_default=False
    )
    return option


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"write a day as 2025-04-01, got {text!r}") from None


def safe(value: object, style: str = "") -> Text:
    """Make stored text fit for a terminal: what could drive it is shown as an escape, and markup is text."""
    return Text(escaped(value), style)


def new_table(*headings: str, figures: Collection[str] = ()) -> Table:
    """A table with no borders. The columns that hold figures are aligned to the right."""
    columns = (Column(each, justify="right" if each in figures else "left") for each in headings)
    return Table(*columns, box=None, pad_edge=False)


def counts_table(what: str, unit: str, counts: Mapping[str, int]) -> Table:
    """A row for each name, in their order, with its count."""
    table = new_table(what, unit, figures=[unit])
    for name, count in sorted(counts.items()):
        table.add_row(safe(name), f"{count:,}")
    return table


def in_utc(moment: datetime) -> str:
    """Write a time to the second."""
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def amount(value: Decimal | None) -> str:
    """Write cash with separators and cents, and with every further digit that it has."""
    if value is None:
        return ""
    whole, _, fraction = f"{value:,f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def shares(quantity: Decimal) -> str:
    """Write a quantity as `amount` does, but a whole one without decimals."""
    return amount(quantity).removesuffix(".00")


def describe(error: Exception) -> str:
    """Put an error on one line."""
    if isinstance(error, psycopg.Error) and error.diag.message_primary:
        hint = error.diag.message_hint
        return error.diag.message_primary + (f" (hint: {hint})" if hint else "")
    return " ".join(str(error).split())


def complain(message: str) -> None:
    """Write one line to standard error."""
    errors.print(safe(message, "red"), soft_wrap=True)
