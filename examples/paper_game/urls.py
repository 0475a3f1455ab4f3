"""A player's addresses name the season, so that two tabs can show two seasons."""

from django.contrib.auth import views as auth
from django.urls import include, path

from examples.paper_game.passwords import SignIn
from examples.paper_game.views import books, host, host_actions, host_prices, joining, market, orders

playing = [
    path("", market.home, name="home"),
    path("market/", market.search, name="market"),
    path("market/<path:symbol>", market.symbol_page, name="symbol"),
    path("preview/<path:symbol>", market.preview, name="preview"),
    path("watch/<path:symbol>", market.watch, name="watch"),
    path("orders/", orders.listing, name="orders"),
    path("orders/<slug:order_id>/", orders.one, name="order"),
    path("orders/<slug:order_id>/cancel/", orders.cancel, name="cancel"),
    path("portfolio/", books.portfolio, name="portfolio"),
    path("history/", books.history, name="history"),
    path("history.csv", books.history_csv, name="history_csv"),
    path("leaderboard/", books.leaderboard, name="leaderboard"),
]

hosting = [
    path("", host.seasons, name="host_seasons"),
    path("seasons/<int:season_id>/", host.season, name="host_season"),
    path("players/<int:player_id>/freeze/", host.freeze, name="host_freeze"),
    path("players/<int:player_id>/unfreeze/", host.unfreeze, name="host_unfreeze"),
    path("players/<int:player_id>/password/", host.password, name="host_password"),
    path("prices/", host_prices.prices, name="host_prices"),
    path("actions/", host_actions.actions, name="host_actions"),
    path("actions/void/", host_actions.void, name="host_void"),
    path("health/", host.health, name="host_health"),
]

urlpatterns = [
    path("", joining.start, name="start"),
    path("sign-up/", joining.sign_up, name="sign_up"),
    path("sign-in/", auth.LoginView.as_view(authentication_form=SignIn), name="sign_in"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign_out"),
    path("password/", joining.ChangePassword.as_view(), name="password"),
    path("seasons/", joining.seasons, name="seasons"),
    path("seasons/<int:season_id>/", include(playing)),
    path("host/", include(hosting)),
]
