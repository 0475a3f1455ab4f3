"""`earmark sagas`."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum, auto
from typing import Annotated

import typer

from earmark import Earmark
from earmark.client.sessions import Row
from earmark.tools.cli._listing import (
    AT_STEP,
    AsJson,
    BusinessId,
    Filters,
    Limit,
    OlderThan,
    Step,
    age,
    show,
    table,
)
from earmark.tools.cli._shared import Dsn, connect, console, safe

# current_step is only the first of a group, and never an item. A bad or failing step has no message.
_HAS_OPEN_STEP = f"""saga_id in (
    select saga_id from earmark.saga_messages where ended_at is null and {AT_STEP}
    union all
    select saga_id from earmark.incidents where resolved_at is null and {AT_STEP}
)"""


class State(StrEnum):
    running = auto()
    waiting = auto()
    compensating = auto()
    completed = auto()
    compensated = auto()


class Awaited(StrEnum):
    person = auto()
    answer = auto()
    signal = auto()
    timer = auto()
    order = auto()


def command(
    name: Annotated[str | None, typer.Argument(help="Only sagas of this name.", show_default=False)] = None,
    business_id: BusinessId = None,
    state: Annotated[State | None, typer.Option(help="Only in this state.", show_default=False)] = None,
    step: Step = None,
    waiting_for: Annotated[
        Awaited | None, typer.Option(help="Only those that wait for this.", show_default=False)
    ] = None,
    older_than: OlderThan = None,
    everything: Annotated[bool, typer.Option("--all", help="Finished ones too, newest first.")] = False,
    limit: Limit = 50,
    as_json: AsJson = False,
    dsn: Dsn = "",
) -> None:
    """List the live sagas, oldest first, with what each waits for."""
    filters = Filters()
    filters.compare("name = {}", name)
    filters.compare("business_id = {}", business_id)
    filters.compare("state = {}", state and state.value)
    filters.compare(_HAS_OPEN_STEP, step)
    filters.compare("waiting_for ~ ('^an? ' || {})", waiting_for and waiting_for.value)
    filters.older("started_at", older_than)
    everything = everything or business_id is not None or state in (State.completed, State.compensated)
    if waiting_for == Awaited.person:
        # A finished saga can wait for a person too, and is found by its incident.
        filters.require(
            "saga_id = any(array(select saga_id from earmark.incidents where resolved_at is null))"
        )
    elif not everything:
        filters.require("finished_at is null")
    with connect(dsn) as conn:
        earmark = Earmark(conn)
        rows = filters.rows(earmark, "sagas", "saga_id desc" if everything else "saga_id", limit + 1)
        now = earmark.clock()
    show(rows, limit, as_json, lambda shown: _draw(shown, now))


def _draw(sagas: Sequence[Row], now: datetime) -> None:
    drawn = table("Saga", "Business id", "State", "Step", "Age", "Waiting for")
    for saga in sagas:
        cells = [saga[column] for column in ("name", "business_id", "state", "current_step")]
        drawn.add_row(*map(safe, [*cells, age(saga["started_at"], now), saga["waiting_for"]]))
    console.print(drawn)
