"""A user's client and adapter run under the same crashes, and their mistakes are found."""

import itertools
from dataclasses import replace
from datetime import timedelta

from earmark.tools.simulator import Faults, Options, recorder
from earmark.worker.venue import Fill

LOST_ANSWERS = Faults(1, 0, boundaries=["after_client_commit"], most=1)


def careful(earmark, turn):
    order = {"account_id": turn.account_id, "order_id": f"turn-{turn.number}"}
    terms = {"symbol": turn.symbol, "side": "buy", "quantity": turn.chance.randint(1, 20), "limit_price": 50}
    earmark.deposit(turn.account_id, f"turn-{turn.number}", 7)
    earmark.batch([{"call": "place_order", **order, **terms, "venue_options": {"hidden": True}}])


class Filtered:
    def __init__(self, venue, change):
        self.send, self.look_up = venue.send, venue.look_up
        self.poll = lambda: [change(report) for report in venue.poll()]


def test_a_client_with_stable_ids_passes(simulator, books):
    options = Options(orders=4, client=careful, faults=Faults(crash_rate=0.4))
    results = [simulator.run(seed, options) for seed in range(3)]
    assert [result.findings for result in results] == [[]] * 3
    assert all(any(r.counts[f"crash {side}_client_commit"] for r in results) for side in ("before", "after"))
    assert len(books.orders()) == 12


def test_a_client_may_read_its_books_and_move_shares_and_its_tape_runs(simulator, cli, scratch, tmp_path):
    def bookkeeper(earmark, turn):
        account_id, name = turn.account_id, f"turn-{turn.number}"
        earmark.portfolio_at(account_id, turn.now)
        earmark.set_closes([{"symbol": "IDX", "as_of": turn.now - timedelta(days=1), "price": 5}])
        earmark.record_income(account_id, f"{name} interest", 7)
        earmark.withdraw_shares(account_id, f"{name} gift", turn.symbol, 1)
        earmark.withdraw_shares(account_id, f"{name} disposal", turn.symbol, 2, proceeds=90)
        if turn.number:
            earmark.withdraw_shares(account_id, "refused", turn.symbol, 10**6)

    result = simulator.run(1, Options(orders=2, client=bookkeeper))
    assert (result.findings, result.tape.count("withdraw_shares") >= 2) == ([], True)
    (tmp_path / "tape").write_text(result.tape)
    replayed = cli("replay", tmp_path / "tape", "--control", "--dsn", scratch())
    assert (replayed.returncode, replayed.stderr) == (0, "")


def test_no_function_that_only_reads_is_put_on_a_tape(conn):
    readers = conn.execute(
        "select proname from pg_proc where pronamespace = 'earmark'::regnamespace and provolatile <> 'v'"
    )
    assert {name for (name,) in readers} - recorder.CHANGE_NO_BOOKS == set()


def test_a_client_that_makes_up_a_new_id_for_each_try_is_found(simulator):
    numbers = itertools.count()

    def hasty(earmark, turn):
        earmark.place_order(turn.account_id, f"n{next(numbers)}", turn.symbol, "buy", 1, 50)

    [finding] = simulator.run(1, Options(client=hasty, faults=LOST_ANSWERS)).findings
    assert "turn 0 was repeated" in finding and "n1" in finding


def test_what_a_client_rolls_back_itself_is_not_expected(simulator):
    def hesitant(earmark, turn):
        with earmark.connection.transaction(force_rollback=True):
            earmark.deposit(turn.account_id, "never", 5)

    result = simulator.run(1, Options(client=hesitant))
    assert (result.findings, "never" in result.tape) == ([], False)


def test_an_exception_of_the_client_is_a_finding(simulator):
    result = simulator.run(1, Options(client=lambda earmark, turn: {}["price"]))
    assert result.findings == ["KeyError was raised: 'price'"]


def test_an_adapter_that_changes_a_price_is_found(simulator):
    def cheaper(report):
        return replace(report, price=report.price - 1) if isinstance(report, Fill) else report

    def options(change):
        return Options(orders=0, race=True, adapter=lambda venue: Filtered(venue, change))

    assert simulator.run(1, options(lambda report: report)).findings == []
    assert "spent=3185" in simulator.run(2, options(cheaper)).findings[0]


def test_a_run_that_never_comes_to_rest_ends_with_a_finding(simulator):
    class Deaf:
        def __init__(self, venue):
            self.poll = self.send = self.look_up = lambda *command: []

    findings = simulator.run(1, Options(orders=0, race=True, adapter=Deaf)).findings
    assert any(finding.startswith("messages sim1-race: expected no row") for finding in findings)


def test_the_command_loads_a_client_from_the_current_folder(cli, scratch, tmp_path):
    (tmp_path / "mine.py").write_text("def trade(earmark, turn):\n    raise RuntimeError('mine \\x1b[2J')\n")
    finished = cli("simulate", "--client", "mine:trade", "--dsn", scratch(), cwd=tmp_path)
    assert finished.returncode == 1
    assert "RuntimeError was raised: mine \\x1b[2J" in finished.stderr
