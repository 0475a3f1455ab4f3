"""`earmark halt`."""

import secrets
import time
from contextlib import suppress
from typing import Annotated, NamedTuple

import psycopg
import typer

from earmark import Earmark, Halt, NotFound, Order, WrongState
from earmark.client.methods import many
from earmark.client.sessions import Query
from earmark.tools.cli._shared import Dsn, connect, console, errors, new_table, safe, uncut
from earmark.tools.cli.timeline import terms_of

_PAUSE_SECONDS = 0.25
_LIVE = """
    select o.* from earmark.orders as o join earmark.accounts as a on a.account_id = o.account_id
    where o.live and o.account_id = coalesce(%(account_id)s, o.account_id)
        and a.venue = coalesce(%(venue)s, a.venue) and o.symbol = coalesce(%(symbol)s, o.symbol)
    order by o.placed_at, o.account_id, o.order_id limit 20"""


class Scope(NamedTuple):
    """What a halt names."""

    account_id: str | None
    venue: str | None
    symbol: str | None

    @classmethod
    def of(cls, halt: Halt) -> "Scope":
        return cls(halt.account_id, halt.venue, halt.symbol)

    def __str__(self) -> str:
        named = zip(("account", "venue", "symbol"), self, strict=True)
        return " and ".join(f"{word} {value}" for word, value in named if value is not None) or "everything"


def command(
    halt_id: Annotated[str | None, typer.Argument(help="The halt's id. By default, one is made up.")] = None,
    note: Annotated[str, typer.Option(help="Why, for the record.")] = "from the command line",
    account: Annotated[str | None, typer.Option(help="Only this account's orders.")] = None,
    venue: Annotated[str | None, typer.Option(help="Only this venue's orders.")] = None,
    symbol: Annotated[str | None, typer.Option(help="Only this symbol's orders.")] = None,
    cancel: Annotated[bool, typer.Option(help="Cancel the live orders.")] = True,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the cancels.")] = 60,
    lift: Annotated[bool, typer.Option("--lift", help="Lift the halt of this id, or of this scope.")] = False,
    dsn: Dsn = "",
) -> None:
    """Stop orders, and wait until none is live. The exit code is 1 if some still are."""
    scope = Scope(account, venue, symbol and symbol.strip().upper())
    if lift and halt_id is not None and scope != (None, None, None):
        raise typer.BadParameter("with --lift, give the halt's id or its scope, not both")
    with connect(dsn) as conn:
        earmark = Earmark(conn)
        if lift:
            _lift(earmark, halt_id, scope, note)
            return
        halt = _halt(earmark, halt_id, scope, cancel, note)
        console.print(safe(f"Halted {Scope.of(halt)}, as {halt.halt_id}.", "bold"), soft_wrap=True)
        live = _wait(earmark, halt, wait if cancel else 0)
        if not live:
            console.print("Nothing is live.", style="green")
            return
        _show_live(earmark, halt, live)
    raise typer.Exit(1)


def _standing(earmark: Earmark) -> list[Halt]:
    return [halt for halt in earmark.halts() if halt.lifted_at is None]


def _halt(earmark: Earmark, halt_id: str | None, scope: Scope, cancel: bool, note: str) -> Halt:
    if halt_id is None:
        # Running the command again goes on waiting, and leaves no second halt to be lifted.
        standing = []
        with suppress(
            psycopg.errors.ConnectionFailure
        ):  # A node that is down must not keep the others trading.
            standing = _standing(earmark)
        same = (each.halt_id for each in standing if (Scope.of(each), each.cancel) == (scope, cancel))
        for each in same:
            with suppress(WrongState):  # It is lifted on some nodes, so it takes a new halt to stop those.
                return _halt(earmark, each, scope, cancel, note)
        halt_id = f"halt-{secrets.token_hex(4)}"
    try:
        halt = earmark.halt(halt_id, note, *scope, cancel)
    except psycopg.errors.ConnectionFailure as error:
        error.add_note(
            f"Only the nodes that it reached are halted. Later, run this again with the id {halt_id}."
        )
        raise
    if halt.lifted_at is not None:
        raise WrongState(
            f"nothing is halted: {halt_id!r} is a halt that was lifted", "Give a new id, or none."
        )
    return halt


def _wait(earmark: Earmark, halt: Halt, seconds: float) -> int:
    """Return how many are live. It sweeps, because that asks for the cancels, and pg_cron may be down."""
    deadline = time.monotonic() + seconds
    with errors.status("Cancelling") as status:
        while True:
            done = earmark.sweep().done if halt.cancel else 0
            [halt] = earmark.halts(halt.halt_id)
            if halt.live_orders is None:
                raise WrongState(f"halt {halt.halt_id!r} has been lifted by {halt.lifted_by}")
            if not halt.live_orders or time.monotonic() >= deadline:
                return halt.live_orders
            status.update(f"Waiting for live orders to end: {halt.live_orders:,}")
            time.sleep(0 if done else _PAUSE_SECONDS)


def _show_live(earmark: Earmark, halt: Halt, count: int) -> None:
    table = new_table("account", "order", "terms", "state", "waiting for")
    orders = many(Order).read(earmark.fetch(Query(_LIVE, Scope.of(halt)._asdict())))
    for order in orders:
        cells = order.account_id, order.order_id, terms_of(order), order.state, order.waiting_for
        table.add_row(*map(safe, cells))
    uncut.print(table)
    shown = f", of which these are the oldest {len(orders)}" if count > len(orders) else ""
    console.print(f"Still live: {count:,}{shown}. The halt stands.", style="bold red", soft_wrap=True)


def _lift(earmark: Earmark, halt_id: str | None, scope: Scope, note: str) -> None:
    ids = (
        [each.halt_id for each in _standing(earmark) if Scope.of(each) == scope]
        if halt_id is None
        else [halt_id]
    )
    for each in ids:
        lifted = earmark.lift_halt(each, note)
        console.print(safe(f"Lifted {lifted.halt_id}, on {Scope.of(lifted)}."), soft_wrap=True)
    for halt in _standing(earmark):
        console.print(safe(f"Still halted: {Scope.of(halt)}, as {halt.halt_id}: {halt.note}"), soft_wrap=True)
    if not ids:
        raise NotFound(
            f"no halt of {scope} stands", "Give a halt's id, or the options that it was made with."
        )
