"""The audit that ends the demo."""

from earmark.client import Earmark
from earmark.errors import EarmarkError
from earmark.tools.cli._shared import console
from earmark.tools.cli.check import check_books

TITLE = "The books"


def play(earmark: Earmark) -> None:
    """Recompute every account from its fills, transfers and ledger entries."""
    incidents = earmark.open_incidents()
    console.print(f"{len(earmark.accounts()):,} accounts, {len(incidents):,} open incidents.")
    if not check_books(earmark) or incidents:
        raise EarmarkError("the demo ended with something wrong")
