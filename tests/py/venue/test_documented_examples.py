"""The code in docs/venues.md, docs/worker.md and docs/alpaca.md, as it stands there."""

import re
import shlex
import shutil
import signal
import sys
from pathlib import Path

import pytest

from earmark.worker import Worker
from venue import acme
from venue.rig import wait_for, worker_process

DOCS = Path(__file__).resolve().parents[3] / "docs"


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def documented_arguments(page):
    return shlex.split(example(page, "sh").splitlines()[-1].removeprefix("earmark worker"))


@pytest.mark.parametrize("loses_replies", [False, True])
def test_the_adapter_carries_an_order_through_its_life(rig, monkeypatch, loses_replies):
    monkeypatch.setitem(sys.modules, "acme", acme)
    module = {}
    exec(example("venues.md", "python"), module)
    venue = module["AcmeVenue"]()
    venue.client.loses_replies = loses_replies
    rig.start(venue)

    def settle():
        rig.drain()
        rig.later()

    rig.buy()
    rig.earmark.place_order("ann", "B", "NONE", "buy", 1, 1)
    settle()
    venue.client.fill(rig.order.venue_order_id, 30, 9)
    rig.earmark.amend_order("ann", "A", "more", 180)
    settle()
    assert rig.order.quantity == 150
    rig.earmark.cancel_order("ann", "A")
    settle()
    rig.assert_books("cancelled", shares=30, available=1730)
    assert rig.earmark.order("ann", "B").state == "rejected"
    assert len(venue.client.orders) == 2


def run_until_working(earmark, page, dsn, folder):
    earmark.connection.execute(example(page, "sql"))
    earmark.place_order("bot", "A", "XYZ", "buy", 1, 10)
    with worker_process(folder / "log", *documented_arguments(page), "--dsn", dsn, cwd=folder) as process:
        wait_for(lambda: earmark.order("bot", "A").state == "working" or process.poll() is not None)
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0, (folder / "log").read_text()
    assert "reports_applied=1" in (folder / "log").read_text()


def test_the_command_runs_the_adapter_and_stops_on_sigterm(rig, tmp_path):
    (tmp_path / "acme_venue.py").write_text(example("venues.md", "python"))
    shutil.copy(acme.__file__, tmp_path)
    run_until_working(rig.earmark, "venues.md", rig.dsn, tmp_path)


@pytest.mark.usefixtures("alpaca_environment")
def test_the_command_runs_alpaca_and_stops_on_sigterm(rig, market, tmp_path):
    run_until_working(rig.earmark, "alpaca.md", rig.dsn, tmp_path)
    assert len(market.orders) == 1


def test_the_handlers_print_and_archive_each_event(earmark, conn, capsys):
    module = {}
    exec(example("worker.md", "python"), module)
    conn.execute("create table archive (kind text, key text)")
    for name in ("Printer", "Archiver"):
        earmark.create_channel(name.lower(), "subscriber", ["news"])
    conn.execute("select earmark.publish_event('news', 'k', 'one', '{}')")
    for name in ("Printer", "Archiver"):
        assert Worker(name.lower(), module[name]()).step(conn) == 1
    assert capsys.readouterr().out == "news k\n"
    assert conn.execute("select * from archive").fetchall() == [("news", "k")]
    assert conn.execute("select * from earmark.messages").fetchall() == []
