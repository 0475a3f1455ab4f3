"""A call's work does not grow with the history. Work is counted in rows and index entries read."""

import pytest

from rules.delivery import accepted, amended, at, cancelled, corrected, fill, place, status

pytestmark = pytest.mark.usefixtures("without_autovacuum")

SHORT, LONG = 20, 250

READ_SO_FAR = """
    select sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_tuples_fetched(oid))
    from pg_class where relnamespace = 'earmark_private'::regnamespace and relkind in ('r', 'i')
"""


def reads(conn, action, tidy=True):
    if tidy:
        conn.execute("vacuum")  # Dead index entries count as read, and are no part of the history.
    with conn.transaction():
        (before,) = conn.execute(READ_SO_FAR).fetchone()
        action()
        (after,) = conn.execute(READ_SO_FAR).fetchone()
    assert after > before
    return int(after - before)


def run(stage, account, calls):
    stage.batch([{**one, "account_id": account} for one in calls])


def open_account(stage, account):
    stage.set_clock(LONG + 10)
    shares = {"transfer_id": "t", "symbol": "XYZ", "quantity": 10_000, "price": 8, "acquired_at": at(0)}
    opening = {"call": "open_account", "cash": 10**6, "venue": "broker"}
    run(stage, account, [opening, {"call": "deposit_shares", **shares}])


def one_order(count, side="buy"):
    return [place(5000, side=side), *(fill(f"f{n}", 1, second=n) for n in range(1, count + 1))]


def many_orders(count):
    pairs = [(place(1, order_id=f"o{n}"), fill("f", 1, second=n, order_id=f"o{n}")) for n in range(count)]
    return [place(5000), accepted(), *(one for pair in pairs for one in pair)]


NEXT = fill("next", 1, second=LONG + 1)

# The history with a number of fills, and the report whose work is counted.
HISTORIES = {
    "next_fill": (one_order, NEXT),
    "next_sale": (lambda count: one_order(count, "sell"), NEXT),
    "fill_of_a_busy_position": (many_orders, NEXT),
    "fill_executed_before_all_others": (one_order, fill("late", 1, second=0.5)),
    "repeated_fill": (one_order, fill("f1", 1)),
    "correction": (one_order, corrected("f1", "c", 2, second=LONG + 1)),
    "fill_under_a_status_that_stays_unmet": (
        lambda count: [*one_order(count), status(count + 50, LONG + 2)],
        NEXT,
    ),
    "fill_after_a_correction": (lambda count: [*one_order(count), corrected("f1", "c", 2)], NEXT),
    "fill_after_an_amendment": (lambda count: [*one_order(count), amended("m", 6000)], NEXT),
    "fill_beside_a_held_one": (lambda count: [*one_order(count), fill("huge", 9000)], NEXT),
    "fill_after_a_cancel": (lambda count: [*one_order(count), cancelled(LONG + 2)], NEXT),
    "fill_that_a_total_awaits": (lambda count: [*one_order(count), cancelled(LONG, count + 1)], NEXT),
    "fill_that_a_status_awaits": (lambda count: [*one_order(count), status(count + 1, LONG + 2)], NEXT),
    "fill_with_a_status_after_each_fill": (
        lambda count: [*one_order(count), *(status(n, n) for n in range(1, count + 2))],
        NEXT,
    ),
}


@pytest.mark.parametrize(("history", "report"), HISTORIES.values(), ids=HISTORIES)
def test_booking_reads_no_more_after_a_long_history(stage, conn, history, report):
    def work_after(count):
        account = f"after {count}"
        open_account(stage, account)
        run(stage, account, history(count))
        return reads(conn, lambda: run(stage, account, [report]))

    short = work_after(SHORT)
    assert work_after(LONG) <= short * 1.5


def test_an_idle_sweep_reads_no_more_after_a_long_history(stage, conn):
    def work_after(count):
        account = f"after {count}"
        open_account(stage, account)
        for step in place(1), accepted(), cancelled():
            run(stage, account, [{**step, "order_id": f"o{n}"} for n in range(count)])
        assert conn.execute("select done from earmark.sweep()").fetchone() == (count,)
        return reads(conn, lambda: conn.execute("select earmark.sweep()"))

    short = work_after(SHORT)
    assert work_after(LONG) <= short * 1.5


def test_checking_one_account_reads_no_more_among_many(stage, conn):
    story = [*one_order(3), amended("m", 6000), corrected("f1", "c", 2), cancelled(total=4)]

    def work_among(numbers):
        for number in numbers:
            open_account(stage, f"a{number}")
        stage.batch([one | {"account_id": f"a{number}"} for one in story for number in numbers])
        conn.execute("analyze")
        return reads(conn, lambda: conn.execute("select earmark.check_invariants('a0')"))

    few = work_among(range(SHORT))
    assert work_among(range(SHORT, LONG)) <= few * 1.5


def test_a_batch_of_fills_reads_no_more_once_statistics_from_a_young_database_are_stale(stage, conn):
    accounts = [f"a{number}" for number in range(300)]
    for account in accounts:
        open_account(stage, account)
        run(stage, account, many_orders(0))
    conn.execute("analyze")

    def work_after(count):
        for account in accounts[:5]:
            run(stage, account, [place(1, order_id=f"{count} {n}") for n in range(count)])
        calls = [fill(f"f{count}", 1, second=count) | {"account_id": account} for account in accounts[:5]]
        return reads(conn, lambda: stage.batch(calls))

    short = work_after(SHORT)
    assert work_after(LONG) <= short * 1.5


@pytest.mark.parametrize("statistics", ["vacuum", "vacuum analyze"])
def test_a_pass_planned_with_few_deadlines_reads_no_more_of_a_long_backlog(stage, conn, statistics):
    accounts = [f"a{number}" for number in range(5)]
    for account in accounts:
        open_account(stage, account)

    def work_with(count):
        for n in range(count):
            steps = place(1), cancelled(n / 10)
            stage.batch([s | {"account_id": a, "order_id": f"{count} {n}"} for s in steps for a in accounts])
        conn.execute("select earmark.sweep(5)")  # It marks dead index entries. A vacuum would drop the plans.
        with conn.transaction():
            (before,) = conn.execute(READ_SO_FAR).fetchone()
            assert conn.execute("select done from earmark.sweep(10)").fetchone() == (10,)
            return int(conn.execute(READ_SO_FAR).fetchone()[0] - before)

    conn.execute(statistics)
    short = work_with(3)
    assert work_with(LONG) <= short * 1.5


@pytest.mark.parametrize("young", [3, 60])
@pytest.mark.parametrize("work", ["fills", "releases"])
def test_a_set_planned_with_few_accounts_reads_no_more_among_many(stage, conn, work, young):
    def grow(numbers):
        for number in numbers:
            open_account(stage, f"a{number}")

    def work_on(order_id):
        def for_three(*calls):
            return [c | {"account_id": f"a{n}", "order_id": order_id} for c in calls for n in (0, 1, 2)]

        stage.batch(for_three(place(side="sell"), accepted(), *[cancelled()] * (work == "releases")))
        with conn.transaction():
            (before,) = conn.execute(READ_SO_FAR).fetchone()
            if work == "fills":
                stage.batch(for_three(fill("f", 1), fill("g", 1)))
            else:
                assert conn.execute("select done from earmark.sweep(3)").fetchone() == (3,)
            return int(conn.execute(READ_SO_FAR).fetchone()[0] - before)

    grow(range(young))
    conn.execute("analyze")
    few = work_on("first")
    grow(range(young, 400))
    assert work_on("second") <= few * 1.5
