"""Turns a report into a call of its ``report_*`` function."""

from dataclasses import fields
from typing import Any

from psycopg import sql

from earmark.venue.books import Books
from earmark.venue.reports import Report, Unreadable
from earmark.venue.unreadable import store_unreadable
from earmark.worker import Shift


def record(report: Report, shift: Shift, unknown_orders_to: str | None) -> str:
    """Make the call in the open transaction, and return applied, duplicate or held."""
    if isinstance(report, Unreadable):
        return store_unreadable(report, shift)
    arguments = {each.name: getattr(report, each.name) for each in fields(report) if each.name != "ref"}
    arguments["account_id"], arguments["order_id"] = _address(report.ref, shift, unknown_orders_to)
    for name in ("amend_id", "request"):
        if name in arguments and arguments[name] is None:
            arguments[name] = _meaning_of_ref(name, report.ref, arguments, shift)
    return str(getattr(shift.earmark, report.function)(**arguments))


def _address(ref: str, shift: Shift, unknown_orders_to: str | None) -> tuple[str, str]:
    if order := Books(shift).find(ref):
        return order.account_id, order.order_id
    # The prefix keeps a venue's id from landing on a client's order that happens to have the same one.
    return unknown_orders_to or _only_account(shift), f"{shift.channel}:{ref}"


def _only_account(shift: Shift) -> str:
    rows = shift.connection.execute(
        "select account_id from earmark.accounts where venue = %s limit 2", (shift.channel,)
    ).fetchall()
    if len(rows) != 1:
        raise LookupError(
            "no order has this ref, and the channel has no single account to hold the report in; "
            "name one with --unknown-orders-to"
        )
    return str(rows[0][0])


def _meaning_of_ref(name: str, ref: str, arguments: dict[str, Any], shift: Shift) -> object:
    row = shift.connection.execute(
        sql.SQL(
            "select {} from earmark.order_refs where account_id = %s and order_id = %s and ref = %s"
        ).format(sql.Identifier(name)),
        (arguments["account_id"], arguments["order_id"], ref),
    ).fetchone()
    if row is None or row[0] is None:
        raise LookupError(f"{name} must be given, unless the ref is that of the command being answered")
    return row[0]
