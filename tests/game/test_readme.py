"""The commands that the README has for a real game, each under the login that it names."""

import os
import socket
import subprocess
import sys
from http.client import HTTPConnection

from tests.game.world import PASSWORD, YAHOO, Visitor


def run(*command, **env):
    subprocess.run([sys.executable, "-m", *command], env=os.environ | env, check=True)


def test_createsuperuser_makes_a_host(world):
    command = ["examples.paper_game", "createsuperuser", "--no-input", "--username", "teacher"]
    run(*command, DJANGO_SUPERUSER_PASSWORD=PASSWORD)
    assert "Start a season" in Visitor().signed_in("teacher").read("/host/")


def test_the_feed_loads_the_evening_closes(cluster, ann, tmp_path):
    feed = cluster.dsn("game", "game_feed")
    (tmp_path / "new.csv").write_text(YAHOO)
    run("earmark", "calendar", "XNYS", "--from", "2026-01-01", "--to", "2026-12-31", "--dsn", feed)
    run("earmark", "prices", "--calendar", "XNYS", "--symbol", "NEW", tmp_path / "new.csv", "--dsn", feed)
    assert "NEW 50.00 Close, 18 h ago" in ann.read("market/")


def test_the_sample_file_loads(world):
    run("earmark", "prices", "examples/paper_game/closes.csv", "--dsn", world.dsn)
    assert world.earmark.prices("INITECH")[0].price == 12.5


def test_behind_a_proxy_the_server_answers_to_its_own_name_with_secure_cookies(world):
    def get(path, host):
        connection = HTTPConnection(*listener.getsockname(), timeout=120)
        connection.request("GET", path, headers={"Host": host, "X-Forwarded-Proto": "https"})
        return connection.getresponse()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = ["--config", "python:examples.paper_game.server", "--bind", f"fd://{listener.fileno()}"]
        server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options],
            env=os.environ | {"GAME_URL": "https://game.example"},
            pass_fds=[listener.fileno()],
        )
        try:
            assert "Secure" in get("/sign-in/", "game.example").getheader("Set-Cookie")
            assert get("/static/django_htmx/htmx-2.min.js", "game.example").status == 200
            assert get("/sign-in/", "other.example").status == 400
        finally:
            server.terminate()
            server.wait()
