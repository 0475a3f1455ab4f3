"""A player's orders, each with its timeline."""

from collections.abc import Sequence

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from earmark import InvalidInput, NotFound, WrongState
from examples.paper_game import engine
from examples.paper_game.engine import Row
from examples.paper_game.models import STOP_LOSS, TAKE_PROFIT, Player
from examples.paper_game.views.screens import PAGE_SIZE, page_of, playing, screen

_NAMED = "select * from earmark.orders where account_id = %s and order_id = any(%s)"
_LIVE = "select * from earmark.orders where account_id = %s and live"
_STEPS = """
select order_id, event, summary, received_at, received_at > earmark.clock() - interval '10 seconds' as recent
from earmark.timeline where account_id = %s and order_id = any(%s) order by version
"""
_FINISHED = """
select * from earmark.orders where account_id = %s and not live and order_id <> all(%s)
order by placed_at desc, order_id
"""


def _cards(player: Player, orders: Sequence[Row]) -> list[Row]:
    """Add its steps to each order, and whether the venue is likely to say more in a moment."""
    cards: dict[str, Row] = {order["order_id"]: order | {"steps": [], "moving": False} for order in orders}
    for order in orders:
        if order["live"] and order["oco_with"] in cards:
            cards[order["oco_with"]]["has_stop_loss"] = True
    for step in engine.rows(_STEPS, player.account_id, list(cards)) if cards else []:
        card = cards[step["order_id"]]
        card["steps"].append(step)
        card["moving"] = step["recent"] and card["waiting_for"] is not None
    return list(cards.values())


def open_cards(request: HttpRequest, player: Player) -> list[Row]:
    """Return the open orders, newest first, with those that have finished while the screen showed them."""
    orders = engine.rows(_LIVE, player.account_id)
    shown = {order_id for order_id in request.GET.getlist("shown")[:PAGE_SIZE] if order_id.isprintable()}
    if finished := shown - {order["order_id"] for order in orders}:
        orders += engine.rows(_NAMED, player.account_id, list(finished))
    orders.sort(key=lambda order: (-order["placed_at"].timestamp(), order["order_id"]))
    return _cards(player, orders)


@playing
def listing(request: HttpRequest, player: Player) -> HttpResponse:
    cards = open_cards(request, player)
    finished = page_of(request, _FINISHED, player.account_id, [card["order_id"] for card in cards])
    return screen(request, player, "orders", {"cards": cards, "page": finished})


@playing
def one(request: HttpRequest, player: Player, order_id: str) -> HttpResponse:
    """Show an order with the others of its ticket."""
    first = order_id.removesuffix(TAKE_PROFIT).removesuffix(STOP_LOSS)
    family = [first, first + TAKE_PROFIT, first + STOP_LOSS]
    orders = sorted(engine.rows(_NAMED, player.account_id, family), key=lambda o: family.index(o["order_id"]))
    if not orders:
        raise Http404
    return screen(request, player, "order", {"cards": _cards(player, orders)})


@require_POST
@playing
def cancel(request: HttpRequest, player: Player, order_id: str) -> HttpResponse:
    try:
        engine.site().cancel_order(player.account_id, order_id)
    except (NotFound, InvalidInput):
        raise Http404 from None
    except WrongState as error:
        messages.warning(request, f"The order cannot be cancelled: {error.message}.")
    engine.site().paper_step(player.account_id)
    return redirect("order", player.season_id, order_id)
