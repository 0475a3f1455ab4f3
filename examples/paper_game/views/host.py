"""The host's pages for seasons, players and health."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import psycopg
from axes.utils import reset as forget_failed_sign_ins
from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import capfirst
from django.views.decorators.http import require_POST

from earmark import Earmark, EarmarkError
from examples.paper_game import engine
from examples.paper_game.fields import Figure, Token, new_token
from examples.paper_game.models import STARTING_CASH, Player, Season
from examples.paper_game.passwords import SetPassword
from examples.paper_game.views.books import with_names
from examples.paper_game.views.screens import posted, signed_in

P = ParamSpec("P")
Connection = psycopg.Connection[Any]

_STANDINGS = """
select l.*, l.account_id in (select account_id from earmark.halts where lifted_at is null) as frozen
from earmark.leaderboard as l where l.venue = %s order by l.rank, l.account_id
"""
_FREEZES = "select halt_id from earmark.halts where account_id = %s and lifted_at is null"
_INCIDENTS = "select * from earmark.incidents where resolved_at is null order by opened_at limit 100"


def hosting(
    view: Callable[Concatenate[HttpRequest, Connection, P], HttpResponse],
) -> Callable[..., HttpResponse]:
    """Let only a host through, and only then connect as an operator."""

    @login_required
    @wraps(view)
    def as_host(request: HttpRequest, *args: P.args, **named: P.kwargs) -> HttpResponse:
        if not signed_in(request).is_staff:
            raise PermissionDenied
        with engine.connect_as_host() as conn:
            return view(request, conn, *args, **named)

    return as_host


def sentence(error: EarmarkError) -> str:
    return f"{capfirst(error.message)}."


class NewSeason(forms.Form):
    token = Token()
    name = forms.CharField(max_length=60, error_messages={"required": "Give the season a name."})
    starting_cash = Figure(decimals=2, initial=STARTING_CASH)
    fills_at = forms.ChoiceField(
        label="Orders fill at",
        choices=Season.FillsAt.choices,
        initial=Season.FillsAt.NEXT_PRICE,
        widget=forms.RadioSelect,
        help_text="The next price is fair with daily closes: nobody can trade on what they already know."
        " The last price fills at once, and suits live prices.",
    )
    needs_code = forms.BooleanField(label="Players need the code to join", required=False, initial=True)


@hosting
def seasons(request: HttpRequest, conn: Connection) -> HttpResponse:
    form = NewSeason(posted(request))
    if form.is_valid():
        terms = dict(form.cleaned_data)
        venue = f"season-{terms.pop('token')}"
        if not (started := Season.objects.filter(venue=venue).first()):
            started = Season.start(Earmark(conn), venue, **terms)
        messages.success(request, f"{started.name} has started.")
        return redirect("host_season", started.id)
    every = Season.objects.annotate(players=Count("player")).order_by("-id")
    return render(request, "host/seasons.html", {"form": form, "seasons": every})


@hosting
def season(request: HttpRequest, conn: Connection, season_id: int) -> HttpResponse:
    shown = get_object_or_404(Season, id=season_id)
    players = {player.account_id: player for player in shown.player_set.select_related("user")}
    standings = [
        row | {"player": players[row["account_id"]]}
        for row in engine.rows(_STANDINGS, shown.venue)
        if row["account_id"] in players
    ]
    link = request.build_absolute_uri(f"/sign-up/?code={shown.code}")
    return render(request, "host/season.html", {"season": shown, "standings": standings, "link": link})


@require_POST
@hosting
def freeze(request: HttpRequest, conn: Connection, player_id: int) -> HttpResponse:
    player = get_object_or_404(Player, id=player_id)
    if not engine.rows(_FREEZES, player.account_id):
        Earmark(conn).halt(f"freeze-{new_token()}", f"Frozen by {request.user}", player.account_id)
    messages.success(request, f"{player.user} is frozen, and a cancel is requested for each open order.")
    return redirect("host_season", player.season_id)


@require_POST
@hosting
def unfreeze(request: HttpRequest, conn: Connection, player_id: int) -> HttpResponse:
    player = get_object_or_404(Player, id=player_id)
    for halt in engine.rows(_FREEZES, player.account_id):
        Earmark(conn).lift_halt(halt["halt_id"], f"Lifted by {request.user}")
    messages.success(request, f"{player.user} can trade again.")
    return redirect("host_season", player.season_id)


@hosting
def password(request: HttpRequest, conn: Connection, player_id: int) -> HttpResponse:
    """For a player who has forgotten theirs. The game has no e-mail addresses."""
    player = get_object_or_404(Player, id=player_id, user__is_staff=False)
    form = SetPassword(player.user, posted(request))
    if form.is_valid():
        form.save()
        forget_failed_sign_ins(username=player.user.username)
        messages.success(request, f"{player.user} has a new password.")
        return redirect("host_season", player.season_id)
    return render(request, "host/password.html", {"form": form, "whose": player})


@hosting
def health(request: HttpRequest, conn: Connection) -> HttpResponse:
    names = dict(Season.objects.values_list("venue", "name"))
    checks = [replace(c, subject=names.get(c.subject or "", c.subject)) for c in Earmark(conn).health()]
    context = {
        "failing": sorted((c for c in checks if c.verdict != "ok"), key=lambda c: c.verdict != "critical"),
        "passing": [check for check in checks if check.verdict == "ok"],
        "incidents": with_names(engine.rows(_INCIDENTS)),
    }
    return render(request, "host/health.html", context)
