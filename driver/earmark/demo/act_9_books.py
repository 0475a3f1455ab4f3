"""The audit that ends the demo."""

from earmark.cli._shared import console
from earmark.cli.check import check_books
from earmark.client import Earmark
from earmark.errors import EarmarkError

TITLE = "The books"


def play(earmark: Earmark) -> None:
    """Recompute every account from its fills, transfers and ledger entries."""
    incidents = earmark.open_incidents()
    console.print(f"{len(earmark.accounts()):,} accounts, {len(incidents):,} open incidents.")
    if not check_books(earmark) or incidents:
        raise EarmarkError("the demo ended with something wrong")
