"""The game on a private cluster, with a fresh database and a frozen clock for each test."""

import os
import shutil
import signal
import threading
from datetime import timedelta

import django
import psycopg
import pytest
from django.conf import settings
from django.core.management import call_command
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.core.wsgi import get_wsgi_application
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from earmark import Earmark
from earmark.tools.cluster import OWNER, Cluster
from examples.paper_game.local import database
from tests.game.world import START, Visitor, World

for _name in [name for name in os.environ if name.startswith("PG") and name != "PG_BIN"]:
    del os.environ[_name]
# Playwright keeps an event loop in the tests' thread, which Django would take for asynchronous code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
# A shell starts a background job with SIGINT ignored, and the game that we interrupt would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)
expect.set_options(timeout=60_000)

QUIET_CHROMIUM = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="session")
def cluster():
    with Cluster(cron=False) as running:
        database.prepare(running)
        os.environ.update(database.environment(running, "http://127.0.0.1", "a secret for the tests"))
        django.setup()
        settings.ALLOWED_HOSTS.append("testserver")
        settings.PASSWORD_HASHERS = [
            "django.contrib.auth.hashers.MD5PasswordHasher",
            *settings.PASSWORD_HASHERS,
        ]
        call_command("migrate", verbosity=0)
        connections.close_all()
        with psycopg.connect(running.dsn(database.NAME, OWNER)) as conn:
            operator = Earmark(conn)
            operator.configure("allow_set_clock", True)
            operator.configure("paper_partial_rate", 0)
            operator.set_clock(START)
            for symbol, closes in {"ACME": (90, 95, 98), "GLOBEX": (52, 51, 50)}.items():
                for days_ago, close in zip((3, 2, 1), closes, strict=True):
                    operator.set_price(symbol, close, START - timedelta(days=days_ago), "end_of_day")
            operator.set_price("ACME", 100)
        running.execute(f"alter database {database.NAME} rename to prepared")
        yield running


@pytest.fixture
def world(cluster):
    dsn = cluster.create_database(database.NAME, template="prepared")
    yield World(dsn)
    connections.close_all()
    cluster.drop_database(database.NAME)


@pytest.fixture
def ann(world):
    return Visitor().signed_up("ann")


@pytest.fixture
def host(world):
    return Visitor().signed_in("host")


@pytest.fixture(scope="session")
def site(cluster):
    """The address of the site."""
    with ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler) as server:
        server.set_app(get_wsgi_application())
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def chromium():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "Chromium is not on PATH. Install it, or set CHROMIUM to its path."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET_CHROMIUM)


@pytest.fixture
def browse(chromium, site):
    """Open a page with cookies of its own. A script's error, or a request to another host, fails the test."""
    contexts, faults = [], []

    def open_page(base_url=site, **options):
        contexts.append(chromium.new_context(base_url=base_url, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(("data:", base_url)) or faults.append(sent.url))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
