"""Players with the game's screens open, against `make play`. The load comes from this machine too.

Each holds three symbols and has two limit orders open. It polls as the page tells it to, and about once a
minute goes to a ticket, previews it, places an order, watches that, and goes on to another screen.
"""

import html
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from typing import Annotated
from urllib.parse import urlencode
from uuid import uuid4

import typer

TARGET_MS = 300
SECONDS_BETWEEN_ORDERS = 60
SECONDS_WATCHING_AN_ORDER = 10
SYMBOLS = ("ANVL", "BRLY", "CMET", "DODO", "FIZZ", "GLOW")
SCREENS = ("", "", "", "", "market/", "market/ANVL", "orders/", "portfolio/", "leaderboard/")
DESK = "/seasons/1/"
_POLLER = re.compile(r'id="poll" hidden hx-get="([^"]*)" hx-trigger="every (\d+)s"')


class Player:
    """A browser, as far as the server can tell: one connection, its cookies, and a poller."""

    def __init__(self, port: int, number: int) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=60)
        self.cookies = SimpleCookie()
        self.chance = random.Random(number)
        self.name = f"player {number}"
        self.poll_path, self.poll_seconds = "", 0
        self.timings: list[tuple[str, float]] = []

    def request(self, kind: str, path: str, form: dict[str, object] | None = None) -> None:
        headers = {"Cookie": "; ".join(f"{name}={each.value}" for name, each in self.cookies.items())}
        if kind in ("poll", "preview"):
            headers["HX-Request"] = "true"
        if form:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            headers["X-CSRFToken"] = self.cookies["game_csrf"].value
        started = time.perf_counter()
        self.connection.request("POST" if form else "GET", path, urlencode(form or {}) or None, headers)
        response = self.connection.getresponse()
        page = response.read().decode()
        self.timings.append((kind, 1000 * (time.perf_counter() - started)))
        if response.status != (302 if kind in ("order", "sign-up") else 200) or response.getheader(
            "HX-Refresh"
        ):
            raise RuntimeError(f"{self.name}: the {kind} at {path} got status {response.status}")
        for cookie in response.headers.get_all("Set-Cookie", []):
            self.cookies.load(cookie)
        if location := response.getheader("Location"):
            self.request("page", location)
        elif poller := _POLLER.search(page):
            self.poll_path, self.poll_seconds = html.unescape(poller[1]), int(poller[2])

    def join(self) -> None:
        password = uuid4().hex
        self.request("page", "/sign-up/")
        self.request(
            "sign-up", "/sign-up/", {"username": self.name, "password1": password, "password2": password}
        )
        for symbol in self.chance.sample(SYMBOLS, 3):
            self.request("order", f"{DESK}market/{symbol}", _ticket())
        for symbol in self.chance.sample(SYMBOLS, 2):
            self.request("order", f"{DESK}market/{symbol}", _ticket(kind="limit", limit_price=1))
        self.connection.close()
        self.timings.clear()

    def play(self, until: float) -> None:
        time.sleep(self.chance.uniform(0, self.poll_seconds))
        while time.monotonic() < until:
            self.request("page", DESK + self.chance.choice(SCREENS))
            self.watch(min(until, time.monotonic() + self.chance.expovariate(1 / SECONDS_BETWEEN_ORDERS)))
            if time.monotonic() < until:
                symbol = self.chance.choice(SYMBOLS)
                self.request("page", f"{DESK}market/{symbol}")
                self.request("preview", f"{DESK}preview/{symbol}", _ticket())
                self.request("order", f"{DESK}market/{symbol}", _ticket())
                self.watch(min(until, time.monotonic() + SECONDS_WATCHING_AN_ORDER))

    def watch(self, until: float) -> None:
        while time.monotonic() + self.poll_seconds < until:
            time.sleep(self.poll_seconds)
            self.request("poll", self.poll_path)
        time.sleep(max(0, until - time.monotonic()))


def _ticket(**fields: object) -> dict[str, object]:
    usual = {"side": "buy", "kind": "market", "unit": "quantity", "size": 10, "time_in_force": "gtc"}
    return {"token": uuid4().hex, **usual, **fields}


@contextmanager
def _game() -> Iterator[int]:
    """Run a new game, and yield its port."""
    with tempfile.TemporaryDirectory(dir="/tmp") as data:
        os.chmod(data, 0o755)
        command = [sys.executable, "-m", "examples.paper_game.local", "--port", "0", "--data", data]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as game:
            try:
                yield next(int(line.rpartition(":")[2]) for line in game.stdout or [] if "Play at" in line)
            finally:
                game.send_signal(signal.SIGTERM)
                game.communicate()


def _percentile(timings: list[float], nth: int) -> float:
    return statistics.quantiles(timings, n=100, method="inclusive")[nth - 1] if timings[1:] else timings[0]


def main(
    players: Annotated[int, typer.Option(min=1, max=500)] = 200,
    seconds: Annotated[int, typer.Option(min=10, max=600)] = 60,
) -> None:
    """Exit with 1 if the 95th percentile of all requests misses the target."""
    with _game() as port:
        crowd = [Player(port, number) for number in range(players)]
        print(f"Signing up {players} players.", flush=True)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(Player.join, crowd))
        print(f"Playing for {seconds} seconds, on {os.cpu_count()} cores.", flush=True)
        until = time.monotonic() + seconds
        with ThreadPoolExecutor(players) as pool:
            list(pool.map(lambda player: player.play(until), crowd))

    by_kind = defaultdict(list)
    for kind, ms in (timing for player in crowd for timing in player.timings):
        by_kind[kind].append(ms)
        by_kind["all"].append(ms)
    print(f"{'Request':8}{'Count':>8}{'p50 ms':>8}{'p95 ms':>8}{'p99 ms':>8}")
    for kind, timings in sorted(by_kind.items()):
        print(f"{kind:8}{len(timings):8}" + "".join(f"{_percentile(timings, n):8.0f}" for n in (50, 95, 99)))
    if _percentile(by_kind["all"], 95) >= TARGET_MS:
        sys.exit(f"The target, a p95 under {TARGET_MS} ms, is missed.")


if __name__ == "__main__":
    typer.run(main)
