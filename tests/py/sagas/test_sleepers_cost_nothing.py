"""What does not grow with sleeping sagas, finished ones, or a step's items. Counted in pages touched."""

import pytest

pytestmark = pytest.mark.usefixtures("without_autovacuum")

IDLE = ["select earmark.sweep()", "select * from earmark.health"]
# Copies of the first saga and of its wait: to start a million one by one would take minutes.
COPY = """
with copies as (
    insert into earmark_private.sagas
    select copy.* from earmark_private.sagas as s, generate_series(1, %s) as n, concat('copy ', n) as id,
        jsonb_populate_record(s, jsonb_build_object('saga_id', id, 'business_id', id)) as copy
    where s.business_id = '1'
    returning saga_id
)
insert into earmark_private.saga_waits (ordinal, since, due_at, saga_id, task, kind)
select w.ordinal, w.since, w.due_at + random() * interval '1 day', c.saga_id, w.task, w.kind
from copies as c, (select * from earmark_private.saga_waits limit 1) as w
"""


def pages(conn, statement, runs=3):
    """Of the last run, when plans are cached and dead index entries are marked."""
    for _ in range(runs):
        [([explained],)] = conn.execute(f"explain (analyze, buffers, format json) {statement}")
    return explained["Plan"]["Shared Hit Blocks"] + explained["Plan"]["Shared Read Blocks"]


def start(conn, name, count):
    conn.execute("select from generate_series(1, %s) as n, earmark.start_saga(%s, n::text)", (count, name))


@pytest.mark.parametrize(
    ("sleepers", "analysed"),
    [(20_000, False), (20_000, True), pytest.param(1_000_000, True, marks=pytest.mark.soak)],
)
def test_sleeping_sagas_cost_an_idle_sweep_and_health_nothing(frozen, conn, sleepers, analysed):
    frozen.configure("saga_retention", "1 year")
    frozen.define_saga("s", [{"name": "rest", "sleep": "3 days"}])
    start(conn, "s", 1000)
    few = {statement: pages(conn, statement) for statement in IDLE}
    conn.execute(COPY, (sleepers - 1000,))
    if analysed:
        conn.execute("analyze earmark_private.sagas, earmark_private.saga_waits")
    for statement in IDLE:
        assert pages(conn, statement) <= 1.5 * few[statement], statement


@pytest.mark.parametrize("retention", ["never", "1 year"])
def test_finished_sagas_cost_an_idle_sweep_nothing(frozen, conn, retention):
    frozen.configure("saga_retention", retention)
    frozen.create_channel("p", "participant")
    frozen.define_saga("s", [{"name": "a", "channel": "p", "when": "$.input.never"}])
    start(conn, "s", 1)
    few = pages(conn, IDLE[0])
    conn.execute(COPY, (20_000,))
    assert pages(conn, IDLE[0]) <= 1.5 * few


def test_an_item_costs_no_more_among_thousands(frozen, conn):
    one_item = "select earmark.reply(message_id, '{}') from earmark.claim_messages('p', 1)"
    frozen.create_channel("p", "participant")
    frozen.create_channel("watch", "subscriber", ["saga.*"])
    pack = {
        "name": "pack",
        "channel": "p",
        "compensation": "unpack",
        "for_each": "$.input[*]",
        "max_parallel": 1,
    }
    frozen.define_saga("s", [{"name": "a", "channel": "p"}, pack])
    costs = []
    for items in (20, 1500):
        frozen.start_saga("s", str(items), list(range(items)))
        for first in range(0, items - 10, 250):
            conn.execute(f"""do $$ begin for n in {first}..{min(first + 250, items - 10) - 1} loop
                perform {one_item.format("succeeded").removeprefix("select ")}; end loop; end $$""")
        conn.execute("vacuum")
        forward = pages(conn, one_item.format("succeeded"))
        conn.execute(one_item.format("failed"))
        costs.append((forward, pages(conn, one_item.format("succeeded"))))
        conn.execute("delete from earmark_private.messages where channel = 'p'")
    few, many = costs
    assert many[0] < 2 * few[0] and many[1] < 2 * few[1]


def rows_read(conn, statement):
    """Of each table."""
    counts = "select relname, seq_tup_read + coalesce(idx_tup_fetch, 0) from pg_stat_xact_user_tables"
    with conn.transaction():
        before = dict(conn.execute(counts).fetchall())
        conn.execute(statement)
        return {table: count - before[table] for table, count in conn.execute(counts)}


@pytest.mark.parametrize("analysed", [False, True])
def test_an_answer_reads_few_of_a_steps_open_or_ended_items(frozen, conn, analysed):
    answer = "select earmark.reply(message_id, '{}') from earmark.claim_messages('p', 1)"
    frozen.create_channel("p", "participant")
    frozen.create_channel("watch", "subscriber", ["saga.*"])
    pack = {"name": "pack", "channel": "p", "compensation": "unpack", "for_each": "$.input[*]"}
    frozen.define_saga("s", [pack | {"max_parallel": 10_000, "on_timeout": "fail"}])
    frozen.start_saga("s", "b", [0] * 500)

    def tables_read_at_length(outcome):
        if analysed:
            conn.execute("analyze")
        return {
            table: count for table, count in rows_read(conn, answer.format(outcome)).items() if count > 20
        }

    assert tables_read_at_length("succeeded") == {}
    frozen.cancel_saga("s", "b")
    assert tables_read_at_length("failed") == {}
