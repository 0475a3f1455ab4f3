"""`earmark incidents`."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

import typer
from rich.text import Text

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
    text_option,
)
from earmark.tools.cli._shared import Dsn, connect, console, safe

Kind = Annotated[str | None, text_option("--kind", "Only of this kind, such as unanswered.")]
SagaName = Annotated[str | None, text_option("--saga", "Only of sagas with this name.")]
Account = Annotated[str | None, text_option("--account", "Only of this account.")]


def command(
    kind: Kind = None,
    saga: SagaName = None,
    business_id: BusinessId = None,
    step: Step = None,
    account: Account = None,
    older_than: OlderThan = None,
    everything: Annotated[bool, typer.Option("--all", help="Resolved ones too, newest first.")] = False,
    limit: Limit = 50,
    as_json: AsJson = False,
    dsn: Dsn = "",
) -> None:
    """List the open incidents, oldest first."""
    filters = matching(kind, saga, business_id, step, account, older_than)
    with connect(dsn) as conn:
        earmark = Earmark(conn)
        if everything:
            rows = filters.rows(earmark, "incidents", "incident_id desc", limit + 1)
        else:
            rows = open_ones(earmark, filters, limit + 1)
        now = earmark.clock()
    show(rows, limit, as_json, lambda shown: draw(shown, now))


def matching(
    kind: str | None,
    saga: str | None,
    business_id: str | None,
    step: str | None,
    account: str | None,
    older_than: str | None,
) -> Filters:
    """The filters of this command, which `earmark resolve` takes too."""
    filters = Filters()
    filters.compare("kind = {}", kind)
    filters.compare("saga = {}", saga)
    filters.compare("business_id = {}", business_id)
    filters.compare(AT_STEP, step)
    filters.compare("account_id = {}", account)
    filters.older("opened_at", older_than)
    return filters


def open_ones(earmark: Earmark, filters: Filters, limit: int | None = None) -> list[Row]:
    """The open incidents that pass the filters, oldest first."""
    filters.require("resolved_at is null")
    return filters.rows(earmark, "incidents", "opened_at, incident_id", limit)


def draw(incidents: Sequence[Row], now: datetime) -> None:
    """Print for each a line that says what it is about, and then its detail."""
    for incident in incidents:
        step = incident["step"] and f"step {incident['step']}"
        names = (incident[name] for name in ("account_id", "order_id", "saga", "business_id"))
        about = ", ".join(filter(None, [*names, step]))
        title = f"Incident {incident['incident_id']}, {incident['kind']}" + (f" ({about})" if about else "")
        if incident["resolved_at"]:
            state = f"resolved {age(incident['resolved_at'], now)} ago: {incident['resolution']}"
        else:
            state = f"open for {age(incident['opened_at'], now)}"
        console.print(Text.assemble(safe(title, "bold"), ", ", safe(state)), soft_wrap=True)
        console.print(safe(f"  {incident['detail']}"), soft_wrap=True)
