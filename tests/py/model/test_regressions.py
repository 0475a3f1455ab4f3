"""Short tapes on which the engine once departed from the contract. The model checks each step too."""

import pytest

from model.calls import call
from model.lockstep import Lockstep
from model.values import SECOND, START, VENUE

ORDER = {"account_id": "ann", "order_id": "A"}


@pytest.fixture
def step(engine):
    """Make a call, where an account with 2,000 has an order to buy 100 at 10."""
    with engine.trial():
        lockstep = Lockstep(engine)
        lockstep.step(call("open_account", account_id="ann", cash=2000, venue=VENUE))
        lockstep.step(call("place_order", **ORDER, symbol="ACME", side="buy", quantity=100, limit_price=10))
        yield lambda name, **arguments: lockstep.step(call(name, **arguments))


def resolve(step, kind, action):
    return step("resolve_incident", incident_id=("ann", "A", kind), action=action, note="checked")


@pytest.mark.parametrize(
    ("refusal", "names"),
    [("report_cancel_rejected", {"request": 1}), ("report_amend_rejected", {"amend_id": "never sent"})],
)
def test_a_dismissed_refusal_of_nothing_stays_dismissed_when_it_is_repeated(step, refusal, names):
    assert step(refusal, **ORDER, **names) == "held"
    resolve(step, "contradiction", "dismiss")
    assert step(refusal, **ORDER, **names) == "duplicate"


def test_money_that_waits_on_a_booked_total_gets_its_incident_and_can_be_released(step):
    step("cancel_order", **ORDER)
    assert step("report_cancelled", **ORDER, effective_at=START, filled_quantity=35) == "held"
    step("set_clock", at=START + 301 * SECOND)
    resolve(step, "contradiction", "book")
    assert step("cancel_order", **ORDER)["reserved"] == 350
    step("sweep")
    assert resolve(step, "missing_fills", "release") == {"resolution": "release"}
    assert step("cancel_order", **ORDER)["reserved"] == 0


def test_closing_an_order_contradicts_no_fill_from_a_venue_whose_clock_is_ahead(step):
    fill = {"fill_id": "f", "quantity": 40, "price": 10, "executed_at": START + 4 * SECOND}
    step("report_fill", **ORDER, **fill)
    step("close_order", **ORDER, note="lost")
    assert step("report_fill", **ORDER, **fill | {"fill_id": "g", "executed_at": START + SECOND}) == "applied"
    assert (
        step(
            "report_fill",
            **ORDER,
            **fill | {"fill_id": "h", "quantity": 1, "executed_at": START + 5 * SECOND},
        )
        == "held"
    )


def test_an_amendment_cannot_take_the_id_of_a_restatement_and_pass_for_confirmed(step):
    step("report_amended", **ORDER, amend_id="1", effective_at=START, quantity=80)
    assert step("amend_order", **ORDER, amend_id="1", limit_price=1) == "MK003"
    assert step("amend_order", **ORDER, amend_id="1", quantity=80)["reserved"] == 800


@pytest.mark.parametrize("times", [(9, 3), (3, 9)])
def test_an_amendment_below_the_fills_is_an_overfill_whichever_time_of_another_comes_first(step, times):
    def increase(second):
        step("report_amended", **ORDER, amend_id="up", effective_at=START + second * SECOND, quantity=150)

    increase(times[0])
    step("report_fill", **ORDER, fill_id="f", quantity=120, price=10, executed_at=START)
    step("report_amended", **ORDER, amend_id="down", effective_at=START + 5 * SECOND, quantity=50)
    increase(times[1])
    assert resolve(step, "overfill", "dismiss") == {"resolution": "dismiss"}
    assert step("cancel_order", **ORDER)["quantity"] == 150


def test_a_correction_of_a_dismissed_correction_is_booked(step):
    step("report_fill", **ORDER, fill_id="f", quantity=100, price=10, executed_at=START)
    figures = {"price": 9, "corrected_at": START + SECOND}
    assert (
        step("report_correction", **ORDER, fill_id="f", correction_id="c1", quantity=1000, **figures)
        == "held"
    )
    resolve(step, "overfill", "dismiss")
    assert (
        step("report_correction", **ORDER, fill_id="c1", correction_id="c2", quantity=90, **figures)
        == "applied"
    )
    assert step("cancel_order", **ORDER)["spent"] == 810


def test_accepting_a_fill_above_the_total_excuses_no_other_once_it_is_busted(step):
    fill = {"price": 10, "executed_at": START - SECOND}
    step("cancel_order", **ORDER)
    step("report_fill", **ORDER, fill_id="f", quantity=50, **fill)
    resolve(step, "contradiction", "book")
    bust = {"correction_id": "c", "quantity": 0, "price": 10, "corrected_at": START - SECOND}
    step("report_correction", **ORDER, fill_id="f", **bust)
    step("report_fill", **ORDER, fill_id="g", quantity=20, **fill)
    assert resolve(step, "contradiction", "book") == {"resolution": "book"}


def test_a_correction_that_wins_late_is_booked_once_the_order_has_room(step):
    def correct(name, quantity, second):
        figures = {"quantity": quantity, "price": 5, "corrected_at": START + second * SECOND}
        step("report_correction", **ORDER, fill_id="f", correction_id=name, **figures)

    step("report_fill", **ORDER, fill_id="f", quantity=10, price=10, executed_at=START)
    correct("bust", 0, 9)
    correct("larger", 150, 5)
    correct("bust", 0, 3)
    assert step("cancel_order", **ORDER)["filled_quantity"] == 0
    step("report_amended", **ORDER, amend_id="more", effective_at=START, quantity=200)
    assert step("cancel_order", **ORDER)["filled_quantity"] == 150


def test_the_fee_of_a_bust_that_overtook_its_fill_stays_out_of_the_revived_fills_cost(engine, step):
    fill = {"fill_id": "f", "price": 10}
    step("report_correction", **ORDER, **fill, correction_id="c1", quantity=0, fee=3, corrected_at=START)
    step("report_fill", **ORDER, **fill, quantity=20, executed_at=START)
    step("report_correction", **ORDER, **fill, correction_id="c2", quantity=2, corrected_at=START + SECOND)
    assert [row["average_cost"] for row in engine.read("positions")["positions"]] == [10]


def test_a_fill_that_repeats_an_id_does_not_stand_in_for_missing_ones(step):
    step("report_status", **ORDER, filled_quantity=10, as_of=START - 60 * SECOND)
    step("sweep")
    for quantity in (4, 20):
        step("report_fill", **ORDER, fill_id="f", quantity=quantity, price=10, executed_at=START)
    assert resolve(step, "missing_fills", "release") == {"resolution": "release"}


def test_a_dismissed_fill_keeps_its_earliest_time_for_the_correction_that_revives_it(step):
    fill = {"fill_id": "f", "quantity": 40, "price": 10}
    step("report_cancelled", **ORDER, effective_at=START)
    step("report_fill", **ORDER, **fill, executed_at=START + SECOND)
    resolve(step, "contradiction", "dismiss")
    assert step("report_fill", **ORDER, **fill, executed_at=START - SECOND) == "duplicate"
    assert step("report_correction", **ORDER, **fill, correction_id="c", corrected_at=START) == "applied"


def test_a_correction_that_repeats_an_id_is_not_booked_along_with_its_fill(step):
    fill = {"quantity": 10, "price": 10, "executed_at": START}
    correction = {"correction_id": "c", "quantity": 5, "price": 10, "corrected_at": START}
    step("report_fill", **ORDER, fill_id="f", **fill)
    step("report_correction", **ORDER, fill_id="f", **correction)
    assert step("report_correction", **ORDER, fill_id="g", **correction) == "held"
    step("report_fill", **ORDER, fill_id="g", **fill)
    assert step("cancel_order", **ORDER)["filled_quantity"] == 15
    assert resolve(step, "contradiction", "dismiss") == {"resolution": "dismiss"}


def test_a_fill_is_judged_with_a_correction_that_leads_to_it_through_a_dismissed_one(step):
    figures = {"price": 10, "corrected_at": START}
    step("report_correction", **ORDER, fill_id="f", correction_id="c1", quantity=70, **figures)
    resolve(step, "unknown_fill", "dismiss")
    step("report_correction", **ORDER, fill_id="c1", correction_id="c2", quantity=50, **figures)
    assert step("report_fill", **ORDER, fill_id="f", quantity=500, price=10, executed_at=START) == "applied"
    assert step("cancel_order", **ORDER)["filled_quantity"] == 50


def test_held_fills_get_the_room_that_a_bust_leaves_in_the_order_of_their_execution(step):
    for name, quantity, second in [("f", 100, 0), ("later", 60, 2), ("earlier", 70, 1)]:
        step(
            "report_fill",
            **ORDER,
            fill_id=name,
            quantity=quantity,
            price=10,
            executed_at=START + second * SECOND,
        )
    step(
        "report_correction", **ORDER, fill_id="f", correction_id="c", quantity=0, price=10, corrected_at=START
    )
    assert step("cancel_order", **ORDER)["filled_quantity"] == 70


def test_a_booked_refusal_gives_a_market_order_back_its_cap_its_deadline_and_its_id(step):
    market = {"account_id": "ann", "order_id": "M"}
    step("set_price", symbol="ACME", price=10)
    step("place_order", **market, symbol="ACME", side="buy", quantity=30)
    step("report_accepted", **market, venue_order_id="first")
    step("amend_order", **market, amend_id="m", limit_price=1)
    step("report_amended", **market, amend_id="m", effective_at=START, venue_order_id="second")
    assert step("report_amend_rejected", **market, amend_id="m") == "held"
    step("resolve_incident", incident_id=("ann", "M", "contradiction"), action="book", note="checked")
    row = step("amend_order", **market, amend_id="m", limit_price=1)
    assert (row["price_cap"], row["reserved"], row["venue_order_id"]) == (10.5, 315, "first")
    step("set_clock", at=START + 900 * SECOND)
    step("sweep")
    assert step("cancel_order", **market)["reason"] == "deadline"


def test_an_amendment_that_is_held_after_all_leaves_none_of_its_terms_behind(step):
    def increase(second):
        step("report_amended", **ORDER, amend_id="up", effective_at=START + second * SECOND, quantity=150)

    step("report_accepted", **ORDER, venue_order_id="first")
    increase(9)
    step("report_fill", **ORDER, fill_id="f", quantity=120, price=10, executed_at=START)
    down = {"amend_id": "down", "quantity": 50, "venue_order_id": "second"}
    step("report_amended", **ORDER, **down, effective_at=START + 5 * SECOND)
    increase(3)
    assert step("cancel_order", **ORDER)["venue_order_id"] == "first"


def test_a_close_can_be_repeated_after_the_venue_has_rejected_the_order(step):
    step("close_order", **ORDER, note="lost")
    step("report_rejected", **ORDER)
    assert step("close_order", **ORDER, note="lost")["state"] == "rejected"


def test_a_stray_that_comes_again_with_another_early_time_ends_no_order_placed_since(step):
    later = {"account_id": "ann", "order_id": "B"}
    step("report_cancelled", **later, effective_at=START - SECOND)
    step("place_order", **later, symbol="ACME", side="buy", quantity=1, limit_price=10)
    assert step("report_cancelled", **later, effective_at=START - 2 * SECOND) == "held"


def test_a_dismissed_refusal_answers_no_later_amendment_until_it_comes_again(step):
    step("report_amend_rejected", **ORDER, amend_id="m")
    resolve(step, "contradiction", "dismiss")
    assert step("amend_order", **ORDER, amend_id="m", quantity=150)["reserved"] == 1500
    assert step("report_amend_rejected", **ORDER, amend_id="m") == "applied"
    assert step("cancel_order", **ORDER)["reserved"] == 1000


def test_a_cancel_is_sent_again_if_one_action_fills_the_order_and_opens_it_again(step):
    def correct(quantity, name, second):
        figures = {"quantity": quantity, "price": 10, "corrected_at": START + second * SECOND}
        step("report_correction", **ORDER, fill_id="f", correction_id=name, **figures)

    step("report_fill", **ORDER, fill_id="f", quantity=10, price=10, executed_at=START)
    step("cancel_order", **ORDER)
    step("claim_messages", channel=VENUE)
    for report in [(20, "c1", 1), (20, "c2", 2), (100, "c1", 3), (30, "c2", 4)]:
        correct(*report)
    resolve(step, "contradiction", "book")
    assert step("claim_messages", channel=VENUE)["ann", "A", "cancel", 1]["attempt"] == 1


def test_an_amendment_with_two_confirmations_is_overtaken_by_the_earlier_of_their_times(step):
    step("report_amended", **ORDER, amend_id="up", effective_at=START, quantity=150)
    step("report_fill", **ORDER, fill_id="f", quantity=120, price=10, executed_at=START)
    step("report_amended", **ORDER, amend_id="down", effective_at=START, quantity=50)
    for time in (START, START - SECOND):
        step("report_amended", **ORDER, amend_id="up", effective_at=time, limit_price=11)
    assert resolve(step, "overfill", "dismiss") == {"resolution": "dismiss"}
    assert step("cancel_order", **ORDER)["quantity"] == 150


def test_booking_a_correction_that_repeats_an_id_revives_its_dismissed_fill(step):
    correction = {"correction_id": "c", "quantity": 50, "price": 10, "corrected_at": START}
    step("report_fill", **ORDER, fill_id="f", quantity=500, price=10, executed_at=START)
    step("report_correction", **ORDER, fill_id="unknown", **correction)
    step("report_correction", **ORDER, fill_id="f", **correction)
    resolve(step, "overfill", "dismiss")
    resolve(step, "contradiction", "book")
    assert step("cancel_order", **ORDER)["filled_quantity"] == 50


def test_accepting_a_fills_price_does_not_excuse_its_being_later_than_a_cancel(step):
    step("report_fill", **ORDER, fill_id="f", quantity=10, price=11, executed_at=START)
    resolve(step, "contradiction", "book")
    step("report_cancelled", **ORDER, effective_at=START - SECOND)
    assert resolve(step, "contradiction", "book") == {"resolution": "book"}


def test_a_confirmation_that_came_unasked_answers_no_amendment_of_a_stop(step):
    stop = {"account_id": "ann", "order_id": "B"}
    step("place_order", **stop, symbol="ACME", side="buy", quantity=10, limit_price=10, stop_price=9)
    step("cancel_order", **stop)
    step("report_amended", **stop, amend_id="a", effective_at=START, quantity=20, limit_price=10)
    assert step("amend_order", **stop, amend_id="a", stop_price=8) == "MK003"


def test_shares_cannot_leave_before_the_fill_that_a_fast_venue_has_dated_ahead(step):
    step("report_fill", **ORDER, fill_id="f", quantity=100, price=10, executed_at=START + 2 * SECOND)
    out = {"account_id": "ann", "transfer_id": "out", "symbol": "ACME", "quantity": 40}
    assert step("withdraw_shares", **out) == "MK005"
    step("set_clock", at=START + 2 * SECOND)
    position = step("withdraw_shares", **out)
    assert (position["quantity"], position["average_cost"], position["realized_pnl"]) == (60, 10, 0)


def test_shares_that_have_been_sold_since_cannot_leave_though_others_have_come(step):
    shares = {"account_id": "ann", "symbol": "BOLT"}
    step("deposit_shares", **shares, transfer_id="in", quantity=10, price=7)
    step("set_clock", at=START + 2 * SECOND)
    step("withdraw_shares", **shares, transfer_id="sold", quantity=6, proceeds=60)
    step("set_clock", at=START + 3 * SECOND)
    step("deposit_shares", **shares, transfer_id="more", quantity=10, price=7, acquired_at=START)
    out = {**shares, "transfer_id": "out", "effective_at": START + SECOND}
    assert step("withdraw_shares", **out, quantity=5) == "MK005"
    assert step("withdraw_shares", **out, quantity=4)["quantity"] == 10


def test_a_correction_that_frees_its_held_fill_is_not_said_to_be_held(step):
    fill = {**ORDER, "fill_id": "f", "price": 10}
    step("report_cancelled", **ORDER, effective_at=START)
    assert step("report_fill", **fill, quantity=11, executed_at=START + SECOND) == "held"
    assert step("report_fill", **fill, quantity=16, executed_at=START) == "held"
    assert step("report_correction", **fill, correction_id="c", quantity=16, corrected_at=START) == "applied"


def test_a_correction_that_reused_an_id_books_the_fill_that_was_dismissed_with_its_rival(step):
    fill = {**ORDER, "fill_id": "f", "price": 10}
    step("report_fill", **fill, quantity=101, executed_at=START)
    for quantity in 101, 1:
        step("report_correction", **fill, correction_id="c", quantity=quantity, corrected_at=START)
    resolve(step, "overfill", "dismiss")
    assert step("cancel_order", **ORDER)["filled_quantity"] == 1


def test_shares_that_leave_at_cost_realise_nothing_even_if_they_were_disposed_of_too(step):
    shares = {"account_id": "ann", "symbol": "BOLT"}
    step("deposit_shares", **shares, transfer_id="in", quantity=150, price=7)
    step("withdraw_shares", **shares, transfer_id="out", quantity=150)
    assert (
        step("withdraw_shares", **shares, transfer_id="lost", quantity=3, proceeds=0)["realized_pnl"] == -21
    )
