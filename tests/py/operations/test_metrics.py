from decimal import Decimal

import pytest

import in_flight
from operations.scenes import NOON, buy, unmatched_fill, wait

STEPS = [{"name": "hold", "channel": "stock", "compensation": "free"}, {"name": "charge", "channel": "bank"}]


def figures(earmark, metric):
    return {" ".join(row.labels.values()): row.value for row in earmark.metrics(metric)}


def start(shop, *business_ids):
    shop.create_channel("stock", "participant")
    shop.create_channel("bank", "participant")
    shop.define_saga("checkout", STEPS)
    for business_id in business_ids:
        shop.start_saga("checkout", business_id)


def answer(shop, channel, outcome):
    (message,) = shop.claim_messages(channel, max_count=1)
    shop.reply(message.message_id, outcome)


def test_every_state_has_a_row_from_the_start(earmark):
    assert figures(earmark, "orders") == dict.fromkeys(in_flight.ORDER_STATES, 0)
    assert figures(earmark, "sagas") == dict.fromkeys(in_flight.SAGA_STATES, 0)


def test_the_counts_are_those_of_the_views_in_flight_and_at_the_end(earmark, conn):
    def compare():
        for view in ("orders", "sagas"):
            counted = dict(conn.execute(f"select state, count(*) from earmark.{view} group by state"))
            assert {state: count for state, count in figures(earmark, view).items() if count} == counted
        assert all(row.description and row.value is not None for row in earmark.metrics())

    in_flight.leave(conn)
    compare()
    in_flight.finish(earmark, conn)
    compare()


def test_ages_are_those_of_the_oldest_live_one(shop):
    buy(shop, "done", 1)
    shop.report_fill("ann", "done", "f1", 1, 10, NOON)
    wait(shop, 100)
    buy(shop, "old", 1)
    start(shop, "old")
    wait(shop, 20)
    buy(shop, "new", 1)
    start(shop, "new")
    wait(shop, 3)
    assert figures(shop, "oldest_order_age_seconds")["accepted"] == 23
    assert figures(shop, "oldest_saga_age_seconds") == {"running": 23, "waiting": 0, "compensating": 0}
    assert figures(shop, "oldest_message_age_seconds") == {"exchange": 23, "stock": 23, "bank": 0, "paper": 0}


def test_the_outboxs_depth_and_retries_are_by_channel(shop):
    buy(shop, "o1", 1)
    shop.claim_messages("exchange")
    wait(shop, 10)
    buy(shop, "o2", 1)
    shop.claim_messages("exchange")
    assert figures(shop, "outbox_depth") == {"exchange": 2, "paper": 0}
    assert figures(shop, "outbox_retried_messages") == {"exchange": 1, "paper": 0}


def test_an_order_with_two_incidents_is_stuck_once(shop):
    buy(shop)
    shop.report_fill("ann", "o1", "f1", 101, 10, NOON)
    shop.report_correction("ann", "o1", "f9", "c1", 1, 10, NOON)
    assert figures(shop, "open_incidents") == {"overfill": 1, "unknown_fill": 1}
    assert figures(shop, "stuck_orders") == {"": 1}
    unmatched_fill(shop)
    assert figures(shop, "held_reports") == {"": 3}


def test_latency_and_retries_are_of_the_last_hours_answers(shop):
    start(shop, "a", "b", "c")
    wait(shop, 2)
    answer(shop, "stock", "succeeded")
    wait(shop, 3)
    answer(shop, "stock", "succeeded")
    shop.claim_messages("stock")
    wait(shop, 35)
    answer(shop, "stock", "succeeded")
    assert figures(shop, "step_latency_median_seconds") == {"stock": 5}
    assert figures(shop, "step_latency_p99_seconds") == {"stock": 40}
    assert figures(shop, "step_retry_ratio") == {"stock": Decimal("0.25")}
    wait(shop, 3600)
    assert figures(shop, "step_retry_ratio") == {}


def test_a_compensation_that_keeps_failing_is_counted_until_it_succeeds(shop):
    start(shop, "a")
    answer(shop, "stock", "succeeded")
    answer(shop, "bank", "failed")
    for failures in range(1, 6):
        answer(shop, "stock", "failed")
        assert figures(shop, "failed_compensations") == {"": failures}
        assert figures(shop, "stuck_sagas") == {"": failures // 5}
        wait(shop, 60)
    (incident,) = shop.open_incidents()
    shop.resolve_incident(incident.incident_id, "retry", "the warehouse is back")
    answer(shop, "stock", "succeeded")
    assert figures(shop, "failed_compensations") == figures(shop, "stuck_sagas") == {"": 0}


ROWS_READ = """
select sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_tuples_fetched(oid))
from pg_class where relnamespace::regnamespace::text like 'earmark%'
"""
HISTORY = """
select earmark.place_order('ann', n::text, 'AAPL', 'buy', 1, 1) from generate_series(1, 1000) as n;
select earmark.report_correction('ann', n::text, 'f1', 'c1', 1, 1, earmark.clock())
from generate_series(1, 1000) as n;
select earmark.report_fill('ann', n::text, 'f1', 1, 1, earmark.clock()) from generate_series(1, 1000) as n;
select earmark.start_saga('checkout', n::text) from generate_series(1, 1000) as n;
select earmark.reply(message_id, 'succeeded') from earmark.claim_messages('stock', 1000);
select earmark.reply(message_id, 'succeeded') from earmark.claim_messages('bank', 1000);
"""


@pytest.mark.slow
@pytest.mark.usefixtures("without_autovacuum")
def test_reading_metrics_and_health_reads_none_of_the_history(shop, conn):
    start(shop)
    buy(shop, "o1", 1)
    conn.execute(HISTORY)
    start(shop, "live")
    wait(shop, 3600)
    conn.execute("vacuum analyze")
    with conn.transaction():
        (before,) = conn.execute(ROWS_READ).fetchone()
        assert shop.metrics() and shop.health()
        (after,) = conn.execute(ROWS_READ).fetchone()
    assert figures(shop, "orders")["filled"] == figures(shop, "sagas")["completed"] == 1000
    assert 0 < after - before < 1000
