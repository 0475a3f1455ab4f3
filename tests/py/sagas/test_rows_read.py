"""A call reads no more rows beside a backlog, even with plans that were made while the tables were empty."""

import pytest

pytestmark = pytest.mark.usefixtures("without_autovacuum")

ROWS_READ = """
select sum(pg_stat_get_xact_tuples_returned(oid)) from pg_class
where relnamespace = 'earmark_private'::regnamespace
"""


def one_of_each(earmark, name):
    """Returns how many rows and index entries some sagas and events cost from start to end."""
    with earmark.connection.transaction():
        [(before,)] = earmark.connection.execute(ROWS_READ)
        saga = earmark.start_saga("s", name)
        for outcome in ("succeeded", "failed", "succeeded"):
            [step] = earmark.claim_messages("p")
            earmark.extend_lease(step.message_id, "1 minute")
            earmark.reply(step.message_id, outcome)
        assert earmark.reply(step.message_id, "succeeded") == "duplicate"
        assert len(earmark.saga_steps(saga.saga_id)) == 3
        for number in "123":
            earmark.start_saga("s", name + number)
        for _ in "ab":
            steps = earmark.claim_messages("p")
            earmark.reply_all([{"message_id": each.message_id, "outcome": "succeeded"} for each in steps])
        for number in "12":
            earmark.publish_event("t", name, number)
        for _ in "12":
            [event] = earmark.claim_messages("c")
            earmark.ack_message(event.message_id)
        [(after,)] = earmark.connection.execute(ROWS_READ)
    return after - before


@pytest.mark.parametrize("analysed_empty", [False, True])
def test_a_backlog_of_sagas_and_of_one_keys_events_costs_others_nothing(frozen, conn, analysed_empty):
    frozen.create_channel("p", "participant")
    frozen.create_channel("c", "subscriber", ["t"])
    frozen.define_saga("s", [{"name": n, "channel": "p", "compensation": f"undo_{n}"} for n in "ab"])
    if analysed_empty:
        conn.execute("vacuum analyze")
    alone = one_of_each(frozen, "first")

    conn.execute("select earmark.start_saga('s', n::text) from generate_series(1, 2000) as n")
    conn.execute("select earmark.reply(message_id, 'succeeded') from earmark.claim_messages('p', 1000)")
    conn.execute("select earmark.publish_event('t', 'hot', n::text) from generate_series(1, 2000) as n")
    for channel in ("p", "c"):
        frozen.claim_messages(channel, 10_000, "1 hour")
    one_of_each(frozen, "marks the dead index entries")
    assert one_of_each(frozen, "last") < alone + 500
