"""`earmark worker`."""

import logging
from datetime import timedelta
from typing import Annotated

import typer

from earmark import Earmark, EarmarkError
from earmark.tools.cli._shared import Dsn, connect
from earmark.worker import Handler, SagaFilter, Worker, stop_on_signals
from earmark.worker.targets import load_target
from earmark.worker.venue import VenueHandler


def command(
    channel: Annotated[str, typer.Argument(help="The channel to claim from.")],
    target: Annotated[
        str,
        typer.Argument(help="A built-in name such as alpaca, or module:attribute for a venue or a handler."),
    ],
    dsn: Dsn = "",
    batch_size: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="Messages to claim at once.", show_default=False)
    ] = None,
    lease: Annotated[
        int | None,
        typer.Option(
            min=1, max=3600, help="Seconds before an unanswered message comes again.", show_default=False
        ),
    ] = None,
    unknown_orders_to: Annotated[
        str | None,
        typer.Option(
            metavar="ACCOUNT",
            help="Where a venue's reports on unknown orders are held. By default, its only account.",
            show_default=False,
        ),
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log every report.")] = False,
) -> None:
    """Serve a channel with a venue adapter or a handler, until SIGTERM or Ctrl-C."""
    output = logging.StreamHandler()
    output.addFilter(SagaFilter())
    line = "%(asctime)s %(levelname)s %(name)s: %(about)s%(message)s"
    logging.basicConfig(level=logging.INFO, format=line, handlers=[output])
    logging.getLogger("earmark").setLevel(logging.DEBUG if verbose else logging.INFO)
    found = load_target(target)
    if isinstance(found, Handler):
        handler = found
    else:
        _check_account(channel, unknown_orders_to, dsn)
        handler = VenueHandler(found, unknown_orders_to=unknown_orders_to)
    worker = Worker(
        channel, handler, batch_size=batch_size, lease=timedelta(seconds=lease) if lease else None
    )
    with stop_on_signals(worker):
        worker.run(dsn)


def _check_account(channel: str, account_id: str | None, dsn: str) -> None:
    if account_id is None:
        return
    with connect(dsn) as conn:
        venue = Earmark(conn).account(account_id).venue
    if venue != channel:
        raise EarmarkError(f"--unknown-orders-to names {account_id!r}, which trades at {venue!r}")
