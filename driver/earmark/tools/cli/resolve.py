"""`earmark resolve`."""

from collections import Counter
from typing import Annotated

import typer

from earmark import Earmark, EarmarkError
from earmark.tools.cli import incidents
from earmark.tools.cli._listing import BusinessId, Filters, OlderThan, Step
from earmark.tools.cli._shared import Dsn, connect, console, safe
from earmark.tools.cli.incidents import Account, Kind, SagaName

_AT_ONCE = 500  # Their owners stay locked until the call ends.
_SHOWN = 10


def command(
    action: Annotated[str, typer.Argument(help="retry, skip, compensate, dismiss, book or release.")],
    note: Annotated[str, typer.Option(help="Why, for whoever reads the record later.", show_default=False)],
    ids: Annotated[list[int] | None, typer.Argument(help="The incidents.", show_default=False)] = None,
    kind: Kind = None,
    saga: SagaName = None,
    business_id: BusinessId = None,
    step: Step = None,
    account: Account = None,
    older_than: OlderThan = None,
    yes: Annotated[bool, typer.Option("--yes", help="Act on all that the filters find.")] = False,
    dsn: Dsn = "",
) -> None:
    """Act on incidents: those with these ids, or all the open ones that the filters find."""
    filters = incidents.matching(kind, saga, business_id, step, account, older_than)
    if bool(ids) == bool(filters):
        raise typer.BadParameter("give either ids or filters, such as --kind")
    with connect(dsn) as conn:
        earmark = Earmark(conn)
        chosen = list(dict.fromkeys(ids)) if ids else _found(earmark, filters, confirmed=yes)
        resolutions: Counter[str | None] = Counter()
        try:
            for first in range(0, len(chosen), _AT_ONCE):
                resolved = earmark.resolve_incidents(chosen[first : first + _AT_ONCE], action, note)
                resolutions.update(incident.resolution for incident in resolved)
        finally:
            counts = "".join(f", {count} by {name}" for name, count in resolutions.most_common())
            console.print(safe(f"{resolutions.total()} of {len(chosen)} resolved{counts}."))


def _found(earmark: Earmark, filters: Filters, *, confirmed: bool) -> list[int]:
    rows = incidents.open_ones(earmark, filters)
    if rows and not confirmed:
        incidents.draw(rows[:_SHOWN], earmark.clock())
        raise EarmarkError(f"nothing was done: add --yes to act on the {len(rows)} that the filters find")
    return [row["incident_id"] for row in rows]
