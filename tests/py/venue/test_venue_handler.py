"""Claim, commit, look up, send, report: the order of the steps, and what happens between them."""

import logging
import threading
from datetime import UTC, datetime
from decimal import Decimal

import psycopg
import pytest

from earmark import Earmark, EarmarkError
from earmark.tools.cluster import Cluster
from earmark.worker import Worker
from earmark.worker.venue import Accepted, CancelRejected, Fill, Submit, VenueHandler
from venue.rig import wait_for


class Accepting:
    """Accepts every command that it is sent, even a repeat, so that a second send shows."""

    def __init__(self):
        self.sent, self.looked_up, self.news = [], [], []

    def send(self, command):
        self.sent.append(command)
        return [Accepted(command.ref)]

    def look_up(self, command):
        self.looked_up.append(command)
        return [Accepted(command.ref)] if command.ref in {each.ref for each in self.sent} else None

    def poll(self):
        while self.news:
            news = self.news.pop(0)
            if isinstance(news, Exception):
                raise news
            yield news


def fill(ref, fill_id="f", quantity=100, price=10):
    return Fill(ref, fill_id, quantity, price, datetime.now(UTC))


@pytest.fixture
def venue():
    return Accepting()


@pytest.fixture
def ref(rig, venue):
    rig.start(venue)
    rig.buy()
    rig.step()
    return venue.sent[0].ref


def test_each_step_is_committed_before_the_next(rig, venue, conn):
    seen = []

    def hook(boundary, subject):
        attempts = conn.execute("select attempt from earmark.messages").fetchall()
        seen.append((boundary, attempts, rig.order.state))

    rig.start(venue, hook=hook)
    rig.buy()
    rig.step()
    assert seen == [
        ("before_claim_commit", [(0,)], "accepted"),
        ("after_claim_commit", [(1,)], "accepted"),
        ("before_send", [(1,)], "accepted"),
        ("after_send", [(1,)], "accepted"),
        ("before_report_commit", [(1,)], "accepted"),
        ("after_report_commit", [], "working"),
    ]
    assert venue.looked_up == []


def test_a_command_has_the_orders_terms_exactly(rig, venue):
    expires_at = datetime(2100, 1, 2, 3, 4, 5, 678901, UTC)
    rig.start(venue)
    rig.buy("A", "0.123456789012345678", "10.01", expires_at=expires_at, venue_options={"a": Decimal("0.1")})
    rig.step()
    assert venue.sent == [
        Submit(
            ref=venue.sent[0].ref,
            account_id="ann",
            order_id="A",
            symbol="XYZ",
            side="buy",
            quantity=Decimal("0.123456789012345678"),
            limit_price=Decimal("10.01"),
            price_cap=Decimal("10.01"),
            expires_at=expires_at,
            venue_options={"a": Decimal("0.1")},
        )
    ]


@pytest.mark.parametrize("stalls_at", ["after_claim_commit", "after_look_up"])
def test_a_worker_that_stalls_past_its_lease_leaves_the_order_to_the_other(rig, venue, stalls_at):
    other = rig.start(venue), rig.connection
    rig.buy()
    if stalls_at == "after_look_up":
        rig.earmark.claim_messages("broker")
        rig.skip(60)

    def stall(boundary, subject):
        if boundary == stalls_at:
            rig.skip(60)
            # The other worker has claimed it and sent it, and its report is still to come.
            venue.sent += rig.earmark.claim_messages("broker")

    rig.start(venue, hook=stall)
    rig.step()
    assert (len(venue.sent), rig.worker.counters["skipped"]) == (1, 1)
    assert other[0].step(other[1]) == 0


def test_a_command_answered_since_its_claim_is_not_sent(rig, venue):
    rig.start(
        venue, hook=lambda at, _: at == "after_claim_commit" and rig.earmark.report_rejected("ann", "A")
    )
    rig.buy()
    rig.step()
    assert venue.sent == []


def test_commands_behind_slow_ones_keep_their_leases(rig, venue):
    def slow(boundary, subject):
        if boundary == "after_send":
            rig.skip(12)
            assert rig.earmark.claim_messages("broker") == []

    rig.start(venue, hook=slow)
    for number in range(6):
        rig.buy(f"order {number}", 1)
    rig.step()
    assert [command.attempt for command in venue.sent] == [1] * 6
    assert rig.worker.counters["failed"] == 0


def test_two_workers_send_each_order_once(rig, venue):
    workers = [Worker("broker", VenueHandler(venue), batch_size=3) for _ in range(2)]
    threads = [threading.Thread(target=worker.run, args=(rig.dsn,)) for worker in workers]
    for thread in threads:
        thread.start()
    try:
        for number in range(60):
            rig.earmark.open_account(f"account {number % 6}", 100, "broker")
            rig.earmark.place_order(f"account {number % 6}", str(number), "XYZ", "buy", 1, 1)
        wait_for(lambda: rig.messages() == [])
    finally:
        for worker, thread in zip(workers, threads, strict=True):
            worker.stop()
            thread.join()
    assert sorted(int(command.order_id) for command in venue.sent) == list(range(60))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda ref: fill(ref, "bad", quantity=-5), "quantity"),
        (lambda ref: fill(ref, "bad", price=0.1), "float"),
        (lambda ref: fill(ref, "bad\0"), "NUL"),
        (lambda ref: Fill(ref, "bad", 1, 1, datetime(2026, 1, 1)), "time zone"),
        (CancelRejected, "request must be given"),
        (lambda ref: Fill(ref, "bad", 1, 1, datetime.now(UTC), fee=None), "fee"),
        (lambda ref: fill("a\tb", "bad"), "control character"),
        (lambda ref: fill(None, "bad"), "ref"),
        (lambda ref: {"fill_id": "bad"}, "got a dict"),
    ],
)
def test_a_refused_report_is_kept_as_unreadable_and_stops_no_other(rig, venue, ref, caplog, make, cause):
    refused = make(ref)
    venue.news = [refused, fill(ref)]
    rig.step()
    [error] = [record.getMessage() for record in caplog.records if record.levelno == logging.ERROR]
    assert repr(refused) in error and cause in error.removeprefix(f"refused: {refused!r}")
    assert (rig.worker.counters["reports_refused"], rig.order.state) == (1, "filled")
    venue.news = [refused]
    rig.step()
    [kept] = rig.earmark.unreadable_reports()
    assert cause in kept.error and (ref if make is CancelRejected else "bad") in str(kept.payload)
    assert rig.incidents() == ["unreadable_report"]


def test_a_report_waits_for_a_lock_timeout_to_pass(rig, venue, ref, conn):
    rig.connection.execute("set lock_timeout = '10ms'")
    venue.news = [fill(ref)]
    with conn.transaction():
        rig.earmark.lock_accounts(["ann"])
        rig.step()
    assert rig.order.state == "working"
    rig.later()
    rig.assert_books("filled", shares=100, available=1000)


def test_a_lost_venue_connection_loses_nothing_that_came_before_it(rig, venue, ref):
    venue.news = [fill(ref, "first", 40), ConnectionResetError(), fill(ref, "second", 60)]
    rig.drain()
    assert (rig.order.filled_quantity, rig.worker.counters["failed_polls"]) == (40, 1)
    rig.later()
    rig.assert_books("filled", shares=100, available=1000)


def test_an_unknown_ref_never_lands_on_the_order_of_that_id(rig, venue, ref):
    venue.news = [fill("A")]
    rig.step()
    [incident] = rig.earmark.open_incidents()
    assert (incident.kind, incident.order_id, rig.order.filled_quantity) == ("unknown_order", "broker:A", 0)


@pytest.mark.parametrize("account", [None, "bob"])
def test_among_several_accounts_an_unknown_order_goes_only_to_the_one_named(rig, venue, account):
    rig.earmark.open_account("bob", 0, "broker")
    rig.start(venue, unknown_orders_to=account)
    venue.news = [fill("stray")]
    rig.step()
    assert [(incident.kind, incident.account_id) for incident in rig.earmark.open_incidents()] == [
        ("unknown_order" if account else "unreadable_report", account)
    ]
    kept = [(row.payload["ref"], row.payload["quantity"]) for row in rig.earmark.unreadable_reports()]
    assert kept == ([] if account else [("stray", 100)])
    assert rig.worker.counters["reports_refused"] == (0 if account else 1)


@pytest.mark.parametrize("how", ["stop", pytest.param("crash", marks=pytest.mark.slow)])
def test_a_fill_said_once_while_the_database_goes_down_is_booked_after_its_restart(venue, how):
    with Cluster(cron=False) as cluster:
        dsn = cluster.create_database("app", install=True)
        down = threading.Event()

        def go_down_before_the_fill_commits(boundary, subject):
            if boundary == "before_report_commit" and isinstance(subject, Fill) and not down.is_set():
                getattr(cluster, how)()
                down.set()

        with psycopg.connect(dsn, autocommit=True) as conn:
            earmark = Earmark(conn)
            earmark.create_channel("broker", "venue")
            earmark.open_account("ann", 2000, "broker")
            earmark.place_order("ann", "A", "XYZ", "buy", 100, 10)
        worker = Worker("broker", VenueHandler(venue), hook=go_down_before_the_fill_commits)
        thread = threading.Thread(target=worker.run, args=(dsn,))
        thread.start()
        try:
            wait_for(lambda: venue.sent)
            venue.news.append(fill(venue.sent[0].ref))
            wait_for(down.is_set)
            cluster.start()
            with psycopg.connect(dsn, autocommit=True) as conn:
                wait_for(lambda: Earmark(conn).order("ann", "A").state == "filled")
        finally:
            worker.stop()
            thread.join()
    assert (worker.counters["reconnects"], len(venue.sent)) == (1, 1)


def test_no_worker_takes_play_money_to_a_venue():
    with pytest.raises(EarmarkError, match="built-in paper venue"):
        Worker("paper", VenueHandler(Accepting()))
