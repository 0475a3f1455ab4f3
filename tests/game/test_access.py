"""Who may see and do what, and that what people type stays text."""

import csv
import io
import re

import psycopg
import pytest
from django.core.management import call_command
from django.test import override_settings
from django.urls import get_resolver

from earmark import Earmark, PermissionDenied
from tests.game.world import DESK, PASSWORD, Visitor, error_beside, model, text, token


def addresses(prefix):
    """Every address under a prefix, from the site's own list, so that a new one is tested too."""
    [group] = [each for each in get_resolver().url_patterns if str(each.pattern) == prefix]
    paths = [f"/{prefix}{each.pattern}" for each in group.url_patterns]
    return [re.sub(r"<\w+:\w+>", "1", path.replace("<path:symbol>", "ACME")) for path in paths]


def test_a_visitor_is_sent_to_sign_in_from_every_page_of_a_player_or_the_host(ann):
    for path in addresses("seasons/<int:season_id>/") + addresses("host/"):
        assert Visitor().post(path).url.startswith("/sign-in/"), path


def test_a_player_is_refused_every_page_of_the_host(ann):
    for path in addresses("host/"):
        assert ann.post(path).status_code == 403, path
        assert ann.get(path).status_code in (403, 405), path


def test_a_season_is_closed_to_those_who_have_not_joined_it(ann, host):
    for path in addresses("seasons/<int:season_id>/"):
        assert host.post(path).status_code == 404, path


def test_a_player_can_neither_see_nor_cancel_the_order_of_another(world, ann):
    order_id = token()
    ann.order(token=order_id, kind="limit", size=7, limit_price=61)
    bob = Visitor().signed_up("bob")

    assert bob.get(f"{DESK}orders/{order_id}/").status_code == 404
    assert bob.post(f"{DESK}orders/{order_id}/cancel/").status_code == 404
    for page in ("", "orders/"):
        assert "Buy 7 ACME" in ann.read(f"{page}?shown={order_id}")
        assert "Buy 7 ACME" not in bob.read(f"{page}?shown={order_id}")
    assert [order.state for order in world.orders_of("ann")] == ["working"]


def test_a_form_without_its_csrf_token_does_nothing(world):
    ann = Visitor(enforce_csrf_checks=True)
    ann.cookies = Visitor().signed_up("ann").cookies
    assert ann.order(size=1).status_code == 403
    assert world.orders_of("ann") == []


def test_the_login_that_serves_players_cannot_set_a_price_or_lift_a_halt(cluster, world):
    with psycopg.connect(cluster.dsn("game", "game_site"), autocommit=True) as conn:
        with pytest.raises(PermissionDenied):
            Earmark(conn).set_price("ACME", 1)
        with pytest.raises(PermissionDenied):
            Earmark(conn).lift_halt("any", "a note")


def test_five_wrong_passwords_lock_that_name_at_that_address_alone(ann):
    Visitor().signed_up("bob")
    assert [Visitor().sign_in("ann", "guess").status_code for _ in range(5)] == [200] * 4 + [429]

    assert "Too many tries" in text(Visitor().sign_in("ann"))
    assert Visitor().sign_in("bob").status_code == 302
    assert Visitor().sign_in("ann", REMOTE_ADDR="127.0.0.2").status_code == 302


@pytest.mark.parametrize(("behind_proxy", "elsewhere"), [(False, 429), (True, 302)])
def test_only_the_proxy_is_believed_about_an_address(ann, behind_proxy, elsewhere):
    def sign_in(password, forwarded):
        return Visitor().sign_in("ann", password, headers={"X-Forwarded-For": forwarded}).status_code

    with override_settings(BEHIND_PROXY=behind_proxy):
        for nth in range(5):
            sign_in("guess", f"127.0.1.{nth}, 127.0.0.2")
        assert sign_in(PASSWORD, "127.0.1.9, 127.0.0.2") == 429
        assert sign_in(PASSWORD, "127.0.0.3") == elsewhere


def test_the_host_gives_a_locked_out_player_a_new_password(ann, host):
    for _ in range(5):
        Visitor().sign_in("ann", "guess")
    host.post(
        "/host/players/1/password/", {"new_password1": "south-sea-1720", "new_password2": "south-sea-1720"}
    )
    assert Visitor().sign_in("ann", "south-sea-1720").status_code == 302
    assert ann.get(DESK).status_code == 302


@pytest.mark.parametrize(
    ("name", "password", "code", "field", "words"),
    [
        ("ANN", PASSWORD, "", "username", "Somebody has that name"),
        ("a\u202eb", PASSWORD, "", "username", "characters that can be seen"),
        ("bob", "password", "", "password1", "too common"),
        ("bob", PASSWORD, "WRONG", "code", "No season has that code"),
    ],
)
def test_a_bad_sign_up_is_explained_beside_its_field(world, ann, name, password, code, field, words):
    assert words in error_beside(Visitor().sign_up(name, password, code), field)
    assert len(world.earmark.accounts()) == 1


def test_markup_in_a_name_stays_text_in_pages(world, host):
    name = "<script>alert(1)</script>"
    model("Season").update(name=name)
    player = Visitor().signed_up(name)
    world.earmark.set_price(name, 1)
    world.wait(10)

    pages = [
        player.get(DESK + path)
        for path in ("", "leaderboard/", f"market/?q={name}", f"market/{name.upper()}")
    ]
    for page in [*pages, player.get("/seasons/"), host.get("/host/seasons/1/")]:
        assert name in text(page)
        assert name not in page.text.lower()


def test_a_formula_in_a_name_stays_text_in_the_csv(world):
    player = Visitor().signed_up("=1+1")
    world.earmark.set_price("@SUM(1)", 10)
    player.order("@SUM(1)", size=3)

    _, buy = csv.DictReader(io.StringIO(player.get(DESK + "history.csv").content.decode("utf-8-sig")))
    assert (buy["player"], buy["symbol"]) == ("'=1+1", "'@SUM(1)")
    assert (float(buy["quantity"]), float(buy["cash"])) == (3, -30)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("market/NOPE", 404),
        ("market/%00", 404),
        ("orders/" + "x" * 200 + "/", 404),
        ("market/?q=%00%25'&page=-1&shown=%00", 200),
        ("orders/?page=" + "9" * 30 + "&shown=%00", 200),
        ("market/ACME?closes=x&sell=%00", 200),
    ],
)
def test_an_odd_address_is_no_fault_of_the_server(ann, path, status):
    assert ann.get(DESK + path).status_code == status


def test_a_poll_after_the_session_has_ended_reloads_the_page(world):
    assert Visitor().get(DESK, headers={"HX-Request": "true"})["HX-Refresh"] == "true"


def test_the_migrations_match_the_models(world):
    call_command("makemigrations", "--check", "--dry-run")


@pytest.mark.parametrize("path", ["/sign-up/", "/sign-in/", "/password/", "/host/players/1/password/"])
def test_an_empty_field_of_a_password_form_says_what_to_enter(ann, host, path):
    page = (Visitor() if "sign" in path else host).post(path, {"code": ""})
    errors = re.findall(r'<p class="error"[^>]*>([^<]+)<', page.text)
    assert len(errors) >= 2
    assert all(error.startswith(("Choose", "Enter", "Type")) for error in errors)


@pytest.mark.parametrize("path", ["/password/", "/host/players/1/password/"])
def test_a_weak_new_password_is_refused_beside_its_field(ann, host, path):
    page = host.post(
        path, {"old_password": PASSWORD, "new_password1": "password", "new_password2": "password"}
    )
    assert "too common" in error_beside(page, "new_password1")
    assert error_beside(page, "new_password2") == ""


def test_a_player_changes_their_password(ann):
    new = {"new_password1": "south-sea-1720", "new_password2": "south-sea-1720"}
    assert "incorrectly" in error_beside(ann.post("/password/", {"old_password": "x", **new}), "old_password")
    assert "is changed" in text(ann.post("/password/", {"old_password": PASSWORD, **new}, follow=True))
    assert Visitor().sign_in("ann", "south-sea-1720").status_code == 302
