"""`reply_all` ends as the single replies would in the same order."""

import itertools
import random
import re
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import soak
from concurrency.server import is_blocked, multixacts
from earmark import Earmark
from earmark.errors import EarmarkError, InvalidInput, LimitExceeded, NotFound
from earmark.worker import Worker
from earmark.worker.services import Participant
from sagas.helpers import advance, column, freeze
from waiting import wait_until

# All that a reply can write. New messages get other ids each time, and the sequences do not roll back, so
# rows are listed in the order of their ordinals and without them.
EVERYTHING = """
select * from (
    select 1, row_number() over (order by saga_id), to_jsonb(s)::text from earmark_private.sagas as s
    union all
    select 2, row_number() over (order by channel, ordinal), (to_jsonb(m) - 'ordinal')::text
    from earmark_private.messages as m
    union all
    select 3, ordinal, concat(saga_id, kind) from earmark.saga_messages
    union all
    select 4, ordinal, (to_jsonb(h) - 'ordinal')::text from earmark_private.saga_history as h
    union all
    select 5, incident_id, to_jsonb(i)::text from earmark_private.incidents as i
    union all
    select 6, 0, to_jsonb(r)::text from earmark_private.held_replies as r
    union all
    select 7, 0, concat(sum(completed), ' ', sum(compensated)) from earmark_private.saga_tallies
) as rows (part, ordinal, line)
"""
IDS = re.compile(r'"(?:(?:message_id|subject)": "[0-9a-f-]{36}"|incident_id": \d+)')
RESULTS = [None, None, {}, {"go": True}, {"go": False}, "text", [1, None], 0, False, {"long": "x" * 70_000}]
BAD = [{"outcome": "maybe"}, {"outcome": None}, {"message_id": uuid.UUID(int=1)}, {"message_id": None}]
BAD += [{"result": "x" * 2**20, "outcome": "succeeded"}]


def some_definition(chance):
    names, stages, earlier = (str(number) for number in itertools.count()), [], []
    for _ in range(chance.randint(1, 5)):
        conditions = [None] * 8 + ["$.input.go"] + [f'$.results."{name}".go' for name in earlier[-1:]]
        group = [
            {
                "name": name,
                "channel": chance.choice("pq"),
                "compensation": chance.choice([None, f"undo_{name}", f"undo_{name}"]),
                "when": chance.choice(conditions),
                "timeout": chance.choice([20, 3600, 3600]),
                "max_attempts": chance.randint(1, 3),
            }
            for name in itertools.islice(names, chance.choice([1, 1, 1, 2, 3]))
        ]
        earlier += [step["name"] for step in group]
        stages.append(group)
    if (pivot := chance.randrange(8)) < len(stages) and len(stages[pivot]) == 1:
        stages[pivot] = stages[pivot][0] | {"pivot": True}
    return stages


def stir(earmark, chance, started):
    """Start sagas, and bring others into every condition in which a reply can meet them."""
    for _ in range(8):
        started.append((chance.choice("abcd"), str(len(started))))
        earmark.start_saga(*started[-1], {"go": chance.random() < 0.5})
    for message in earmark.claim_messages(chance.choice("pq"), chance.randint(1, 30)):
        if chance.random() < 0.1:
            earmark.fail_message(message.message_id, "later")
    earmark.cancel_saga(*chance.choice(started))
    advance(earmark, chance.choice([0, 1, 11, 21]))


def some_replies(conn, chance):
    query = (
        "select message_id from earmark.saga_messages where message_id is not null and {} order by ordinal"
    )
    unanswered = column(conn, query.format("ended_at is null"))
    ended = column(conn, query.format("ended_at is not null"))
    ids = [each for each in unanswered if chance.random() < 0.7] + chance.sample(ended, min(3, len(ended)))
    ids += chance.sample(ids, min(2, len(ids)))
    chance.shuffle(ids)
    return [
        {
            "message_id": each,
            "outcome": chance.choice(["succeeded"] * 12 + ["failed", "failed", " Succeeded"]),
            "result": chance.choice(RESULTS),
            "error": chance.choice([None, None, "it\nbroke"]),
        }
        for each in ids
    ]


def everything(conn):
    rows = sorted((part, ordinal, IDS.sub("", line)) for part, ordinal, line in conn.execute(EVERYTHING))
    return [line for _, _, line in rows]


def ending(conn, answer, *, keep):
    try:
        with conn.transaction(force_rollback=not keep):
            return answer(), everything(conn)
    except EarmarkError as error:
        return [type(error).__name__], str(error)


def both_ways(earmark, replies):
    conn = earmark.connection
    singly = ending(conn, lambda: [earmark.reply(**each) for each in replies], keep=False)
    assert ending(conn, lambda: earmark.reply_all(replies), keep=True) == singly
    return singly[0]


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(n, marks=pytest.mark.soak) for n in soak.seeds(6, 94))]
)
def test_any_replies_end_as_they_would_singly(warm_conn, seed):
    conn, frozen = warm_conn, freeze(Earmark(warm_conn))
    chance, started, outcomes = random.Random(seed), [], Counter()
    for channel in "pq":
        frozen.create_channel(channel, "participant")
    if seed % 2:
        frozen.create_channel("watch", "subscriber", ["saga.*", "incident.*"])
    for turn in range(12):
        for name in "abcd" if turn % 4 == 0 else "":
            frozen.define_saga(name, some_definition(chance))
        stir(frozen, chance, started)
        replies = some_replies(conn, chance)
        if turn % 4 == 3:
            spoilt = [each | chance.choice(BAD) for each in replies[:2]]
            outcomes.update(both_ways(frozen, chance.sample(replies + spoilt, len(replies + spoilt))))
        outcomes.update(both_ways(frozen, replies))
    assert outcomes["applied"] > 100
    assert {"duplicate", "held"} < set(outcomes)


@pytest.fixture
def start(earmark):
    """Starts sagas of two steps, and returns a success for the first of each."""
    earmark.create_channel("p", "participant")
    earmark.define_saga("s", [{"name": name, "channel": "p"} for name in "ab"])

    def start(count):
        earmark.connection.execute(
            "select earmark.start_saga('s', n::text) from generate_series(1, %s) as n", (count,)
        )
        ids = column(earmark.connection, "select message_id from earmark.saga_messages order by saga_id")
        return [{"message_id": each, "outcome": "succeeded"} for each in ids]

    return start


def test_plain_replies_are_written_by_set(earmark, conn, start):
    earmark.reply_all(start(20))
    assert column(conn, "select count(distinct cmin::text) from earmark_private.messages") == [1]


def test_messages_are_due_in_the_order_of_the_replies_while_the_clock_runs(earmark, conn, start):
    replies = start(9)[::-1]
    replies[4]["outcome"] = "SUCCEEDED"
    earmark.reply_all(replies)
    keys = column(conn, "select saga_id from earmark.sagas order by saga_id desc")
    assert [message.key for message in earmark.claim_messages("p")] == keys


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        (None, "replies must be a JSON array, got NULL"),
        ({"outcome": "failed"}, "replies must be a JSON array, got object"),
        ([None], "each reply must be an object, got null"),
        ([["id", "failed"]], "each reply must be an object, got array"),
        ([{"reslt": 1}], 'each key of a reply must be one of .*, got "reslt"'),
        ([{"message_id": "seven"}], "each message_id must be a uuid: .*seven"),
        ([{"message_id": {"a": 1}}], "each message_id must be a uuid"),
        ([{"outcome": "succeeded"}], "message_id must be .* got NULL"),
    ],
)
def test_a_malformed_list_is_refused(earmark, replies, message):
    with pytest.raises(InvalidInput, match=message):
        earmark.reply_all(replies)


def test_an_event_is_not_answered_and_takes_the_other_replies_back(earmark, conn, start):
    replies = start(3)
    earmark.create_channel("c", "subscriber", ["t"])
    earmark.publish_event("t", earmark.saga("s", "1").saga_id, "e")
    [event] = earmark.claim_messages("c")
    with pytest.raises(NotFound, match="ack_message answers an event"):
        earmark.reply_all([*replies[1:], {"message_id": event.message_id, "outcome": "succeeded"}])
    assert column(conn, "select distinct current_step from earmark.sagas") == ["a"]


def test_it_takes_from_none_to_a_thousand(earmark, start):
    replies = start(1001)
    with pytest.raises(LimitExceeded, match="at most 1000 replies, got 1001"):
        earmark.reply_all(replies)
    assert earmark.reply_all([]) == []
    assert earmark.reply_all(replies[:1000]) == ["applied"] * 1000


def test_a_participant_may_have_a_larger_batch(conn, start):
    start(1001)
    participant = Participant()
    participant.on("a")(lambda step: None)
    assert Worker("p", participant.handler(), batch_size=2000).step(conn) == 1001
    assert column(conn, "select count(*) from earmark.sagas where current_step = 'b'") == [1001]


@pytest.mark.parametrize(("end", "outcome"), [("commit", "duplicate"), ("rollback", "applied")])
def test_it_locks_in_key_order_and_reads_after_the_wait(earmark, conn, dsn, start, end, outcome):
    replies, before = start(3), multixacts(conn)
    with (
        psycopg.connect(dsn, autocommit=True) as second,
        ThreadPoolExecutor(1) as thread,
        psycopg.connect(dsn, options="-c lock_timeout=500ms") as first,
    ):
        Earmark(first).reply(**replies[1])
        behind = thread.submit(Earmark(second).reply_all, replies[::-1])
        wait_until(lambda: is_blocked(conn, second))
        Earmark(first).reply(**replies[2])
        getattr(first, end)()
        assert behind.result() == [outcome, outcome, "applied"]
    assert [message.kind for message in earmark.claim_messages("p")] == ["b"] * 3
    assert multixacts(conn) == before
