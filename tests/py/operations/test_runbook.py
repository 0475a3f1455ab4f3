"""Stages each fault of docs/runbook.md, sees it show, and runs the entry's commands as written."""

import itertools
import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import psycopg
import pytest

import in_flight
import releases
from earmark import Earmark
from earmark.tools.cluster import Cluster
from earmark.worker import Worker
from earmark.worker.venue import Accepted, Fill, VenueHandler
from earmark.worker.venue.commands import read_command
from operations import my_broker
from operations.scenes import (
    NOON,
    alerts,
    break_releases,
    buy,
    fail_a_cost,
    open_shop,
    subscribe,
    troubles,
    unmatched_fill,
    wait,
)
from pages import check, examples_in, point_at
from scripts.interface import promises
from waiting import wait_until

RUNBOOK = (releases.REPOSITORY / "docs/runbook.md").read_text(encoding="utf-8")
ENTRIES = {section.partition("\n")[0]: section for section in RUNBOOK.split("\n## ")[1:]}


class Entry:
    """An entry's blocks, to be run in order."""

    def __init__(self, title):
        self.blocks = examples_in(re.sub(r"(?m)^```sh$", "<!-- run -->\n```sh", ENTRIES[title]))

    def run(self, count=1, expected=None):
        blocks = [self.blocks.pop(0) for _ in range(count)]
        check([replace(block, expected=expected or block.expected) for block in blocks])

    @contextmanager
    def running(self):
        with subprocess.Popen(["bash", "-c", f"exec {self.blocks.pop(0).code}"]) as process:
            try:
                yield
            finally:
                process.terminate()


@pytest.fixture
def entry(request, cluster, dsn, monkeypatch, tmp_path):
    """The entry that the test is named for. The test must run all of it."""
    (title,) = [title for title in ENTRIES if name_of_test(title) == request.node.name]
    point_at(cluster, dsn, monkeypatch, tmp_path)
    shutil.copy(my_broker.__file__, tmp_path)
    return Entry(title)


def name_of_test(title):
    return "test_" + "_".join(re.findall(r"\w+", title.lower()))


def ends_well(entry, earmark, available):
    assert entry.blocks == []
    assert (earmark.account("ann").available, earmark.account("ann").reserved) == (available, 0)
    assert earmark.check_invariants() == []
    assert troubles(earmark) == {}


def test_every_entry_has_a_test():
    assert set(map(name_of_test, ENTRIES)) <= set(globals())


def test_stop_everything_now(entry, shop):
    buy(shop)
    entry.run(2)
    assert shop.place_order("ann", "o2", "ACME", "buy", 1, 1).reason == "halted"
    entry.run()
    assert shop.order("ann", "o1").reason == "halted"
    ends_well(entry, shop, 2000)


def test_why_is_my_money_still_reserved(entry, shop):
    buy(shop)
    buy(shop, "done", 1)
    shop.report_fill("ann", "done", "f1", 1, 10, NOON)
    shop.report_accepted("ann", "o1")
    shop.cancel_order("ann", "o1")
    entry.run()
    shop.report_cancelled("ann", "o1", NOON, 0)
    ends_well(entry, shop, 1990)


@pytest.mark.slow
def test_pg_cron_stops(needs_pg_cron, entry, monkeypatch, tmp_path):
    def cancel(order_id):
        buy(shop, order_id)
        shop.report_cancelled("ann", order_id, shop.clock() - timedelta(seconds=30))

    with Cluster(cron_database="app") as cluster:
        dsn = cluster.create_database("app", install=True)
        cluster.enable_cron()
        point_at(cluster, dsn, monkeypatch, tmp_path)
        with psycopg.connect(dsn, autocommit=True) as conn:
            shop = open_shop(Earmark(conn))
            cluster.execute("select earmark.schedule_sweep(); update cron.job set active = false", "app")
            cancel("o1")
            wait(shop, 61)
            assert troubles(shop) == {"overdue_deadlines": "critical", "sweep_job": "warning"}

            entry.run()
            assert shop.account("ann").reserved == 0
            entry.run(expected="... earmark sweep app | f ...")
            entry.run()
            cancel("o2")
            wait_until(lambda: shop.account("ann").reserved == 0, seconds=150)
            ends_well(entry, shop, 2000)


def test_a_worker_stops(entry, shop):
    subscribe(shop)
    buy(shop, "o1", 10)
    my_broker.venue.send(read_command(*shop.claim_messages("exchange")))
    buy(shop, "o2", 20)
    wait(shop, 300)
    assert troubles(shop) == {"unclaimed_messages exchange": "critical"}
    shop.sweep()
    wait(shop, 30)
    assert alerts(shop) == [("alert.opened", "unanswered")]

    entry.run()
    with entry.running():
        wait_until(lambda: shop.account("ann").reserved == 0)
    assert sorted(my_broker.orders_received()) == ["o1", "o2"]
    assert alerts(shop) == [("alert.resolved", "unanswered")]
    ends_well(entry, shop, 1700)


def test_a_due_item_fails_or_is_too_slow(entry, shop, conn):
    fail_a_cost(shop, conn)
    assert troubles(shop) == {"failing_due_items": "warning"}
    entry.run()
    conn.execute("alter table earmark_private.positions drop constraint broken")
    wait(shop, 5)
    shop.sweep()
    ends_well(entry, shop, 2000)


def test_a_release_keeps_failing(entry, shop, conn):
    subscribe(shop)
    buy(shop)
    shop.report_cancelled("ann", "o1", NOON)
    break_releases(conn)
    wait(shop, 30)
    assert [shop.sweep().failed for _ in range(3)] == [1, 1, 1]
    wait(shop, 30)
    assert alerts(shop) == [("alert.opened", "release_failing")]
    assert troubles(shop) == {"open_incidents": "critical"}
    assert shop.account("ann").reserved == 1000

    entry.run()
    conn.execute("drop function public.refuse cascade")
    entry.run()
    assert alerts(shop) == [("alert.resolved", "release_failing")]
    ends_well(entry, shop, 2000)


def test_the_venue_sends_a_fill_for_an_order_that_nobody_knows(entry, shop):
    subscribe(shop)
    unmatched_fill(shop, "by-phone")
    unmatched_fill(shop, "not-ours")
    wait(shop, 30)
    assert alerts(shop) == [("alert.opened", "unknown_order")] * 2

    entry.run(3)
    assert alerts(shop) == [("alert.resolved", "unknown_order")] * 2
    assert [(position.symbol, position.quantity) for position in shop.positions("ann")] == [("AAPL", 10)]
    ends_well(entry, shop, 1900)


class Reporting:
    """A worker whose venue's next poll gives `news`, or raises it."""

    def __init__(self, conn):
        self.news, self._seconds, self._conn = [], 0, conn
        self._worker = Worker("exchange", VenueHandler(self), clock=lambda: self._seconds)

    def send(self, command):
        return [Accepted(command.ref, "V1")]

    def poll(self):
        if isinstance(self.news, Exception):
            raise self.news
        news, self.news = self.news, []
        return news

    def step(self, news=None, after=0):
        self.news, self._seconds = news or [], self._seconds + after
        self._worker.step(self._conn)


def test_a_report_cannot_be_read(entry, shop, conn):
    subscribe(shop)
    buy(shop)
    worker = Reporting(conn)
    worker.step([Fill("V1", "f1", 100.0, 10, NOON)])
    wait(shop, 30)
    assert alerts(shop) == [("alert.opened", "unreadable_report")]

    entry.run(3)
    assert alerts(shop) == [("alert.resolved", "unreadable_report")]
    worker.step([Fill("V1", "f1", 100, 10, NOON)])
    ends_well(entry, shop, 1000)


def test_reports_wait_to_be_stored(entry, shop, conn):
    subscribe(shop)
    buy(shop)
    break_releases(conn)
    worker = Reporting(conn)
    worker.step([Fill("V1", "f1", 100, 10, NOON)])
    wait(shop, 30)
    assert alerts(shop) == [("alert.opened", "deferred_reports")]

    entry.run()
    conn.execute("drop function public.refuse cascade")
    worker.step(after=10)
    assert alerts(shop) == [("alert.resolved", "deferred_reports")]
    ends_well(entry, shop, 1000)


def test_a_worker_cannot_poll_its_venue(entry, shop, conn):
    subscribe(shop)
    buy(shop)
    worker = Reporting(conn)
    for _ in range(3):
        worker.step(PermissionError("the key has expired"), after=15)
    wait(shop, 30)
    assert alerts(shop) == [("alert.opened", "poll_failing")]

    entry.run(2)
    worker.step([Fill("V1", "f1", 100, 10, NOON)], after=30)
    assert alerts(shop) == [("alert.resolved", "poll_failing")]
    entry.run()
    ends_well(entry, shop, 1000)


def test_the_venue_loses_an_order(entry, shop):
    subscribe(shop)
    buy(shop)
    shop.claim_messages("exchange")
    wait(shop, 300)
    (message,) = shop.claim_messages("exchange")
    shop.sweep()
    wait(shop, 30)
    assert alerts(shop) == [("alert.opened", "unanswered")]
    assert troubles(shop) == {"open_incidents": "critical"}

    entry.run(expected=f"... submit | 2 | {message.payload['ref']} ...")
    entry.run()
    assert alerts(shop) == [("alert.resolved", "unanswered")]
    ends_well(entry, shop, 2000)


@contextmanager
def trading(dsn, accounts):
    """Each account trades without a pause. At the end, no call has failed and every order is filled."""
    started, stop = threading.Barrier(len(accounts) + 1, timeout=60), threading.Event()

    def trade(account_id):
        with psycopg.connect(dsn, autocommit=True) as conn:
            earmark = Earmark(conn)
            earmark.open_account(account_id, 10**9, "exchange")
            started.wait()
            for count in itertools.count(1):
                last = stop.is_set()
                earmark.place_order(account_id, f"o{count}", "AAPL", "buy", 1, 10)
                earmark.report_fill(account_id, f"o{count}", "f1", 1, 10, NOON)
                earmark.withdraw(account_id, f"t{count}", 1)
                if last:
                    assert earmark.account(account_id).available == 10**9 - 11 * count
                    return

    with ThreadPoolExecutor(len(accounts)) as pool:
        traders = [pool.submit(trade, account_id) for account_id in accounts]
        try:
            started.wait()
            yield
        finally:
            stop.set()
    for trader in traders:
        trader.result()


@pytest.mark.slow
def test_an_upgrade_under_load(entry, shop, dsn, superuser_dsn, monkeypatch, tmp_path):
    later = releases.of_today(tmp_path / "later", releases.LATER_MIGRATION)
    monkeypatch.setenv("PYTHONPATH", str(later / "driver"))
    installed = shop.schema_version()
    shop.configure("health_snapshot_age", 100)
    with trading(dsn, ["bob", "cat"]):
        with psycopg.connect(superuser_dsn, application_name="report") as report:
            report.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            report.execute("select * from earmark.ledger")
            entry.run()
            assert shop.schema_version() == installed
            wait_until(lambda: troubles(shop) == {"old_snapshot": "warning"})
            entry.run(expected=f"... {report.info.backend_pid} | postgres | report ...")
        entry.run()
    assert shop.schema_version() == 9000
    shop.configure("health_snapshot_age", 1_000_000)
    ends_well(entry, shop, 2000)


def contents(conn):
    tables = "select format('%I.%I', schemaname, tablename) from pg_tables where schemaname ~ '^earmark'"
    return {
        table: sorted(conn.execute(f"select t::text from {table} as t"))
        for (table,) in conn.execute(tables).fetchall()
    }


def test_a_restore(entry, monkeypatch, tmp_path):
    with Cluster(cron_database="app") as old, Cluster(cron_database="app") as new:
        with psycopg.connect(old.create_database("app", install=True), autocommit=True) as conn:
            original = open_shop(Earmark(conn))
            in_flight.leave(conn)
            buy(original, "sent later", 10)
            buy(original, "cancelled in the copy", 20)
            if old.has_extension("pg_cron"):
                old.enable_cron()
                conn.execute("select cron.schedule('0 0 1 1 *', 'select earmark.sweep()')")
            point_at(old, old.dsn("app"), monkeypatch, tmp_path)
            entry.run()
            dumped, promised = contents(conn), promises(conn)
            Worker("exchange", VenueHandler(my_broker.venue)).step(conn)
            assert len(my_broker.orders_received()) == 2

        point_at(new, new.dsn("app"), monkeypatch, tmp_path)
        entry.run()
        with psycopg.connect(new.dsn("app", "app_owner"), autocommit=True) as conn:
            copy, worker = Earmark(conn), Worker("exchange", VenueHandler(my_broker.venue))
            changed = {table for table, rows in contents(conn).items() if rows != dumped[table]}
            assert changed == {
                f"earmark_private.{name}" for name in ("channels", "messages", "operator_actions", "sagas")
            }
            assert promises(conn) == promised
            assert troubles(copy) == {"paused_channels": "warning", "open_incidents": "warning"}
            assert worker.step(conn) == 0
            assert copy.cancel_order("ann", "cancelled in the copy").reserved == 200

            entry.run()
            worker.step(conn)
            assert sorted(my_broker.orders_received()) == ["cancelled in the copy", "sent later"]
            in_flight.finish(copy, conn)
            if new.has_extension("pg_cron"):
                entry.run(expected="... pg_cron sweeps every 5 seconds ...")
            else:
                entry.blocks.pop()
            ends_well(entry, copy, 1700)


def test_a_saga_is_stuck(entry, shop):
    shop.create_channel("bank", "participant")
    shop.define_saga("checkout", [{"name": "charge", "channel": "bank"}])
    for number in (7, 8):
        shop.start_saga("checkout", f"order {number}")
    for message in shop.claim_messages("bank"):
        shop.fail_message(message.message_id, "HTTP 503")
    wait(shop, 300)
    shop.sweep()
    entry.run(3)
    for message in shop.claim_messages("bank"):
        shop.reply(message.message_id, "succeeded")
    assert [saga.state for saga in shop.sagas()] == ["completed"] * 2
    ends_well(entry, shop, 2000)


def test_the_broker_s_figures_differ(entry, shop):
    wait(shop, 3600)
    assert shop.report_balances("exchange", "s1", shop.clock(), "1998.50", {}) == "differs"
    assert [incident.kind for incident in shop.open_incidents()] == ["balance_break"]
    entry.run(3)
    wait(shop, 5)
    shop.sweep()
    assert shop.open_incidents() == []
    ends_well(entry, shop, 1998.5)
