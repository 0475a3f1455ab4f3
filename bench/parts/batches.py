"""Whole orders in batches, from one client: a batch places them, the next accepts them, the third fills."""

import json
import time
from datetime import UTC, datetime, timedelta
from functools import partial

from bench import load
from bench.books import BATCH, Books, Call, require
from bench.lab import Figures, Lab, Trials
from bench.workload import FIRST_ID, LIMIT, QUANTITY, SYMBOLS
from earmark.client.values import JsonText

_WARM_UP = 50
# Each kind of call, with its usual outcome and with what makes a bad one of it.
_KINDS: dict[str, tuple[str, Call]] = {
    "place_order": ("accepted", {"quantity": -5}),
    "report_accepted": ("applied", {"account_id": "nobody"}),
    "report_fill": ("applied", {"price": -5}),
}


def trials(lab: Lab, round_number: int) -> Trials:
    return {
        "tpcb": partial(load.tpcb, lab),
        "small": partial(_measure, lab),
        "two_accounts": partial(_measure, lab, accounts=2),
        "first_purchases": partial(_measure, lab, first_purchases=True),
        "bad_call": partial(_measure, lab, bad_call=True),
    }


def _measure(
    lab: Lab, *, accounts: int | None = None, first_purchases: bool = False, bad_call: bool = False
) -> Figures:
    count = lab.options.batched_orders
    with lab.books("small") as books:
        books.accounts = accounts or books.accounts
        lots = [books.take_ids(min(BATCH, count - at)) for at in range(0, count, BATCH)]
        lots.insert(0, books.take_ids(_WARM_UP))
        batches = [_batch(calls, bad_call) for lot in lots for calls in _calls(books, lot, first_purchases)]
        _send(books, batches[: len(_KINDS)])
        began = time.perf_counter()
        _send(books, batches[len(_KINDS) :])
        elapsed = time.perf_counter() - began
        books.orders["filled"] += _WARM_UP + count
    return {"count": count, "rate": count / elapsed}


def _calls(books: Books, orders: range, first_purchases: bool) -> list[list[Call]]:
    def symbol(order: int) -> str:
        turn = (order - FIRST_ID) // books.accounts  # An account has one order in each turn.
        return str(SYMBOLS.stop + turn if first_purchases else SYMBOLS[turn % len(SYMBOLS)])

    terms, now = {"side": "buy", "quantity": QUANTITY, "limit_price": LIMIT}, datetime.now(UTC)
    return [
        [books.call("place_order", order, symbol=symbol(order), **terms) for order in orders],
        [books.call("report_accepted", order, venue_order_id=str(order)) for order in orders],
        [books.fill(order, now + timedelta(microseconds=n)) for n, order in enumerate(orders)],
    ]


def _batch(calls: list[Call], bad_call: bool) -> tuple[JsonText, list[str]]:
    """The batch, ready to send, and the outcomes that it must have."""
    outcome, fault = _KINDS[str(calls[0]["call"])]
    outcomes = [outcome] * len(calls)
    if bad_call:
        middle = len(calls) // 2
        calls.insert(middle, calls[middle] | fault)
        outcomes.insert(middle, "error")
    return JsonText(json.dumps(calls)), outcomes


def _send(books: Books, batches: list[tuple[JsonText, list[str]]]) -> None:
    for batch, outcomes in batches:
        results = zip(books.earmark.batch(batch), outcomes, strict=True)
        require("calls with another outcome", [got for got, due in results if got.outcome != due][:3], [])
