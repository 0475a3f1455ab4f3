"""`earmark check`."""

from typing import Annotated

import typer

from earmark import Earmark
from earmark.tools.cli._shared import Dsn, connect, console, safe


def command(
    account_id: Annotated[str | None, typer.Argument(help="Check only this account.")] = None, dsn: Dsn = ""
) -> None:
    """Recompute the books from the fills, transfers and ledger. The exit code is 1 if they are wrong."""
    with connect(dsn) as conn:
        earmark = Earmark(conn)
        right = check_books(earmark, account_id)
        # Books can add up while a fill is held or missing.
        if incidents := earmark.open_incidents(account_id):
            console.print(f"Open incidents: {len(incidents):,}. See `earmark status`.", style="yellow")
    raise typer.Exit(0 if right else 1)


def check_books(earmark: Earmark, account_id: str | None = None) -> bool:
    """Print each broken invariant, and tell whether the books are right."""
    if account_id is not None:
        earmark.account(account_id)  # A mistyped account must not pass for a sound one.
    violations = earmark.check_invariants(account_id)
    for broken in violations:
        where = f"account {broken.account_id}" + (f", order {broken.order_id}" if broken.order_id else "")
        console.print(safe(f"{broken.invariant}: {where}: {broken.detail}"), soft_wrap=True)
    if violations:
        console.print(f"The books are wrong. Broken invariants: {len(violations):,}.", style="bold red")
    else:
        console.print("The books are right: every invariant holds.", style="green")
    return not violations
