import secrets

ANSWER = """
select earmark.reply(message_id, 'succeeded', to_jsonb(%s::text))
from earmark.saga_messages where ended_at is null
"""


def test_a_hundred_large_results_are_written_once_and_all_reach_the_last_step(earmark, conn):
    results = {str(number): secrets.token_hex(25_000) for number in range(100)}
    earmark.create_channel("p", "participant")
    earmark.define_saga("s", [{"name": name, "channel": "p"} for name in [*results, "last"]])
    large_input = secrets.token_hex(400_000)
    [(start,)] = conn.execute("select pg_current_wal_insert_lsn()::text")

    earmark.start_saga("s", "b", large_input)
    for result in results.values():
        conn.execute(ANSWER, (result,))
    [last] = earmark.claim_messages("p")

    [(written,)] = conn.execute("select pg_current_wal_insert_lsn() - %s::pg_lsn", (start,))
    assert written < 50e6
    assert (last.payload["input"], last.payload["results"]) == (large_input, results)
