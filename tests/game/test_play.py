"""`make play` itself, on the real clock."""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.game.world import go, place, sign_in, sign_up

PLAY = [sys.executable, "-m", "examples.paper_game.local"]


@pytest.fixture
def data():
    # Not under tmp_path, which the user that PostgreSQL runs as may be unable to enter.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder, "game")


@contextmanager
def playing(data):
    """Yield the address and the host's password, and end as Ctrl-C does."""
    command = ["make", "play", "PORT=0", f"DATA={data}", f"BIN={Path(sys.executable).parent}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as make:
        try:
            line = next(line for line in make.stdout if "Host at" in line)
            postmaster = int((data / "postgresql/postmaster.pid").read_text().split()[0])
            yield re.search(r"(http://[\d.:]+)/host/ .*password: (\S+)\)", line).groups()
        finally:
            os.killpg(make.pid, signal.SIGINT)
            farewell = make.stdout.read()
    assert "Stopped" in farewell
    for left in (postmaster, -make.pid):
        with pytest.raises(ProcessLookupError):
            os.kill(left, 0)


def test_the_market_moves_by_itself_and_the_game_is_kept_between_runs(browse, data):
    with playing(data) as (url, password):
        page = sign_up(browse(url), "ann")
        expect(page.get_by_text("Made-up market")).to_be_visible()
        page.get_by_role("link", name="MOON").click()
        expect(page.locator("#price")).not_to_have_text(page.locator("#price").inner_text())

        second = subprocess.run([*PLAY, "--port", "0", "--data", data], capture_output=True, text=True)
        assert "is in use" in second.stderr

        place(page, "MOON", 3)
        expect(page.locator(".order .state")).to_have_text("Filled")
        page.close()

    with playing(data) as (url, _):
        page = sign_in(browse(url), "ann")
        go(page, "Portfolio")
        expect(page.get_by_role("row", name="MOON")).to_contain_text("3 shares")
        page.get_by_text("ann", exact=True).click()
        page.get_by_role("button", name="Sign out").click()
        expect(sign_in(page, "host", password).get_by_role("row", name="Practice")).to_be_visible()


def test_a_port_that_is_taken_is_named_with_the_way_out(data):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = subprocess.run([*PLAY, "--port", str(port), "--data", data], capture_output=True, text=True)
    assert done.returncode == 1
    assert f"Port {port} cannot be used" in done.stderr and "PORT=" in done.stderr
