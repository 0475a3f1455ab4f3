"""Reports that cannot be stored at once: none is dropped, each shows, and no other account notices."""

import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from random import Random

import psycopg
import pytest

from concurrency.server import multixacts
from earmark import Earmark, EarmarkError
from earmark.worker import Worker, loop
from earmark.worker.venue import Accepted, Cancelled, Fill, Unreadable, VenueHandler
from venue.rig import wait_for
from venue.test_venue_handler import Accepting, fill


@pytest.fixture
def venue():
    return Accepting()


@pytest.fixture
def refs(rig, venue):
    """Ann's orders A and B and Bob's order C, each for 100 at 10, are acknowledged."""
    rig.earmark.open_account("bob", 1000, "broker")
    rig.start(venue)
    rig.buy("A"), rig.buy("B"), rig.earmark.place_order("bob", "C", "XYZ", "buy", 100, 10)
    rig.step()
    return {command.order_id: command.ref for command in venue.sent}


@pytest.fixture
def holder(dsn):
    """Another client. What it locks stays locked until it commits."""
    with psycopg.connect(dsn) as connection:
        yield Earmark(connection)


@contextmanager
def running(rig, venue, **options):
    worker = Worker("broker", VenueHandler(venue), **options)
    thread = threading.Thread(target=worker.run, args=(rig.dsn,))
    thread.start()
    try:
        yield worker
    finally:
        worker.stop()
        thread.join()


@contextmanager
def refusing(conn, table="reports", when="new.report_id = 'f'", sqlstate="P0001"):
    conn.execute(f"""
        create function refuse() returns trigger language plpgsql as
        $$ begin raise exception 'the audit log is full' using errcode = '{sqlstate}'; end $$;
        create trigger refuse before insert on earmark_private.{table}
        for each row when ({when}) execute function refuse()""")
    yield
    conn.execute("drop function refuse cascade")


def filled(rig):
    return {order.order_id: order.filled_quantity for order in rig.earmark.orders()}


def events(rig, order_id="A"):
    return [step.event for step in rig.earmark.timeline("ann", order_id)][2:]


def test_a_negative_fee_is_booked_as_a_rebate(rig, venue):
    rig.buy("A", 20, 30)
    with running(rig, venue):
        wait_for(lambda: venue.sent)
        venue.news = [Fill(venue.sent[0].ref, "f", 20, 30, datetime.now(UTC), Decimal("-0.12"))]
        wait_for(lambda: rig.order.state == "filled" or rig.earmark.open_incidents())
    assert rig.order.spent == Decimal("599.88")


@pytest.mark.parametrize("sqlstate", ["P0001", "22012", "23505", "42501", "53100"])
def test_a_fill_that_a_trigger_refuses_shows_and_is_booked_once_it_is_dropped(
    rig, venue, refs, conn, sqlstate
):
    news = [fill(refs["A"], "f", 40), Cancelled(refs["A"], datetime.now(UTC), 40), fill(refs["B"], "g")]
    with refusing(conn, sqlstate=sqlstate):
        venue.news = [*news, fill(refs["C"], "h")]
        rig.step()
        [incident] = rig.earmark.open_incidents()
        assert incident.kind == "deferred_reports" and "the audit log is full" in incident.detail
        rig.later(30)
        venue.news = [*news]
        rig.later(30)
        assert (filled(rig), events(rig)) == ({"A": 0, "B": 100, "C": 100}, [])
        assert len(rig.earmark.deferred_reports()) == 2
    rig.later(10)
    assert events(rig) == ["fill", "cancelled"]
    assert rig.earmark.deferred_reports() == rig.earmark.unreadable_reports() == []
    rig.assert_books("cancelled", shares=40, available=600)


def test_a_deferred_report_outlives_a_killed_worker_exactly(rig, venue, refs, conn):
    at = datetime(2026, 1, 2, 3, 4, 5, 678901, UTC)
    figures = (Decimal("0.123456789012345678"), Decimal("9.99"), at, Decimal("0.001"))
    with refusing(conn):
        venue.news = [Fill(refs["A"], "f", *figures)]
        rig.step()
    rig.start(Accepting())
    rig.step()
    [booked] = rig.earmark.fills("ann")
    assert (booked.quantity, booked.price, booked.executed_at, booked.fee) == figures
    assert rig.incidents() == []


def test_an_unreadable_report_that_cannot_be_kept_yet_waits_like_any_other(rig, venue, refs, conn):
    with refusing(conn, "unreadable_reports", "true"):
        venue.news = [Unreadable("e1", b"torn", "not JSON"), fill(refs["A"])]
        rig.step()
        assert (rig.incidents(), rig.order.state) == (["deferred_reports"], "filled")
    rig.start(Accepting())
    rig.step()
    [kept] = rig.earmark.unreadable_reports()
    assert ("torn" in kept.payload, kept.error, rig.incidents()) == (True, "not JSON", ["unreadable_report"])


def test_reports_are_kept_while_their_orders_cannot_be_looked_up(rig, venue, refs, conn):
    conn.execute("revoke execute on function earmark.find_order from earmark_reader")
    venue.news = [fill(refs["A"])]
    rig.step()
    assert rig.incidents() == ["deferred_reports"]
    conn.execute("grant execute on function earmark.find_order to earmark_reader")
    rig.later()
    assert (rig.order.state, rig.incidents()) == ("filled", [])


def test_kept_reports_are_tried_while_polls_fail_and_a_failing_poll_shows(rig, venue, refs, conn):
    with refusing(conn):
        venue.news = [fill(refs["A"]), *[TimeoutError("no answer")] * 3]
        rig.step()
    rig.later(20), rig.later(0.6)
    assert (rig.order.state, rig.incidents()) == ("filled", [])
    rig.later(20)
    assert [(each.kind, "no answer" in each.detail) for each in rig.earmark.open_incidents()] == [
        ("poll_failing", True)
    ]
    rig.later()
    assert rig.incidents() == []


def test_many_reports_are_stored_in_a_few_transactions_and_in_their_order(rig, venue, refs, conn):
    venue.news = [Accepted(refs["A"], "V"), Accepted(refs["C"], "W")]
    venue.news += [fill(ref, f"f{n}", Decimal("0.25")) for n in range(300) for ref in "VW"]
    venue.news.insert(9, fill("W", "bad", -1))
    rig.step()
    assert (filled(rig), rig.incidents()) == ({"A": 75, "B": 0, "C": 75}, ["unreadable_report"])
    for account_id in ("ann", "bob"):
        booked = sorted(rig.earmark.fills(account_id), key=lambda each: each.received_at)
        assert [each.fill_id for each in booked] == [f"f{n}" for n in range(300)]
    query = """select count(distinct xmin::text) from earmark_private.reports
        where account_id = 'ann' and kind = 'fill'"""
    assert conn.execute(query).fetchone() == (2,)


def test_a_venue_order_id_that_is_used_again_means_the_newer_order(rig, venue, refs):
    venue.news = [Accepted(refs["A"], "V")]
    rig.step()
    venue.news = [fill("V", "f", 1), Accepted(refs["B"], "V"), fill("V", "g", 2), Accepted(refs["A"], "V")]
    venue.news.append(fill("V", "h", 3))
    rig.step()
    assert filled(rig) == {"A": 1, "B": 5, "C": 0}


def test_a_locked_accounts_reports_wait_in_order_and_show_if_it_lasts(rig, venue, refs, holder):
    holder.lock_accounts(["ann"])
    venue.news = [Accepted(refs["A"], "V"), fill(refs["C"]), fill("V", "f", 40)]
    rig.step()
    venue.news = [Cancelled("V", datetime.now(UTC), 40)]
    rig.step()
    assert (filled(rig)["C"], rig.earmark.open_incidents()) == (100, [])
    assert len(rig.earmark.deferred_reports()) == 3
    rig.later(6)
    [incident] = rig.earmark.open_incidents()
    assert "3 report(s)" in incident.detail and "'ann' is locked" in incident.detail
    holder.connection.commit()
    rig.step()
    assert events(rig) == ["accepted", "fill", "cancelled"]
    rig.assert_books("cancelled", shares=40, available=600, reserved=1000)


@pytest.mark.parametrize("paused", [False, True])
def test_a_report_shows_in_health_if_its_worker_dies_before_the_incident(rig, venue, refs, holder, paused):
    if paused:
        rig.earmark.pause_channel("broker")
    holder.lock_accounts(["ann"])
    venue.news = [fill(refs["A"])]
    rig.step()
    holder.connection.commit()
    rig.skip(61)
    [check] = rig.earmark.health("unclaimed_messages", "broker")
    assert (check.verdict, check.figure > 60, rig.incidents()) == ("critical", True, [])
    assert "deferred_reports" in check.advice
    assert rig.earmark.health("unclaimed_messages", "paper")[0].verdict == "ok"

    rig.start(venue)
    rig.step()
    assert (rig.order.state, rig.earmark.health("unclaimed_messages", "broker")[0].verdict) == (
        "filled",
        "ok",
    )


def test_a_bystanders_late_fill_is_booked_in_time_while_another_account_is_locked(rig, venue, refs, holder):
    """The clock stands still in Bob's window, and Ann stays locked until he is served."""
    earmark = rig.earmark
    rig.skip(0)
    executed_at = earmark.clock()
    rig.skip(1)
    earmark.report_cancelled("bob", "C", earmark.clock())
    holder.lock_accounts(["ann"])
    with running(rig, venue):
        venue.news = [fill(refs["A"])]
        wait_for(lambda: not venue.news)
        venue.news = [fill(refs["B"]), Fill(refs["C"], "late", 90, 10, executed_at)]
        wait_for(lambda: filled(rig)["C"] == 90)
        rig.skip(31)
        earmark.sweep(account_id="bob")
        assert earmark.place_order("bob", "D", "XYZ", "buy", 100, 10).state == "rejected"
        earmark.place_order("bob", "E", "XYZ", "buy", 10, 10)
        wait_for(lambda: earmark.order("bob", "E").state == "working")
        assert (filled(rig)["A"], earmark.account("bob").shortfall) == (0, 0)
        holder.connection.commit()
        wait_for(lambda: filled(rig)["A"] == filled(rig)["B"] == 100)
    assert rig.incidents() == []


@pytest.mark.parametrize("order_ids", ["A", "ABC"])
def test_an_account_that_is_never_free_still_gets_its_reports(rig, venue, refs, holder, conn, order_ids):
    """Its lock goes only to one who stands in its queue, as when clients pass it from one to the next."""
    queued = "select exists (select from pg_locks where locktype = 'transactionid' and not granted)"
    holder.lock_accounts(["ann"])
    before = multixacts(conn)
    venue.news = [fill(refs[order_id]) for order_id in order_ids]
    with running(rig, venue):
        wait_for(lambda: conn.execute(queued).fetchone()[0])
        holder.connection.commit()
        wait_for(lambda: filled(rig)["A"] == 100)
    assert multixacts(conn) == before


@pytest.mark.parametrize("locked_at", ["after_claim_commit", "before_send"])
def test_commands_pass_an_account_that_is_locked_after_their_claim(rig, venue, holder, locked_at):
    """Before the send, the lock meets the renewal of the lease. Later it meets the failure's record."""
    rig.earmark.open_account("bob", 1000, "broker")
    rig.buy("A"), rig.buy("B"), rig.earmark.place_order("bob", "C", "XYZ", "buy", 100, 10)
    locks = [["ann"]]

    def lock(boundary, subject):
        if boundary == locked_at and locks:
            holder.lock_accounts(locks.pop())
            if boundary == "before_send":
                raise TimeoutError("no answer")

    rig.start(venue, hook=lock)
    rig.step()
    rig.later(20)
    assert [command.order_id for command in venue.sent] == ["C"]
    holder.connection.commit()
    rig.step()
    sent = [(command.order_id, command.attempt) for command in venue.sent]
    if locked_at == "before_send":
        assert (sent, rig.messages()) == ([("C", 1), ("B", 1)], [("submit", "TimeoutError: no answer")])
    else:
        assert (sent, rig.messages()) == ([("C", 1), ("A", 1), ("B", 1)], [])


def test_a_command_whose_lease_ends_behind_a_lock_is_looked_up_and_sent_once(rig, venue, holder):
    locks = [["ann"]]
    rig.start(
        venue, hook=lambda at, _: at == "after_claim_commit" and locks and holder.lock_accounts(locks.pop())
    )
    rig.buy()
    rig.step()
    holder.connection.commit()
    rig.later(31)
    assert [command.attempt for command in venue.looked_up + venue.sent] == [2, 2]


def test_a_stopping_worker_leaves_its_waiting_reports_to_the_next(rig, venue, refs, holder):
    holder.lock_accounts(["ann"])
    with running(rig, venue):
        venue.news = [fill(refs["A"])]
        wait_for(lambda: not venue.news)
    assert [incident.kind for incident in rig.earmark.open_incidents()] == ["deferred_reports"]
    holder.connection.commit()
    with running(rig, Accepting()):
        wait_for(lambda: rig.order.state == "filled")
    assert rig.incidents() == []


def test_the_venue_is_not_polled_again_until_the_last_reports_are_in_the_database(rig, venue, refs, conn):
    with refusing(conn):
        conn.execute("revoke execute on function earmark.defer_reports from earmark_venue")
        venue.news = [fill(refs["A"])]
        rig.step()
        venue.news = [fill(refs["B"], "g")]
        for _ in range(3):
            rig.later(20)
        assert (len(venue.news), rig.incidents()) == (1, ["poll_failing"])
    rig.later()
    assert (filled(rig), rig.incidents()) == ({"A": 100, "B": 100, "C": 0}, [])


def test_a_worker_that_must_stop_with_a_report_nowhere_stored_fails(
    rig, venue, refs, conn, caplog, monkeypatch
):
    monkeypatch.setattr(loop, "_STOPPING_SECONDS", 0.3)
    conn.execute("revoke execute on function earmark.defer_reports from earmark_venue")
    venue.news = [report := fill(refs["A"])]
    worker = Worker("broker", VenueHandler(venue))
    worker.stop()
    with refusing(conn), pytest.raises(EarmarkError, match="stopped with 1 report"):
        worker.run(rig.dsn)
    assert f"stopping with a report that is not stored: {report!r}" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_every_fill_is_booked_once_through_locks_failures_and_killed_workers(
    rig, venue, refs, holder, conn, seed
):
    chance, said = Random(seed), dict.fromkeys(refs, 0)
    conn.execute("create table trouble (order_id text); grant select on trouble to public")
    conn.execute("""
        create function is_refused(text) returns boolean language sql
        return exists (select from public.trouble where order_id = $1)""")
    with refusing(conn, when="public.is_refused(new.order_id)"):
        for _ in range(60):
            for order_id in chance.choices(list(refs), k=chance.choice([0, 1, 4])):
                said[order_id] += 1
                venue.news += [fill(refs[order_id], str(said[order_id]), 1)] * chance.choice([1, 2])
            rig.step()
            match chance.choice(["lock", "unlock", "break", "mend", "kill", "wait"]):
                case "lock":
                    holder.lock_accounts([chance.choice(["ann", "bob"])])
                case "unlock":
                    holder.connection.commit()
                case "break":
                    conn.execute("insert into trouble values (%s)", (chance.choice(list(refs)),))
                case "mend":
                    conn.execute("delete from trouble")
                case "kill":
                    rig.start(venue)
                case "wait":
                    rig.skip(chance.choice([1, 6, 40]))
        holder.connection.commit()
    rig.later()
    assert (filled(rig), rig.incidents(), rig.earmark.deferred_reports()) == (said, [], [])
