"""Leave orders and sagas in every state, and finish them later: after an upgrade, or in a restored copy.

`leave` speaks plain SQL, because the driver refuses a schema older than itself.
"""

import json
from datetime import UTC, datetime, timedelta

START = datetime(2026, 1, 5, 12, tzinfo=UTC)
AT = START.isoformat()
ORDER_STATES = {
    "accepted",
    "working",
    "partially_filled",
    "cancel_requested",
    "filled",
    "cancelled",
    "rejected",
}
SAGA_STATES = {"running", "waiting", "compensating", "completed", "compensated"}
STEPS = [
    {"name": "hold", "channel": "stock", "compensation": "free"},
    {"name": "charge", "channel": "stock"},
]

ACCEPTED = {"call": "report_accepted"}
CANCEL = {"call": "cancel_order"}
CANCELLED = {"call": "report_cancelled", "effective_at": AT}
AMEND = {"call": "amend_order", "amend_id": "a1", "quantity": 150}
AMENDED = {"call": "report_amended", "amend_id": "a1", "effective_at": AT}
CORRECTION = {"call": "report_correction", "fill_id": "f1", "correction_id": "c1", "corrected_at": AT}


def fill(fill_id, quantity):
    return {"call": "report_fill", "fill_id": fill_id, "quantity": quantity, "price": 10, "executed_at": AT}


# Each order buys 100 at 10: what happens to it before, what happens after, and how it must end.
ORDERS = {
    "filled": ([fill("f1", 100)], [], "filled", 100),
    "rejected": ([{"call": "report_rejected"}], [], "rejected", 0),
    "cancelled": ([CANCELLED | {"filled_quantity": 0}], [], "cancelled", 0),
    "awaiting late fills": ([CANCELLED], [fill("f1", 10)], "cancelled", 10),
    "missing a fill": (
        [fill("f1", 30), CANCELLED | {"filled_quantity": 50}],
        [fill("f2", 20)],
        "cancelled",
        50,
    ),
    "cancelling": ([ACCEPTED, CANCEL], [CANCELLED | {"filled_quantity": 0}], "cancelled", 0),
    "amending": ([ACCEPTED, AMEND], [AMENDED, fill("f1", 150)], "filled", 150),
    "half filled": ([fill("f1", 50)], [fill("f2", 50)], "filled", 100),
    "working": ([ACCEPTED], [fill("f1", 100)], "filled", 100),
    "holding a report": ([CORRECTION | {"quantity": 100, "price": 10}], [fill("f1", 90)], "filled", 100),
    "claimed": ([], [fill("f1", 100)], "filled", 100),
    "unclaimed": ([], [fill("f1", 100)], "filled", 100),
}
PLACE = {"call": "place_order", "symbol": "AAPL", "side": "buy", "quantity": 100, "limit_price": 10}

# Each saga's answers before, and how it must end once every later message succeeds.
SAGAS = {
    "completed": (["succeeded", "succeeded"], "completed"),
    "compensated": (["succeeded", "failed", "succeeded"], "compensated"),
    "compensating": (["succeeded", "failed"], "compensated"),
    "running": (["succeeded"], "completed"),
    "waiting": ([], "completed"),
}


def column(conn, query, *parameters):
    return [value for (value,) in conn.execute(query, parameters)]


def run(conn, order_id, calls):
    whole = [call | {"account_id": "dan", "order_id": order_id} for call in calls]
    results = conn.execute("select outcome, detail from earmark.batch(%s)", [json.dumps(whole)]).fetchall()
    assert all(outcome != "error" for outcome, _ in results), results


def leave(conn):
    conn.execute(f"""
        select earmark.configure('allow_set_clock', 'on');
        select earmark.set_clock('{AT}');
        select earmark.create_channel('broker', 'venue');
        select earmark.create_channel('stock', 'participant');
        select earmark.create_channel('mail', 'subscriber', '{{order.filled}}');
        select earmark.open_account('dan', 20000, 'broker');
        select earmark.define_saga('checkout', '{json.dumps(STEPS)}');
        select earmark.open_account('pat', 1000);
        select earmark.set_price('AAPL', 10);
        select earmark.configure('paper_partial_rate', '0');
    """)
    for order_id, (before, *_) in ORDERS.items():
        if order_id == "unclaimed":
            conn.execute("select earmark.claim_messages('broker')")
        run(conn, order_id, [PLACE, *before])
    _leave_sagas(conn)
    conn.execute("select earmark.place_order('pat', 'on paper', 'AAPL', 'buy', 7, 10)")
    assert set(column(conn, "select state from earmark.orders")) == ORDER_STATES
    assert set(column(conn, "select state from earmark.sagas")) == SAGA_STATES


def _leave_sagas(conn):
    claim = "select message_id from earmark.claim_messages('stock', lease => '1 second', key => %s)"
    for business_id, (answers, _) in SAGAS.items():
        (key,) = column(conn, "select saga_id::text from earmark.start_saga('checkout', %s)", business_id)
        for answer in answers:
            conn.execute("select earmark.reply(%s, %s)", [*column(conn, claim, key), answer])
    # The last one's worker takes its message, and is not heard from again.
    conn.execute(claim, [key])
    conn.execute("select earmark.set_clock(%s)", [START + timedelta(seconds=5)])
    conn.execute("select earmark.sweep(account_id => 'dan')")


def finish(earmark, conn):
    """Repeat every earlier call, deliver the rest, and check that each thing happened once."""
    for order_id, (before, after, *_) in ORDERS.items():
        version = earmark.order("dan", order_id).version
        run(conn, order_id, [PLACE, *before])
        assert earmark.order("dan", order_id).version == version, f"{order_id} was not recognised"
        run(conn, order_id, after)
    earmark.set_clock(START + timedelta(minutes=1))
    steps = _answer(earmark, "stock", lambda message_id: earmark.reply(message_id, "succeeded"))
    earmark.sweep()
    events = _answer(earmark, "mail", earmark.ack_message)

    ends = {order_id: (state, filled) for order_id, (_, _, state, filled) in ORDERS.items()}
    assert {o.order_id: (o.state, o.filled_quantity) for o in earmark.orders("dan")} == ends
    spent = 10 * sum(filled for _, filled in ends.values())
    assert (earmark.account("dan").available, earmark.account("dan").reserved) == (20000 - spent, 0)
    assert (earmark.account("pat").available, earmark.account("pat").reserved) == (930, 0)
    sagas = dict(conn.execute("select business_id, state from earmark.sagas"))
    assert sagas == {business_id: end for business_id, (_, end) in SAGAS.items()}
    assert sorted(message.kind for message in steps) == ["charge", "charge", "free", "hold"]
    filled = ["on paper", *(order_id for order_id, (state, _) in ends.items() if state == "filled")]
    assert sorted(event.payload["order_id"] for event in events if event.key != "ann") == sorted(filled)
    assert column(conn, "select kind from earmark.messages") == []
    assert earmark.open_incidents() == []
    assert earmark.check_invariants() == []


def _answer(earmark, channel, answer):
    answered = []
    while messages := earmark.claim_messages(channel):
        answered += messages
        for message in messages:
            answer(message.message_id)
    return answered
