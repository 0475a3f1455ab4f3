"""How a player has done: holdings, the equity curve, the history and the leaderboard."""

import csv
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from django.http import HttpRequest, HttpResponse
from django.utils.dateformat import format as format_date

from earmark.tools.spreadsheet import as_text
from examples.paper_game import engine
from examples.paper_game.charts import Chart, line_chart
from examples.paper_game.engine import Row
from examples.paper_game.models import Player
from examples.paper_game.views.screens import is_poll, page_of, playing, screen

_POSITIONS = "select * from earmark.positions where account_id = %s order by quantity = 0, symbol"
_CURVE = "select day, equity from earmark.equity_curve(%s, %s, %s) order by day"
_ACTIVITY = "select * from earmark.activity where account_id = %s order by effective_at desc, posted_at desc"
_STANDINGS = "select * from earmark.rankings where venue = %s order by rank, account_id"
_COLUMNS = ("effective_at", "kind", "symbol", "quantity", "cash", "fee", "order_id")


@playing
def portfolio(request: HttpRequest, player: Player) -> HttpResponse:
    positions = engine.rows(_POSITIONS, player.account_id)
    chart = None if is_poll(request) else _equity_curve(player)
    return screen(request, player, "portfolio", {"positions": positions, "chart": chart})


def _equity_curve(player: Player) -> Chart | None:
    """From the starting cash, through each day's end, to this moment."""
    earmark = engine.site()
    joined, yesterday = player.joined_at.astimezone(UTC).date(), earmark.clock().date() - timedelta(days=1)
    days = engine.rows(_CURVE, player.account_id, joined, yesterday) if joined <= yesterday else []
    return line_chart(
        [
            ("Start", player.season.starting_cash),
            *((format_date(day["day"], "j M Y"), day["equity"]) for day in days),
            ("Now", earmark.portfolio(player.account_id).equity),
        ]
    )


@playing
def history(request: HttpRequest, player: Player) -> HttpResponse:
    return screen(request, player, "history", {"page": page_of(request, _ACTIVITY, player.account_id)})


@playing
def history_csv(request: HttpRequest, player: Player) -> HttpResponse:
    response = HttpResponse("\N{BYTE ORDER MARK}", content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = 'attachment; filename="history.csv"'
    writer = csv.writer(response)
    writer.writerow(("season", "player", "time_utc", *_COLUMNS[1:]))
    for row in reversed(engine.rows(_ACTIVITY, player.account_id)):
        writer.writerow(map(_cell, (player.season.name, player.user.username, *map(row.get, _COLUMNS))))
    return response


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
    return f"{value:f}" if isinstance(value, Decimal) else as_text(value or "")


@playing
def leaderboard(request: HttpRequest, player: Player) -> HttpResponse:
    page = page_of(request, _STANDINGS, player.season.venue)
    return screen(request, player, "leaderboard", {"page": page, "standings": with_names(page.rows)})


def with_names(rows: list[Row]) -> list[Row]:
    """Add its player's `name` to each row that has an `account_id`."""
    players = Player.objects.filter(account_id__in=[row["account_id"] for row in rows])
    names = dict(players.values_list("account_id", "user__username"))
    return [row | {"name": names.get(row["account_id"], row["account_id"])} for row in rows]
