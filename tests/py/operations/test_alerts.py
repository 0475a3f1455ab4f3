"""An alert needs no sweep, because a dead pg_cron is when one is wanted."""

import psycopg
import pytest

from earmark import InvalidInput
from operations.scenes import NOON, alerts, buy, subscribe, unmatched_fill, wait

OPENED, RESOLVED = ("alert.opened", "unknown_order"), ("alert.resolved", "unknown_order")


@pytest.fixture(autouse=True)
def _subscribed(shop):
    subscribe(shop)


def dismiss(shop, incident):
    shop.resolve_incident(incident.incident_id, "dismiss", "a test trade")


def test_an_incident_pages_once_after_30_seconds_and_again_when_resolved(shop):
    incident = unmatched_fill(shop)
    wait(shop, 29.9)
    assert alerts(shop) == []
    wait(shop, 0.1)
    assert alerts(shop) == [OPENED]
    wait(shop, 3600)
    assert alerts(shop) == []
    dismiss(shop, incident)
    assert alerts(shop) == [RESOLVED]


def test_an_incident_that_closes_within_the_grace_period_pages_nobody(shop):
    buy(shop)
    shop.report_correction("ann", "o1", "f1", "c1", 90, 10, NOON)
    assert [incident.kind for incident in shop.open_incidents()] == ["unknown_fill"]
    wait(shop, 29)
    shop.report_fill("ann", "o1", "f1", 100, 10, NOON)
    wait(shop, 3600)
    assert alerts(shop) == []


def test_a_worker_that_was_away_gets_both_alerts_in_order(shop):
    incident = unmatched_fill(shop)
    wait(shop, 30)
    dismiss(shop, incident)
    assert alerts(shop) == [OPENED, RESOLVED]


def test_a_resolution_waits_for_an_alert_that_is_being_retried(shop):
    incident = unmatched_fill(shop)
    wait(shop, 30)
    (first,) = shop.claim_messages("alerts")
    shop.fail_message(first.message_id, "HTTP 500")
    dismiss(shop, incident)
    assert alerts(shop) == []
    wait(shop, 2)
    assert alerts(shop) == [OPENED, RESOLVED]


def test_an_alert_taken_while_its_incident_was_closing_gets_its_resolution(shop):
    incident = unmatched_fill(shop)
    wait(shop, 30)
    assert alerts(shop) == [OPENED]
    wait(shop, -1)  # the closing call read the clock before it waited for the account
    dismiss(shop, incident)
    assert alerts(shop) == [RESOLVED]


def test_one_incidents_grace_period_holds_up_no_other_alert(shop):
    first = unmatched_fill(shop, "first")
    wait(shop, 30)
    assert alerts(shop) == [OPENED]
    unmatched_fill(shop, "second")
    dismiss(shop, first)
    assert alerts(shop) == [RESOLVED]


def test_an_incident_keeps_the_grace_period_that_it_opened_with(shop):
    shop.configure("alert_after", "10 minutes")
    brief = unmatched_fill(shop, "brief")
    shop.configure("alert_after", "0")
    lasting = unmatched_fill(shop, "lasting")
    assert alerts(shop) == [OPENED]
    wait(shop, 60)
    dismiss(shop, brief)
    shop.configure("alert_after", "1 hour")
    dismiss(shop, lasting)
    assert alerts(shop) == [RESOLVED]


def test_an_alert_tells_the_incident_as_it_stands_when_the_alert_is_due(shop, conn):
    unmatched_fill(shop)
    shop.report_fill("ann", "ghost", "second fill", 5, 10, NOON)
    wait(shop, 30)
    (incident,), (message,) = shop.open_incidents(), shop.claim_messages("alerts")
    assert "second fill" in incident.detail
    expected = {"incident_id": incident.incident_id, "account_id": "ann", "order_id": "ghost"}
    assert (
        message.payload | expected | {"detail": incident.detail, "database": conn.info.dbname}
        == message.payload
    )


def test_a_saga_that_is_stuck_pages_too(shop):
    shop.create_channel("stock", "participant")
    shop.define_saga("ship", [{"name": "pack", "channel": "stock"}])
    saga = shop.start_saga("ship", "b1")
    (step,) = shop.claim_messages("stock")
    shop.reply(step.message_id, "succeeded")
    shop.reply(step.message_id, "failed")
    wait(shop, 30)
    (alert,) = shop.claim_messages("alerts")
    assert (alert.payload["kind"], alert.payload["saga_id"]) == ("contradiction", saga.saga_id)


def test_each_subscriber_gets_its_own_topics(shop):
    shop.create_channel("pager", "subscriber", ["alert.opened"])
    shop.create_channel("all clear", "subscriber", ["alert.resolved"])
    dismiss(shop, unmatched_fill(shop, "brief"))
    lasting = unmatched_fill(shop, "lasting")
    wait(shop, 30)
    dismiss(shop, lasting)
    assert (alerts(shop, "pager"), alerts(shop, "all clear")) == ([OPENED], [RESOLVED])


def test_a_transaction_that_sits_on_the_account_does_not_hold_up_its_alert(shop, dsn):
    unmatched_fill(shop)
    wait(shop, 30)
    with psycopg.connect(dsn) as stuck:
        stuck.execute("select earmark.lock_accounts('{ann}')")
        assert alerts(shop) == [OPENED]


def test_an_alert_that_nobody_takes_opens_no_incident_of_its_own(shop):
    unmatched_fill(shop)
    wait(shop, 86400)
    shop.sweep()
    assert [incident.kind for incident in shop.open_incidents()] == ["unknown_order"]


def test_nobody_else_may_publish_an_alert(shop):
    with pytest.raises(InvalidInput, match="topic"):
        shop.publish_event("alert.resolved", "incident 1", "e1", {})
