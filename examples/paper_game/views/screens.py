"""What a player's screens share: who is playing, the header's figures, and the poll that keeps them current.

A screen NAME is `NAME.html`. Its part that changes by itself is `live/NAME.html`, and a poll gets only that.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from examples.paper_game import engine
from examples.paper_game.engine import Row
from examples.paper_game.models import Player, User

P = ParamSpec("P")

POLL_SECONDS = 5
POLL_SECONDS_IN_MOTION = 1
PAGE_SIZE = 50

_FIGURES = """
select
    p.equity, p.cash, p.market_value, p.receivable, a.available, a.reserved, p.equity - a.funded as profit,
    (select rank from earmark.rankings where account_id = a.account_id and venue = a.venue) as rank,
    exists (select from earmark.halts where account_id = a.account_id and lifted_at is null) as frozen,
    earmark.clock() as clock
from earmark.accounts as a
inner join earmark.portfolios as p using (account_id)
where a.account_id = %s
"""


def signed_in(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def is_poll(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def playing(view: Callable[Concatenate[HttpRequest, Player, P], HttpResponse]) -> Callable[..., HttpResponse]:
    """Hand a view the signed-in user's own player. No account id ever comes from a request."""

    @login_required
    @wraps(view)
    def with_player(request: HttpRequest, season_id: int, *args: P.args, **named: P.kwargs) -> HttpResponse:
        players = Player.objects.select_related("season")
        return view(request, get_object_or_404(players, user=request.user, season=season_id), *args, **named)

    return with_player


@dataclass(frozen=True)
class Page:
    """Some rows of a long list, which is never counted."""

    rows: list[Row]
    previous: int
    next: int


def page_of(request: HttpRequest, query: str, *values: object) -> Page:
    asked = request.GET.get("page", "")
    number = max(1, int(asked)) if asked.isdecimal() and len(asked) < 7 else 1
    rows = engine.rows(f"{query} limit %s offset %s", *values, PAGE_SIZE + 1, (number - 1) * PAGE_SIZE)
    return Page(rows[:PAGE_SIZE], number - 1, number + 1 if len(rows) > PAGE_SIZE else 0)


def screen(request: HttpRequest, player: Player, name: str, context: Mapping[str, Any]) -> HttpResponse:
    """Render a screen, or for a poll what may have changed. `cards` in the context are orders on show."""
    cards = context.get("cards", [])
    again = request.GET.copy()
    # An order that finishes stays on show, so that its player sees how it ended.
    again.setlist("shown", [card["order_id"] for card in cards[:PAGE_SIZE]])
    [figures] = engine.rows(_FIGURES, player.account_id)
    shared = {
        "player": player,
        "figures": figures,
        "screen": name,
        "live": f"live/{name}.html",
        "home": reverse("home", args=[player.season_id]),
        "poll_query": again.urlencode(),
        "poll_seconds": POLL_SECONDS_IN_MOTION if any(card["moving"] for card in cards) else POLL_SECONDS,
    }
    return render(request, "poll.html" if is_poll(request) else f"{name}.html", {**shared, **context})
