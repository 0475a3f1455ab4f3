"""Sagas that are live at an upgrade go on as they would have without it, and payloads only gain keys."""

import json
import random
from collections import Counter

import psycopg
import pytest

import soak
from earmark import Earmark
from earmark.schema.installer import migrate
from sagas.helpers import START, column
from sagas.test_reply_all import some_definition

TURNS = 16
RESULTS = ["{}", '{"go": true}', '{"go": false}', "null", "[1.50]", json.dumps("x" * 3000)]
# Ids are random, so messages go by their saga's business id and their place in its story.
MESSAGES = """
select m.message_id, m.ended_at is null
from earmark.saga_messages as m join earmark.sagas as s using (saga_id)
where m.message_id is not null order by s.business_id, m.ordinal
"""
INCIDENTS = """
select i.incident_id from earmark_private.incidents as i join earmark.sagas as s on s.saga_id = i.owner_id
where i.resolved_at is null and i.kind <> 'late_success'
order by s.business_id, i.kind, i.subject, i.incident_id
"""
# The views' later columns and the payloads' later keys are left out, and so is the later incident.
AS_RELEASED = "(payload - '{saga_id,idempotency_key,context,undoes}'::text[] #- '{failure,result}')::text"
SEEN = rf"""
select regexp_replace(line, '[0-9a-f-]{{36}}', '', 'g')
from (
    select (to_jsonb(s) - '{{next_retry_at,needs_attention,waiting_for,wakes_at,redacted_at}}'::text[])::text
    from earmark.sagas as s
    union all
    select concat_ws(' ', s.business_id, rank() over (partition by saga_id order by m.ordinal), m.kind,
        m.state, m.attempts, m.ended_at, m.error)
    from earmark.saga_messages as m join earmark.sagas as s using (saga_id)
    union all
    select concat_ws(' ', business_id, input, results, failure - 'result') from earmark.saga_payloads
    union all
    select concat_ws(' ', kind, {AS_RELEASED}) from earmark.messages
    union all
    select concat_ws(' ', kind, outcome, result, recorded_outcome, recorded_result) from earmark.held_replies
    union all
    select concat_ws(' ', kind, subject, resolution, case when kind <> 'unanswered' then detail end)
    from earmark_private.incidents where kind <> 'late_success'
) as lines (line)
order by 1
"""


def begin(conn, chance):
    conn.execute(f"""
        select earmark.configure('allow_set_clock', 'on');
        select earmark.set_clock('{START}');
        select earmark.create_channel(name, 'participant') from unnest(array['p', 'q']) as name;
    """)
    for name in "abcdef":
        conn.execute("select earmark.define_saga(%s, %s)", (name, json.dumps(some_definition(chance))))


def take_turn(conn, chance, turn, happened):
    for number in range(6):
        start = (chance.choice("abcdef"), f"{turn}.{number}", chance.choice(RESULTS))
        conn.execute("select earmark.start_saga(%s, %s, %s)", start)
    claimed = column(conn, f"select {AS_RELEASED} from earmark.claim_messages(%s, 1000)", chance.choice("pq"))
    for name, business_id in conn.execute(
        "select name, business_id from earmark.sagas order by 2"
    ).fetchall():
        if chance.random() < 0.06:
            conn.execute("select earmark.cancel_saga(%s, %s)", (name, business_id))
    for message_id, is_open in conn.execute(MESSAGES).fetchall():
        if chance.random() < (0.4 if is_open else 0.1):
            reply = (message_id, chance.choice(["succeeded"] * 3 + ["failed"]), chance.choice(RESULTS))
            happened.update(column(conn, "select earmark.reply(%s, %s, %s, 'why')", *reply))
    for incident_id in column(conn, INCIDENTS):
        action = chance.choice(["retry", "skip", "compensate", "dismiss", None])
        try:
            conn.execute("select earmark.resolve_incident(%s, %s, 'note')", (incident_id, action))
            happened[action] += 1
        except psycopg.DatabaseError as error:
            if error.sqlstate not in ("MK001", "MK007"):
                raise
    # Past every backoff, whose jitter depends on the ids.
    conn.execute("select earmark.set_clock(earmark.clock() + '400 seconds'); select earmark.sweep(10000)")
    return sorted(claimed), column(conn, SEEN)


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(n, marks=pytest.mark.slow if n < 2 else pytest.mark.soak)
        for n in range(2 + soak.scaled(18))
    ],
)
def test_an_upgrade_changes_nothing_that_can_be_seen_of_a_saga(cluster, baseline_template, old_dsn, seed):
    upgraded_dsn = cluster.create_database(f"upgraded_{seed}", template=baseline_template)
    chances, happened = [random.Random(seed), random.Random(seed)], Counter()
    with (
        psycopg.connect(old_dsn, autocommit=True) as released,
        psycopg.connect(upgraded_dsn, autocommit=True) as upgraded,
    ):
        begin(released, chances[0])
        begin(upgraded, chances[1])
        for turn in range(TURNS):
            if turn == TURNS // 2:
                migrate(upgraded)
            expected = take_turn(released, chances[0], turn, Counter())
            assert take_turn(upgraded, chances[1], turn, happened) == expected
    cluster.drop_database(f"upgraded_{seed}")
    assert set(happened) == {"applied", "duplicate", "held", "retry", "skip", "compensate", "dismiss"}


def test_a_message_from_before_the_upgrade_keeps_its_id_as_its_key(old_dsn):
    steps = [{"name": name, "channel": "p", "compensation": f"undo_{name}"} for name in "abc"]
    with psycopg.connect(old_dsn, autocommit=True) as conn:
        conn.execute("select earmark.create_channel('p', 'participant')")
        conn.execute("select earmark.define_saga('s', %s)", (json.dumps(steps),))
        conn.execute("""
            select earmark.start_saga('s', id) from unnest(array['going on', 'turning back', 'ended']) as id;
            select earmark.reply(message_id, 'succeeded') from earmark.saga_steps;
            select earmark.cancel_saga('s', id) from unnest(array['turning back', 'ended']) as id;
            select earmark.reply(message_id, 'succeeded') from earmark.saga_steps
            where business_id = 'ended' and kind = 'undo_a';
        """)
        ids = dict(
            conn.execute("select business_id || ' ' || kind, message_id::text from earmark.saga_steps")
        )
        migrate(conn)
        earmark = Earmark(conn)

        def keys():
            return {
                f"{each.payload['business_id']} {each.kind}": (
                    each.payload["idempotency_key"] == str(each.message_id),
                    each.payload.get("undoes"),
                )
                for each in earmark.claim_messages("p")
            }

        assert earmark.define_saga("s", steps) == 1
        assert keys() == {"going on b": (True, None), "turning back undo_a": (True, ids["turning back a"])}
        earmark.cancel_saga("s", "going on")
        assert keys() == {"going on undo_b": (False, ids["going on b"])}
        counted = 'select value from earmark.metrics where labels = \'{"saga": "s", "state": "compensated"}\''
        assert column(conn, counted) == [1]
