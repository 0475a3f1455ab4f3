"""Many orders, quickly: a few go through the engine, and their rows are copied under new ids.

Tables and columns come from the catalog. The audit at the end of a run judges the copies like any order.
"""

from collections.abc import Callable
from datetime import datetime

from bench.books import Books, Call
from bench.workload import SYMBOLS

_TOTALS = {"accounts": ("account_id",), "positions": ("account_id", "symbol")}
_TIME_APART = "interval '1 millisecond'"


def add_orders(books: Books, count: int, report: Callable[[int, datetime], Call]) -> int:
    """Add at least `count` acknowledged orders, each with this last report. Returns how many."""
    originals = min(count, books.accounts * len(SYMBOLS))
    copies = -(-count // originals) - 1
    ids = books.take_ids(originals * (copies + 1))
    for table in _TOTALS:
        books.conn.execute(f"create temporary table earlier_{table} as table earmark_private.{table}")
    books.end(ids[:originals], report)
    with books.conn.transaction():
        for table in books.tables():
            if {"account_id", "order_id"} <= _columns(books, table).keys():
                _copy_rows(books, table, ids[:originals], copies)
        for table, key in _TOTALS.items():
            _repeat_change(books, table, key, copies)
    return len(ids)


def add_history(books: Books, count: int) -> None:
    """Add filled orders. The engine itself works out their positions' costs and checkpoints."""
    books.orders["filled"] += add_orders(books, count, books.fill)
    books.conn.execute("update earmark_private.positions set stale_from = now() - interval '2 days'")
    books.settle()


def _columns(books: Books, table: str) -> dict[str, str]:
    rows = books.conn.execute(
        "select quote_ident(attname), atttypid::regtype::text from pg_attribute"
        " where attrelid = %s::regclass and attnum > 0 and not attisdropped and attgenerated = ''"
        " and attidentity = ''",
        (table,),
    )
    return dict(rows.fetchall())


def _copy_rows(books: Books, table: str, originals: range, copies: int) -> None:
    """A copy at a time, so that an account's rows lie scattered over the table as real ones do."""
    columns = _columns(books, table)
    entries = "count(entry_id) over (partition by account_id)" if "entry_id" in columns else "0"
    books.conn.execute(
        f"create temporary table originals as select *, {entries} as entry_count"
        f" from {table} where order_id between '{originals[0]}' and '{originals[-1]}' order by order_id"
    )
    values = ", ".join(_copied(name, kind, len(originals)) for name, kind in columns.items())
    books.conn.execute(
        f"insert into {table} ({', '.join(columns)}) select {values}"
        f" from generate_series(1, {copies}) as series,"
        " lateral (select *, series as nth_copy from originals offset 0) as copied"
    )
    books.conn.execute("drop table originals")


def _copied(column: str, kind: str, stride: int) -> str:
    if column == "ref":
        return "case when ref is not null then earmark_private.new_ref() end"
    if column == "entry_id":
        return "entry_id + nth_copy * entry_count"
    if kind == "timestamp with time zone":
        return f"{column} + nth_copy * {_TIME_APART}"
    if kind == "text" and column != "account_id":  # An order's number is its fill's and its venue's id too.
        new_id = f"(order_id::bigint + nth_copy * {stride})::text"
        return f"case when {column} = order_id then {new_id} else {column} end"
    return column


def _repeat_change(books: Books, table: str, key: tuple[str, ...], copies: int) -> None:
    """Move each total as far again, for each copy, as the originals moved it."""
    changes = []
    for name, kind in _columns(books, f"earmark_private.{table}").items():
        if kind in ("numeric", "earmark_private.non_negative", "bigint", "integer"):
            changes.append(f"{name} = t.{name} + {copies} * (t.{name} - e.{name})")
        elif kind == "timestamp with time zone":
            moved = f"(t.{name} is distinct from e.{name})::integer"
            changes.append(f"{name} = t.{name} + {copies} * {moved} * {_TIME_APART}")
    same_row = " and ".join(f"t.{name} = e.{name}" for name in key)
    books.conn.execute(
        f"update earmark_private.{table} as t set {', '.join(changes)}"
        f" from earlier_{table} as e where {same_row}; drop table earlier_{table}"
    )
