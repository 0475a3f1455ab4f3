"""What players and the host do, in a real browser. The tests move the clock, and the pages follow."""

import re

import pytest
from playwright.sync_api import expect

from tests.game.world import DESK, YAHOO, fill_ticket, go, place, sign_in, sign_up

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


@pytest.fixture
def page(world, browse):
    return sign_up(browse(), "ann")


@pytest.fixture
def host_page(world, browse):
    page = sign_in(browse(), "host")
    page.on("dialog", lambda question: question.accept())
    return page


def test_a_player_finds_a_symbol_buys_it_and_sells_it(world, page):
    expect(page.locator("#equity")).to_have_text("100,000.00")
    go(page, "Market")
    page.get_by_role("searchbox").fill("acm")
    expect(page.get_by_role("link", name="GLOBEX")).to_have_count(0)
    page.get_by_role("link", name="ACME").click()
    expect(page.get_by_role("img", name=re.compile(r"Closes: from 90\.00 .* to 98\.00"))).to_be_visible()

    page.get_by_label("How much").fill("5000")
    expect(page.locator("#size-field")).to_contain_text("Not enough cash")
    page.get_by_role("radio", name="Amount").check()
    expect(page.locator("#preview")).to_contain_text("5,000.00")
    expect(page.locator("#size-field")).not_to_contain_text("Not enough cash")
    page.get_by_role("button", name="Place order").click()
    expect(page.locator(".order")).to_contain_text("Bought 50 at 100.00")

    go(page, "Portfolio")
    world.price("ACME", 110)
    expect(page.get_by_role("row", name="ACME")).to_contain_text("+500.00")
    page.get_by_role("link", name="ACME").click()
    page.get_by_role("link", name="Sell all").click()
    expect(page.locator("#preview")).to_contain_text("50 shares")
    page.get_by_role("button", name="Place order").click()
    expect(page.locator("#buying-power")).to_have_text("100,500.00")

    world.wait(10)
    go(page, "Ranking")
    expect(page.get_by_role("row", name="ann")).to_contain_text("100,500.00")
    go(page, "History")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    assert re.findall(",(opening|buy|sell),", download.value.path().read_text()) == ["opening", "buy", "sell"]


def test_a_double_click_and_a_reload_place_one_order(world, page):
    fill_ticket(page, "ACME", 10, "Limit", limit_price=90)
    page.get_by_role("button", name="Place order").dblclick()
    expect(page.get_by_role("heading", name="Your order")).to_be_visible()
    page.reload()
    assert len(world.orders_of("ann")) == 1


def start_a_race(world, page):
    """The venue trades at 90, and the player asks for a cancel before any word of that has arrived."""
    place(page, "ACME", 100, "Limit", limit_price=90)
    world.earmark.configure("paper_delay", "10 seconds")
    world.wait(1)
    world.earmark.set_price("ACME", 90)
    world.earmark.paper_step(world.account_of("ann"))
    page.get_by_role("button", name="Cancel order").click()

    card = page.locator(".order")
    expect(card.locator(".state")).to_have_text("Cancel requested")
    expect(card).to_contain_text("Not cancelled yet")
    expect(card).to_contain_text("9,000.00 stays reserved")
    expect(card).not_to_contain_text("released", ignore_case=True)
    expect(page.locator("#buying-power")).to_have_text("91,000.00")
    expect(page.locator("#equity")).to_have_text("100,000.00")
    return card


def test_a_cancel_loses_the_race_to_a_whole_fill(world, page):
    card = start_a_race(world, page)
    world.wait(20)
    expect(card.locator(".state")).to_have_text("Filled")
    expect(card.locator("li")).to_contain_text(["Order placed", "Cancel requested", "Bought 100 at 90.00"])
    expect(page.locator("#buying-power")).to_have_text("91,000.00")


def test_a_cancel_that_races_a_partial_fill_shows_what_filled_and_what_was_released(world, page):
    world.earmark.configure("paper_partial_rate", 1)
    card = start_a_race(world, page)
    go(page, "Home")
    expect(page.get_by_role("heading", name="Your desk")).to_be_visible()
    world.wait(20)

    filled = sum(fill.quantity for fill in world.earmark.fills(world.account_of("ann")))
    assert 0 < filled < 100
    expect(card.locator(".state")).to_have_text("Cancelled")
    expect(card.locator("footer dd")).to_have_text(
        [f"{filled} of 100", "90.00", f"{90 * (100 - filled):,.2f}"]
    )
    expect(page.locator("#buying-power")).to_have_text(f"{100_000 - 90 * filled:,.2f}")


def test_a_stop_loss_sells_and_its_take_profit_is_cancelled(world, page):
    place(page, "ACME", 10, take_profit=120, stop_loss=90)
    world.price("ACME", 85)
    expect(page.locator(".order .state")).to_have_text(["Filled", "Cancelled", "Filled"])
    expect(page.locator("#equity")).to_have_text("99,850.00")


def test_an_order_is_placed_and_cancelled_by_keyboard_and_polls_keep_the_focus(world, page):
    def tab_to(selector):
        expect(page.locator(selector)).to_be_visible()
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        raise AssertionError(f"Tab never reaches {selector}")

    tab_to("#quote-1")
    world.price("ACME", 101)
    expect(page.get_by_role("row", name="ACME")).to_contain_text("101.00")
    page.keyboard.press("Enter")
    tab_to("[value=market]")
    page.keyboard.press("ArrowRight")
    tab_to("#id_limit_price")
    page.keyboard.type("90")
    tab_to("#id_size")
    page.keyboard.type("10\n")
    tab_to(".order button")
    page.keyboard.press("Enter")
    expect(page.locator(".order .state")).to_have_text("Cancelled")


def test_the_site_says_when_the_database_is_away_and_recovers_by_itself(cluster, world, page):
    arriving = page.context.new_page()
    cluster.stop()
    try:
        expect(page.get_by_role("alert")).to_contain_text("The database is away")
        assert arriving.goto("/no-such-page").status == 503
        assert arriving.goto(DESK).status == 503
        expect(arriving.get_by_role("heading")).to_have_text("The database is away")
    finally:
        cluster.start()
    world.reconnect()
    world.price("ACME", 123)
    for each in (page, arriving):
        expect(each.get_by_role("row", name="ACME")).to_contain_text("123.00")
        expect(each.locator("#away")).to_be_hidden()


def test_a_class_plays_a_season_on_daily_closes(world, host_page, browse):
    def upload(content):
        go(host_page, "Prices")
        file = {"name": "NEW.csv", "mimeType": "text/csv", "buffer": content.encode()}
        host_page.get_by_label("Files").set_input_files(file)
        host_page.get_by_label("Symbol").fill("NEW")
        host_page.get_by_role("button", name="Upload").click()
        expect(host_page.get_by_role("status")).to_contain_text("Loaded 1 symbol")
        expect(host_page.get_by_label("Symbol")).to_be_empty()

    host_page.get_by_label("Name").fill("Year 11")
    host_page.get_by_label("Starting cash").fill("10000")
    host_page.get_by_role("button", name="Start the season").click()
    code = host_page.locator("#code").inner_text()
    upload(YAHOO)

    page = sign_up(browse(timezone_id="America/New_York", **PHONE), "bob", code)
    fill_ticket(page, "NEW", 100)
    expect(page.locator("#preview")).to_contain_text("the close on Wed 4 Mar, 16:00 EST")
    page.get_by_role("button", name="Place order").click()
    expect(page.locator("#buying-power")).to_have_text("4,750.00")

    world.wait(hours=7)
    page.get_by_role("button", name="Cancel order").click()  # after the bell, and so too late
    expect(page.locator(".order .state")).to_have_text("Cancel requested")
    upload(YAHOO + "2026-03-04,1,1,1,52,52,1\n")
    world.wait(1)
    expect(page.locator(".order")).to_contain_text("Bought 100 at 52.00")


def test_the_host_records_a_dividend_and_a_split(world, page, host_page):
    place(page, "ACME", 10)
    go(host_page, "Splits & dividends")
    for kind, label, value in (("dividend", "Cash for each share", "1.50"), ("split", "New shares", "4")):
        world.wait(1)
        host_page.locator(f"#id_{kind}-symbol").fill("ACME")
        host_page.get_by_label(label).fill(value)
        host_page.get_by_role("button", name=f"Record the {kind}").click()
        expect(host_page.get_by_role("status")).to_have_text(f"The {kind} of ACME is recorded.")
    go(page, "History")
    expect(page.get_by_role("row", name="Dividend ACME")).to_contain_text("+15.00")
    expect(page.get_by_role("row", name="Split ACME")).to_contain_text("+30")
    expect(page.locator("#equity")).to_have_text("100,015.00")


def test_the_host_freezes_a_player_and_sees_an_incident(world, page, host_page):
    place(page, "ACME", 10, "Limit", limit_price=90)
    host_page.get_by_role("link", name="Spring").click()
    host_page.get_by_role("button", name="Freeze").click()
    expect(host_page.get_by_role("row", name="ann")).to_contain_text("Frozen")
    world.wait(1)
    expect(page.get_by_text("Your host has frozen your account")).to_be_visible()
    expect(page.locator(".order .state")).to_have_text("Cancelled")
    host_page.get_by_role("button", name="Unfreeze").click()
    expect(host_page.get_by_role("status")).to_contain_text("can trade again")
    place(page, "ACME", 1)

    world.earmark.report_fill(world.account_of("ann"), "unheard-of", "f1", 1, 1, world.earmark.clock())
    go(host_page, "Health")
    expect(host_page.get_by_role("row", name="Unknown order: ann")).to_be_visible()


def test_every_screen_fits_a_phone_and_follows_the_dark(world, browse):
    page = sign_in(browse(color_scheme="dark", **PHONE), "host")
    page.goto("/seasons/")
    page.get_by_role("button", name="Join").click()
    place(page, "ACME", 12345, "Amount", take_profit=120, stop_loss=90)
    world.wait(10)
    mine = ("", "market/", "market/ACME", "orders/", "portfolio/", "history/", "leaderboard/")
    hosts = ("", "seasons/1/", "prices/", "actions/", "health/")
    too_wide = (
        "[...document.querySelectorAll('html, .card')].filter(e => e.scrollWidth > e.clientWidth).length"
    )
    for path in (page.url, *(DESK + each for each in mine), *(f"/host/{each}" for each in hosts)):
        assert page.goto(path).ok
        assert page.evaluate(too_wide) == 0, path
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", background))) < 64
