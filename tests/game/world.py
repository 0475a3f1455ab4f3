"""What the tests act through: the engine behind the site, and visitors with Django's client or a browser."""

import html
import re
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import psycopg
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from playwright.sync_api import expect

from earmark import Earmark
from earmark.tools.sweeper import drain

START = datetime(2026, 3, 4, 15, tzinfo=UTC)  # a Wednesday, at 10:00 in New York
PASSWORD = "tulip-mania-1637"
DESK = "/seasons/1/"
TICKET = {"side": "buy", "kind": "market", "unit": "quantity", "time_in_force": "gtc"}
YAHOO = """Date,Open,High,Low,Close,Adj Close,Volume
2026-03-02,10.1,10.9,9.8,49.000000,48.31,8100
2026-03-03,10.1,10.9,9.8,50.000000,49.31,8100
"""


def model(name):
    return apps.get_model("paper_game", name).objects


class World:
    """A host, and one open season that fills at the last price. ACME is at 100, and GLOBEX closed at 50."""

    def __init__(self, dsn):
        self.dsn = dsn
        self.reconnect()
        model("User").create_user("host", password=PASSWORD, is_staff=True)
        terms = {"name": "Spring", "fills_at": "last_price", "starting_cash": 100_000, "needs_code": False}
        self.season = model("Season").model.start(self.earmark, "spring", **terms)

    def reconnect(self):
        self.earmark = Earmark(psycopg.connect(self.dsn, autocommit=True))

    def wait(self, seconds=0, **span):
        self.earmark.set_clock(self.earmark.clock() + timedelta(seconds=seconds, **span))
        drain(self.earmark)

    def price(self, symbol, price):
        self.wait(1)
        self.earmark.set_price(symbol, price)
        self.wait(0)

    def account_of(self, name):
        return model("Player").filter(user__username=name).latest("id").account_id

    def orders_of(self, name):
        return self.earmark.orders(self.account_of(name))


def text(response):
    """What a reader sees of a page, on one line."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def error_beside(response, field):
    return html.unescape(re.search(rf'id="id_{field}_error"[^>]*>([^<]*)<', response.text)[1])


def token():
    return uuid4().hex


class Visitor(Client):
    def signed_up(self, name, code=""):
        assert self.sign_up(name, code=code).status_code == 302
        return self

    def sign_up(self, name, password=PASSWORD, code=""):
        return self.post(
            "/sign-up/", {"username": name, "password1": password, "password2": password, "code": code}
        )

    def signed_in(self, name):
        assert self.sign_in(name).status_code == 302
        return self

    def sign_in(self, name, password=PASSWORD, **request):
        return self.post("/sign-in/", {"username": name, "password": password}, **request)

    def order(self, symbol="ACME", desk=DESK, page="market", **fields):
        return self.post(f"{desk}{page}/{symbol}", {"token": token(), **TICKET, **fields}, follow=True)

    def preview(self, symbol="ACME", **fields):
        return self.order(symbol, page="preview", **fields)

    def read(self, path=""):
        response = self.get(path if path.startswith("/") else DESK + path)
        assert response.status_code == 200
        return text(response)

    def upload(self, content, **fields):
        file = SimpleUploadedFile("closes.csv", content.encode() if isinstance(content, str) else content)
        return self.post("/host/prices/", {"closes": file, **fields})


def sign_up(page, name, code=""):
    page.goto("/")
    page.get_by_role("link", name="Sign up").click()
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password, again").fill(PASSWORD)
    page.get_by_label("Season code").fill(code)
    page.get_by_role("button", name="Start playing").click()
    expect(page.get_by_role("heading", name="Your desk")).to_be_visible()
    return page


def sign_in(page, name, password=PASSWORD):
    page.goto("/sign-in/")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator(".menu summary")).to_have_text(name)
    return page


def go(page, tab):
    page.locator(".tabs").get_by_role("link", name=tab).click()


def fill_ticket(page, symbol, size, *choices, **prices):
    go(page, "Market")
    page.get_by_role("link", name=symbol, exact=True).click()
    for choice in choices:
        page.get_by_role("radio", name=choice).check()
    page.get_by_label("How much").fill(str(size))
    if prices.keys() & {"take_profit", "stop_loss"}:
        page.get_by_text("Plan your exit").click()
    for name, price in prices.items():
        page.locator(f"#id_{name}").fill(str(price))


def place(page, *ticket, **prices):
    fill_ticket(page, *ticket, **prices)
    page.get_by_role("button", name="Place order").click()
    expect(page.get_by_role("heading", name="Your order")).to_be_visible()
