"""The small situations that the tests of monitoring start from."""

from datetime import UTC, datetime, timedelta

NOON = datetime(2026, 1, 5, 12, tzinfo=UTC)


def open_shop(earmark):
    earmark.configure("allow_set_clock", True)
    earmark.set_clock(NOON)
    earmark.create_channel("exchange", "venue")
    earmark.open_account("ann", 2000, "exchange")
    return earmark


def wait(earmark, seconds):
    earmark.set_clock(earmark.clock() + timedelta(seconds=seconds))


def buy(earmark, order_id="o1", quantity=100):
    return earmark.place_order("ann", order_id, "AAPL", "buy", quantity, 10)


def unmatched_fill(earmark, order_id="ghost"):
    """Open an unknown_order incident, and return it."""
    assert earmark.report_fill("ann", order_id, "f1", 10, 10, earmark.clock()) == "held"
    (incident,) = earmark.open_incidents("ann", order_id)
    return incident


def reading(earmark, check_name, subject=None):
    (check,) = earmark.health(check_name, subject)
    return check.verdict, check.figure


def troubles(earmark):
    """The verdicts that are not ok, leaving out the clock that the test has frozen."""
    return {
        check.check_name + (f" {check.subject}" if check.subject else ""): check.verdict
        for check in earmark.health()
        if check.verdict != "ok" and check.check_name != "frozen_clock"
    }


def break_releases(conn):
    """Stand for any fault that makes a release raise."""
    conn.execute("""
        create function public.refuse() returns trigger language plpgsql as $$
        begin raise exception 'audit_log is full'; end $$;
        create trigger audit before update on earmark_private.accounts
        for each row when (new.reserved < old.reserved) execute function public.refuse()
    """)


def subscribe(earmark, channel="alerts"):
    earmark.create_channel(channel, "subscriber", ["alert.opened", "alert.resolved"])


def alerts(earmark, channel="alerts"):
    """Take the alerts that are due, each as its topic and its incident's kind."""
    taken = []
    while messages := earmark.claim_messages(channel):
        for message in messages:
            taken.append((message.kind, message.payload["kind"]))
            earmark.ack_message(message.message_id)
    return taken


def fail_a_paper_order(earmark, conn):
    conn.execute("alter table earmark_private.reports add constraint broken check (account_id <> 'pat')")
    earmark.open_account("pat", 100)
    earmark.place_order("pat", "o1", "AAPL", "buy", 1, 10)
    assert earmark.sweep().failed == 1


def fail_a_cost(earmark, conn):
    for age in (1, 2):
        earmark.deposit_shares("ann", f"t{age}", "XYZ", 1, 10, NOON - timedelta(days=age))
    conn.execute("alter table earmark_private.positions add constraint broken check (false) not valid")
    earmark.sweep()
