"""`earmark statement`."""

import io
import sys
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from decimal import MAX_PREC, Decimal, localcontext
from typing import Annotated

import psycopg
import typer
from rich.console import RenderableType
from rich.table import Table

from earmark import Activity, Earmark, InvalidInput
from earmark.client.methods import many
from earmark.client.sessions import Query
from earmark.tools.cli._chart import equity_chart
from earmark.tools.cli._shared import Dsn, amount, connect, day_option, new_table, safe, shares, uncut
from earmark.tools.spreadsheet import write_activity

_ACTIVITY = """
    select * from earmark.activity
    where account_id = %(account_id)s and effective_at > %(opening)s and effective_at <= %(closing)s
    order by effective_at, posted_at, order_id, reference, kind, symbol"""


def command(
    account_id: Annotated[str, typer.Argument(help="The account's id.")],
    first_day: Annotated[
        date | None, day_option("--from", "By default, the 1st of the last day's month.")
    ] = None,
    last_day: Annotated[date | None, day_option("--to", "By default, today.")] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Write the activity as CSV instead.")] = False,
    dsn: Dsn = "",
) -> None:
    """Print an account's opening and closing books, the activity between, and its equity. Days are in UTC."""
    with connect(dsn) as entry:
        owners_node = Earmark(entry).node_dsn(account_id)
    with connect(owners_node) as conn:
        # One snapshot, so that the parts add up while the account trades.
        conn.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        with conn.transaction():
            earmark = Earmark(conn)
            earmark.account(account_id)  # A mistyped account must not pass for an idle one.
            now = earmark.clock().astimezone(UTC)
            last_day = min(last_day or now.date(), now.date())
            first_day = first_day or last_day.replace(day=1)
            if not date.min < first_day <= last_day:
                raise InvalidInput(f"--from must be a day up to {last_day}, got {first_day}")
            opening = datetime.combine(first_day - date.resolution, time.max, UTC)
            closing = min(datetime.combine(last_day, time.max, UTC), now)
            period = {"account_id": account_id, "opening": opening, "closing": closing}
            activity = many(Activity).read(earmark.fetch(Query(_ACTIVITY, period)))
            if as_csv:
                _write_csv(activity)
                return
            parts: dict[str, Sequence[RenderableType]] = {
                "Opening": [_books(earmark, account_id, opening)],
                "Activity": [_activity(activity) if activity else "None."],
                "Closing": [_books(earmark, account_id, closing)],
                "Equity": list(equity_chart(earmark.equity_curve(account_id, first_day, last_day))),
            }
    uncut.print(safe(f"Statement of {account_id}, {first_day} to {last_day}, in UTC", "bold"))
    for title, lines in parts.items():
        uncut.print(f"\n{title}", style="bold")
        for line in lines:
            uncut.print(line)


def _write_csv(activity: Sequence[Activity]) -> None:
    text = io.StringIO()
    write_activity(activity, text)
    # Without a byte order mark, Excel reads UTF-8 as the system's own encoding.
    sys.stdout.buffer.write(text.getvalue().encode("utf-8-sig"))


def _books(earmark: Earmark, account_id: str, at: datetime) -> Table:
    table = new_table("", "quantity", "close", "value", figures=("quantity", "close", "value"))
    portfolio = earmark.portfolio_at(account_id, at)
    table.add_row("cash", "", "", amount(portfolio.cash))
    for held in sorted(earmark.positions_at(account_id, at), key=lambda held: held.symbol):
        if held.quantity:
            close = "at cost" if held.price is None else amount(held.price)
            table.add_row(safe(held.symbol), shares(held.quantity), close, amount(held.market_value))
    if portfolio.receivable:
        table.add_row("dividends due", "", "", amount(portfolio.receivable))
    table.add_row("equity", "", "", amount(portfolio.equity), style="bold")
    return table


def _activity(activity: Sequence[Activity]) -> Table:
    figures = ("quantity", "cash", "of it, fee")
    table = new_table("time", "kind", "symbol", *figures, "reference", figures=figures)
    for row in activity:
        table.add_row(
            f"{row.effective_at.astimezone(UTC):%Y-%m-%d %H:%M}",
            row.kind,
            safe(row.symbol),
            shares(row.quantity) if row.quantity else "",
            amount(row.cash or None),
            amount(row.fee or None),
            safe(", ".join(filter(None, (row.order_id or row.reference, row.reason)))),
        )
    with localcontext(prec=MAX_PREC):
        total_cash = sum((row.cash for row in activity), Decimal(0))
        total_fee = sum((row.fee for row in activity), Decimal(0))
    table.add_row("total", "", "", "", amount(total_cash), amount(total_fee or None), style="bold")
    return table
