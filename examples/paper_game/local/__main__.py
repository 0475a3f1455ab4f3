"""`make play`: a private PostgreSQL, the site on loopback, and a market that moves, until Ctrl-C."""

import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import django
import psycopg
import typer
from django.core.management import call_command

from earmark import Earmark, EarmarkError
from earmark.tools.cluster import OWNER, Cluster
from examples.paper_game.local import database
from examples.paper_game.local.market import Market

BEAT_SECONDS = 2
# Before version 1.5, pg_cron starts a job on the next minute.
CRON_STARTS_WITHIN_SECONDS = 65
# PostgreSQL does not run as root, and the user that it runs as may be unable to enter root's checkout.
DATA = Path("/var/lib/earmark-play") if os.geteuid() == 0 else Path(".play")


class Prices(StrEnum):
    MADE_UP = "made-up"
    NONE = "none"


def play(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    data: Annotated[Path, typer.Option(help="The folder that keeps the game between runs.")] = DATA,
    market: Annotated[Prices, typer.Option(help="With none, the host uploads prices.")] = Prices.MADE_UP,
) -> None:
    """Run the trading game on this machine."""
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, signal.default_int_handler)
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=1024)
    except OSError as error:
        sys.exit(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Try: make play PORT={port + 1}"
        )
    print(f"Starting the game. Its data is in {data}", flush=True)
    try:
        with listener, Cluster(fsync=True, cron_database=database.NAME, data=data / "postgresql") as cluster:
            _serve(cluster, listener, data, made_up=market is Prices.MADE_UP)
    except KeyboardInterrupt:
        pass
    except (EarmarkError, OSError) as error:
        sys.exit(f"The game could not start: {error}")
    print("\nStopped. The game is kept for next time.")


def _serve(cluster: Cluster, listener: socket.socket, data: Path, *, made_up: bool) -> None:
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    secret, password = _kept(data / "secret-key", 40), _kept(data / "host-password", 9)
    database.prepare(cluster)
    os.environ.update(
        database.environment(cluster, url, secret), GAME_MADE_UP_MARKET="yes" if made_up else "no"
    )
    django.setup()
    call_command("migrate", verbosity=0)
    from examples.paper_game.local import first_run  # Models can be imported only now.

    if not first_run.ensure_host(password):
        password = "the one that you set"
    stopping = threading.Event()
    try:
        _keep_time(cluster, stopping)
        if made_up:
            _repeat(Market(secret).tick, cluster.dsn(database.NAME, "game_feed"), stopping.wait)
            first_run.ensure_practice()
        print(f"\n  Play at  {url}\n  Host at  {url}/host/  (name: {first_run.HOST}, password: {password})")
        print("\nCtrl-C stops it.", flush=True)
        _run_site(listener)
    finally:
        stopping.set()


def _run_site(listener: socket.socket) -> None:
    """Run the server that README.md has for a real game."""
    options = ["--config", "python:examples.paper_game.server", "--bind", f"fd://{listener.fileno()}"]
    site = subprocess.Popen([sys.executable, "-m", "gunicorn", *options], pass_fds=[listener.fileno()])
    try:
        if site.wait() != 0:
            sys.exit("The site has failed. The cause is above.")
    finally:
        site.send_signal(signal.SIGINT)
        site.wait()


def _kept(path: Path, size: int) -> str:
    """Return a secret, which is made on the first run."""
    if not path.exists():
        path.touch(mode=0o600)
        path.write_text(secrets.token_urlsafe(size))
    return path.read_text().strip()


def _keep_time(cluster: Cluster, stopping: threading.Event) -> None:
    """Have pg_cron sweep, and stand in for it until it does."""
    dsn, until = cluster.dsn(database.NAME, OWNER), float("inf")
    if cluster.has_extension("pg_cron"):
        cluster.enable_cron()
        with psycopg.connect(dsn, autocommit=True) as conn:
            Earmark(conn).schedule_sweep(f"{BEAT_SECONDS} seconds")
        until = time.monotonic() + CRON_STARTS_WITHIN_SECONDS

    def sweep(earmark: Earmark) -> None:
        earmark.sweep()

    _repeat(sweep, dsn, lambda seconds: stopping.wait(seconds) or time.monotonic() > until)


def _repeat(work: Callable[[Earmark], None], dsn: str, is_over_after: Callable[[float], bool]) -> None:
    """Do some work now, and then on each beat in the background. It outlasts a restart of the database."""
    with psycopg.connect(dsn, autocommit=True) as conn:
        work(Earmark(conn))

    def go_on() -> None:
        while not is_over_after(BEAT_SECONDS):
            try:
                with psycopg.connect(dsn, autocommit=True) as conn:
                    while not is_over_after(BEAT_SECONDS):
                        work(Earmark(conn))
            except (psycopg.Error, EarmarkError) as error:
                if not is_over_after(0):
                    logging.error("%s failed, and will be tried again: %s", work.__qualname__, error)

    threading.Thread(target=go_on, daemon=True).start()


typer.run(play)
