"""The watchlist, the search, and a symbol's page with its ticket."""

from datetime import UTC

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.dateformat import format as format_date
from django.views.decorators.http import require_POST

from examples.paper_game import companies, engine
from examples.paper_game.charts import line_chart
from examples.paper_game.engine import Row
from examples.paper_game.models import Player
from examples.paper_game.ticket import Ticket
from examples.paper_game.views.orders import open_cards
from examples.paper_game.views.screens import is_poll, page_of, playing, posted, screen

# How many closes the chart can show.
SPANS = ("20", "60", "250")

_QUOTES = "select * from earmark.watchlist where account_id = %s and symbol = any(%s) order by symbol"
_MATCHES = """
select * from earmark.watchlist where account_id = %s and (strpos(symbol, %s) > 0 or symbol = any(%s))
order by symbol <> %s, symbol
"""
_HELD = "select * from earmark.positions where account_id = %s and symbol = %s and quantity <> 0"
_CLOSES = """
select as_of, price from earmark.closes where symbol = %s and as_of <= earmark.clock()
order by as_of desc limit %s
"""
_ACTIONS = """
select * from earmark.corporate_actions where symbol = %s and voided_at is null
order by effective_at desc limit 5
"""
_SESSION = """
select s.opens_at, s.closes_at, s.opens_at <= earmark.clock() as is_open
from earmark.instruments as i inner join earmark.sessions as s using (calendar)
where i.symbol = %s and s.closes_at > earmark.clock()
order by s.closes_at limit 1
"""


def _quote(player: Player, symbol: str) -> Row:
    found = engine.rows(_QUOTES, player.account_id, [symbol]) if symbol.isprintable() else []
    if not found:
        raise Http404
    return found[0]


@playing
def home(request: HttpRequest, player: Player) -> HttpResponse:
    quotes = engine.rows(_QUOTES, player.account_id, player.watched)
    return screen(request, player, "home", {"quotes": quotes, "cards": open_cards(request, player)})


@playing
def search(request: HttpRequest, player: Player) -> HttpResponse:
    typed = request.GET.get("q", "").replace("\0", "").strip()
    wanted = typed.upper()
    by_name = [symbol for symbol, name in companies.names().items() if wanted in name.upper()]
    page = page_of(request, _MATCHES, player.account_id, wanted, by_name, wanted)
    return screen(request, player, "market", {"page": page, "quotes": page.rows, "typed": typed})


@playing
def symbol_page(request: HttpRequest, player: Player, symbol: str) -> HttpResponse:
    quote = _quote(player, symbol)
    ticket = Ticket(player, symbol, posted(request), initial=_suggested(request))
    if ticket.is_valid() and (order := ticket.place()):
        player.watch(symbol)
        engine.site().paper_step(player.account_id)
        return redirect("order", player.season_id, order.order_id)

    held = engine.rows(_HELD, player.account_id, symbol)
    context = {"quote": quote, "held": held[0] if held else None}
    if is_poll(request):
        return screen(request, player, "symbol", context)
    span = request.GET.get("closes", "")
    span = span if span in SPANS else "60"
    closes = engine.rows(_CLOSES, symbol, int(span))[::-1]
    series = [(format_date(close["as_of"].astimezone(UTC), "j M Y"), close["price"]) for close in closes]
    fixed = {
        "chart": line_chart(series),
        "span": span,
        "spans": SPANS,
        "actions": engine.rows(_ACTIONS, symbol),
    }
    return screen(request, player, "symbol", context | fixed | {"ticket": ticket})


def _suggested(request: HttpRequest) -> dict[str, str]:
    """A link may fill in a sale."""
    return {"side": "sell", "size": request.GET["sell"]} if "sell" in request.GET else {}


@require_POST
@playing
def preview(request: HttpRequest, player: Player, symbol: str) -> HttpResponse:
    """Say what a ticket would reserve, and when it could fill, or what is wrong with it."""
    quote = _quote(player, symbol)
    ticket = Ticket(player, symbol, request.POST)
    order = ticket.rehearse() if ticket.is_valid() else None
    # A field that the player has yet to reach is no mistake.
    for name, errors in ticket.errors.as_data().items():
        if errors[0].code == "required":
            del ticket.errors[name]
    session = next(iter(engine.rows(_SESSION, symbol)), None)
    context = {"player": player, "ticket": ticket, "order": order, "quote": quote, "session": session}
    return render(request, "preview.html", context)


@require_POST
@playing
def watch(request: HttpRequest, player: Player, symbol: str) -> HttpResponse:
    _quote(player, symbol)
    player.watch(symbol, on=request.POST.get("watch") == "on")
    return redirect("symbol", player.season_id, symbol)
