"""Ten times the reports on one order read at most 15 times the rows and index entries."""

import pytest

from rules.delivery import accepted, amend, amended, cancelled, corrected, fill, place, status
from rules.test_work_is_bounded import open_account, reads, run

pytestmark = pytest.mark.usefixtures("without_autovacuum")

FEW, MANY = 8, 80


def fills(count, quantity=2):
    return [fill(f"f{n}", quantity, second=n) for n in range(1, count + 1)]


def corrections(count):
    return [corrected(f"f{n}", f"c{n}", 1, second=MANY + n) for n in range(1, count + 1)]


def statuses(count):
    return [status(2 * n, second=n) for n in range(1, count + 1)]


def in_turn(*lists):
    return [one for together in zip(*lists, strict=True) for one in together]


def chain(count):
    names = ["f1", *(f"c{n}" for n in range(1, count + 1))]
    return [corrected(names[n - 1], names[n], 1 + n % 2, second=n + 1) for n in range(1, count + 1)]


def amendments(count):
    asked = [amend(f"m{n}", 5000 + n) for n in range(count)]
    return in_turn(asked, [amended(f"m{n}", second=n) for n in range(count)])


# Each story, and how many reports it leaves held for each that it is longer.
STORIES = {
    "fills": (fills, 0),
    "a_status_after_each_fill": (lambda n: in_turn(fills(n), statuses(n)), 0),
    "a_status_before_each_fill": (lambda n: in_turn(statuses(n), fills(n)), 0),
    "all_statuses_before_the_fills": (lambda n: statuses(n) + fills(n), 0),
    "each_fill_corrected": (lambda n: fills(n) + corrections(n), 0),
    "a_status_after_each_fill_then_each_corrected": (
        lambda n: in_turn(fills(n), statuses(n)) + corrections(n),
        0,
    ),
    "corrections_before_their_fills": (lambda n: corrections(n) + fills(n), 0),
    "corrections_after_a_cancel": (lambda n: [*fills(n), cancelled(n, 2 * n), *corrections(n)], 0),
    "one_fill_corrected_again_and_again": (lambda n: fills(1) + chain(n), 0),
    "the_history_repeats_each_corrected_fill": (lambda n: fills(n) + corrections(n) + fills(n, 1), 0),
    "held_overfills": (lambda n: fills(n, 9000), 1),
    "amendments": (amendments, 0),
    "a_fill_after_each_amendment": (lambda n: in_turn(amendments(n)[::2], amendments(n)[1::2], fills(n)), 0),
}


@pytest.mark.parametrize(("story", "held_each"), STORIES.values(), ids=STORIES)
def test_a_story_ten_times_as_long_reads_at_most_15_times_as_much(stage, conn, story, held_each):
    def work_for(count):
        account = f"{count} long"
        open_account(stage, account)
        run(stage, account, [place(5000), accepted()])
        # A transaction for each call: in one, each reading of the order would step over all its old versions.
        work = sum(
            reads(conn, lambda one=one: run(stage, account, [one]), tidy=False) for one in story(count)
        )
        query = "select count(*) from earmark.held_reports where account_id = %s"
        assert conn.execute(query, [account]).fetchone() == (held_each * count,)
        return work

    ratio = round(work_for(MANY) / work_for(FEW), 1)
    assert conn.execute("select * from earmark.check_invariants()").fetchall() == []
    assert ratio <= 15
