"""The host's pages, and what players then see."""

import pytest
from django.test import override_settings

from tests.game.world import YAHOO, Visitor, error_beside, model, text, token

AUTUMN = {"name": "Autumn", "starting_cash": "5000", "fills_at": "next_price", "needs_code": "on"}


def record(host, kind, **fields):
    fields = {"token": token(), "symbol": "acme", **fields}
    return host.post(
        "/host/actions/", {f"{kind}-{name}": value for name, value in fields.items()}, follow=True
    )


def test_a_season_that_is_sent_twice_starts_once(host):
    form = {"token": token(), **AUTUMN}
    assert host.post("/host/", form).url == host.post("/host/", form).url
    assert model("Season").filter(name="Autumn").count() == 1


def test_a_player_has_one_account_in_each_season_however_often_they_join(world, ann, host):
    host.post("/host/", {"token": token(), **AUTUMN})
    code = model("Season").get(name="Autumn").code
    for typed in (code, f" {code.lower()} "):
        ann.post("/seasons/", {"code": typed})
    world.wait(10)
    assert "Equity 5,000.00" in ann.read("/seasons/2/")
    assert "Equity 100,000.00" in ann.read("/seasons/1/")
    assert ann.read("/seasons/2/leaderboard/").count("ann You") == 1


def test_the_link_to_a_season_fills_in_its_code_for_a_visitor_and_for_a_player(ann):
    for each in (Visitor(), ann):
        assert 'value="ABC123"' in each.get("/sign-up/?code=ABC123", follow=True).text


def test_with_no_open_season_signing_up_needs_a_code(world):
    model("Season").update(needs_code=True)
    assert "Enter your host's code" in error_beside(Visitor().sign_up("ann"), "code")


def test_the_leaderboard_and_the_header_rank_by_equity(world, ann):
    bob = Visitor().signed_up("bob")
    bob.order(size=10)
    world.price("ACME", 120)
    world.wait(10)
    assert "1 bob 100,200.00 2 ann You 100,000.00" in ann.read("leaderboard/")
    assert "Rank #2" in ann.read()


@pytest.mark.parametrize(
    ("content", "fields", "field", "words"),
    [
        (YAHOO, {}, "symbol", "Type the symbol here"),
        (YAHOO, {"symbol": "NEW", "calendar": "NOWHERE"}, "calendar", "NOWHERE"),
        ("Date,Close\n01/02/2026,10\n02/02/2026,11\n", {"symbol": "NEW"}, "day_first", "which comes first"),
        (YAHOO + "2026-02-27,1,1,1,oops,1,1\n", {"symbol": "NEW"}, "closes", "line 4"),
        (b"PK\x03\x04\x00\xff\xfe", {"symbol": "NEW"}, "closes", "Nothing was loaded"),
        ("", {"symbol": "NEW"}, "closes", "empty"),
    ],
)
def test_a_file_that_cannot_be_read_loads_nothing_and_says_why(world, host, content, fields, field, words):
    assert words in error_beside(host.upload(content, **fields), field)
    assert world.earmark.prices("NEW") == []


def test_an_upload_names_the_rows_that_it_passed_over(host):
    page = text(host.upload(YAHOO + "2026-02-27,null,null,null,null,null,null\n", symbol="NEW"))
    assert "NEW: 2 closes, from 2 Mar 2026 to 3 Mar 2026. The last is 50.00." in page
    assert "closes.csv, line 4" in page


def test_a_split_counts_once_keeps_equity_and_can_be_undone(world, ann, host):
    ann.order(size=10)
    world.wait(1)
    split = {"token": token(), "new_shares": 4, "old_shares": 1}
    for _ in range(2):
        record(host, "split", **split)
        world.wait(1)
    page = ann.read("portfolio/")
    assert "ACME 40 shares 25.00 1,000.00" in page
    assert "Equity 100,000.00" in page

    host.post("/host/actions/void/", {"action_id": split["token"]})
    assert "ACME 10 shares 100.00 1,000.00" in ann.read("portfolio/")


def test_an_action_with_a_day_takes_effect_when_that_session_opens(world, host):
    host.upload(YAHOO, symbol="NEW", calendar="xnys")
    assert "From Mon 9 Mar, 13:30 UTC" in text(
        record(host, "dividend", symbol="NEW", amount=1, day="2026-03-09")
    )
    saturday = record(host, "dividend", symbol="NEW", amount=1, day="2026-03-07")
    assert "no session" in error_beside(saturday, "dividend-day")


def test_a_symbols_page_names_its_dividend(ann, host):
    record(host, "dividend", amount=1)
    assert "Dividend of 1.00 a share, from Wed 4 Mar" in ann.read("market/ACME")


def test_a_made_up_symbol_is_neither_split_nor_unsplit_in_the_past(world, host):
    world.earmark.set_price("MOON", 300)
    split = {"token": token(), "symbol": "MOON", "new_shares": 2, "old_shares": 1}
    with override_settings(MADE_UP_MARKET=True):
        assert "later day" in error_beside(record(host, "split", **split, day="2026-03-04"), "split-day")
        assert "is recorded" in text(record(host, "split", **split))
        host.post("/host/actions/void/", {"action_id": split["token"]})
    assert [action.voided_at for action in world.earmark.corporate_actions()] == [None]


def test_the_upload_offers_the_exchange_that_is_in_use(host):
    host.upload(YAHOO, symbol="NEW", calendar="XLON")
    assert 'value="XLON"' in host.get("/host/prices/").text


def test_an_action_on_a_mistyped_symbol_is_refused(world, host):
    assert "has no ACNE" in error_beside(record(host, "dividend", symbol="ACNE", amount=1), "dividend-symbol")
    assert world.earmark.corporate_actions() == []


def test_a_player_can_be_frozen_again_and_nobody_else_is(world, ann, host):
    bob = Visitor().signed_up("bob")
    for step in ("freeze", "freeze", "unfreeze", "freeze"):
        host.post(f"/host/players/1/{step}/")
    assert "frozen your account" in text(ann.order(size=1))
    assert "frozen" not in text(bob.order(size=1))
    assert (len(world.orders_of("ann")), len(world.orders_of("bob"))) == (0, 1)
