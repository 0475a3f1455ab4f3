"""What the commands that list sagas and incidents share: filters, and the table or JSON that they print."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any

import typer
from rich.table import Table

from earmark import Earmark
from earmark.client.sessions import Query, Row
from earmark.client.values import to_json, to_text
from earmark.tools.cli._shared import console, errors, new_table


def text_option(flag: str, help_text: str) -> Any:
    """An optional filter."""
    return typer.Option(flag, help=help_text, show_default=False)


BusinessId = Annotated[str | None, text_option("--business-id", "Only of sagas with this business id.")]
Step = Annotated[str | None, text_option("--step", "Only at this step, or at one of its items.")]
OlderThan = Annotated[str | None, text_option("--older-than", 'Only older than this, such as "10 minutes".')]
Limit = Annotated[int, typer.Option(min=1, max=1_000_000, help="The most rows to show.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print a JSON array of the view's rows.")]

AT_STEP = "(step = {} or starts_with(step, {} || '['))"


class Filters:
    """Conditions on a view, all of which must hold. One whose value is None is left out."""

    def __init__(self) -> None:
        self._conditions: list[str] = []
        self._values: dict[str, object] = {}

    def __bool__(self) -> bool:
        return bool(self._conditions)

    def require(self, condition: str) -> None:
        self._conditions.append(condition)

    def compare(self, condition: str, value: str | None) -> None:
        """Each `{}` in the condition stands for the value."""
        if value is not None:
            name = f"value_{len(self._values)}"
            self._values[name] = to_text("a filter", value)
            self.require(condition.replace("{}", f"%({name})s"))

    def older(self, column: str, age: str | None) -> None:
        self.compare(f"{column} <= (select earmark.clock() - {{}}::interval)", age)

    def rows(self, earmark: Earmark, view: str, order_by: str, limit: int | None = None) -> list[Row]:
        where = " and ".join(self._conditions) or "true"
        sql = f"select * from earmark.{view} where {where} order by {order_by} limit %(limit)s"
        return earmark.fetch(Query(sql, self._values | {"limit": limit}))


def show(rows: Sequence[Row], limit: int, as_json: bool, draw: Callable[[Sequence[Row]], None]) -> None:
    """Print up to `limit` rows, and say so if there are more."""
    if as_json:
        print(to_json("rows", rows[:limit]))
    elif rows:
        draw(rows[:limit])
    else:
        console.print("None.")
    if len(rows) > limit:
        errors.print(f"There are more than these {limit}: raise --limit, or add a filter.", soft_wrap=True)


def table(*headings: str) -> Table:
    """An empty table, whose long cells wrap."""
    drawn = new_table(*headings)
    for column in drawn.columns:
        column.overflow = "fold"
    return drawn


def age(since: datetime, now: datetime) -> str:
    """How long ago, to the second."""
    return str(timedelta(seconds=max(round((now - since).total_seconds()), 0)))
