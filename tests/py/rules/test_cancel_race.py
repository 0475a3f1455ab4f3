"""Fills race a cancel and the release, in all 8,346 orders in which they can arrive."""

import json

from rules.delivery import SWEEP, accepted, cancel, cancelled, differences, fill, interleavings, place

CONFIRMATION = cancelled(5)
PAST_THE_WINDOW = 60


def races():
    """Each delivery order of an order for 10, with the quantity that the venue executed."""
    for plan in (4, 3, 2), (4, 3, 3):
        for count in range(4):
            fills = [fill(f"f{number}", quantity) for number, quantity in enumerate(plan[:count])]
            for repeated in fills or [None]:
                deliveries = [[one, one] if one is repeated else one for one in fills]
                for events in interleavings(*deliveries, [cancel(), CONFIRMATION], SWEEP):
                    yield events, sum(plan[:count])


def right_end(executed):
    return {
        "state": "filled" if executed == 10 else "cancelled",
        "filled_quantity": executed,
        "cancelled_quantity": 10 - executed,
        "shares": executed,
        "reserved": 0,
        "spent": 10 * executed,
        "available": 2000 - 10 * executed,
    }


def wrong_ends(stage, cases):
    # Races that come to the same calls are played once.
    distinct = {json.dumps(events): events for events, _ in cases}
    runs = [[place(10), accepted(), *events] for events in distinct.values()]
    ends = dict(zip(distinct, stage.play(runs, second=PAST_THE_WINDOW), strict=True))
    return [
        (events, wrong)
        for events, executed in cases
        if (wrong := differences(ends[json.dumps(events)], right_end(executed)))
    ]


def without_late_fills(events):
    confirmed = events.index(CONFIRMATION)
    return events[:confirmed] + [event for event in events[confirmed:] if event["call"] != "report_fill"]


def test_every_delivery_order_ends_right(stage):
    cases = list(races())
    assert len(cases) == 8346
    assert wrong_ends(stage, cases)[:3] == []


def test_refusing_fills_after_the_confirmation_would_be_noticed(stage):
    cases = [(without_late_fills(events), executed) for events, executed in races()]
    assert len(wrong_ends(stage, cases)) == 4330
