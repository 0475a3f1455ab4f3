"""The checkout as one saga. The definition knows the order of things, and the participants do not."""

import os

from earmark import Earmark
from earmark.services import Participant, Step, StepFailed, loads

from . import business

STEPS = [
    {"name": "create_order", "channel": "orders", "compensation": "cancel_order"},
    {"name": "authorise_payment", "channel": "payments", "compensation": "void_payment"},
    # The customer confirms the payment with the bank, which then calls `payment_webhook`.
    {"name": "await_payment", "signal": True, "timeout": "15 minutes", "on_timeout": "fail"},
    {
        "name": "reserve_stock",
        "channel": "stock",
        "compensation": "release_stock",
        "for_each": "$.input.lines[*]",
    },
    {
        "name": "request_shipping",
        "channel": "shipping",
        "with": {"address": "$.input.address", "value": "$.input.amount"},
        "pivot": True,
    },
    {"name": "confirm_order", "channel": "orders"},
]

orders = Participant()
payments = Participant(database=os.environ.get("PAYMENTS_DSN", "dbname=payments"))
stock = Participant()
shipping = Participant(external=True)
SERVICES = {"orders": orders, "payments": payments, "stock": stock, "shipping": shipping}


def set_up(earmark: Earmark) -> None:
    for channel in SERVICES:
        earmark.create_channel(channel, "participant")
    earmark.define_saga("checkout", STEPS)


def check_out(earmark: Earmark, order_id: str, cart: business.Cart) -> None:
    earmark.start_saga("checkout", order_id, cart)


def payment_webhook(earmark: Earmark, body: bytes) -> str:
    """For a web route that has checked the bank's signature. A post may be early, late or repeated."""
    post = loads(body)
    outcome, error = ("succeeded", None) if post["confirmed"] else ("failed", "the payment was not confirmed")
    return earmark.signal_saga(
        "checkout", post["order_id"], "await_payment", post["id"], outcome, error=error
    )


@orders.on("create_order")
def create_order(step: Step) -> None:
    business.create_order(step.connection, step.business_id)


@orders.on("cancel_order")
def cancel_order(step: Step) -> None:
    business.end_order(step.connection, step.business_id, "cancelled")


@orders.on("confirm_order")
def confirm_order(step: Step) -> None:
    business.end_order(step.connection, step.business_id, "confirmed")


@payments.on("authorise_payment")
def authorise_payment(step: Step) -> None:
    if not business.authorise_payment(step.connection, step.business_id, step.input):
        raise StepFailed("card declined")


@payments.on("void_payment")
def void_payment(step: Step) -> None:
    business.void_payment(step.connection, step.business_id)


@stock.on("reserve_stock")
def reserve_stock(step: Step) -> None:
    if not business.reserve_stock(step.connection, step.item):
        raise StepFailed("out of stock")


@stock.on("release_stock")
def release_stock(step: Step) -> None:
    business.release_stock(step.connection, step.item)


@shipping.on("request_shipping")
async def request_shipping(step: Step) -> object:
    receipt = await business.request_shipping(step.arguments, step.idempotency_key)
    if receipt is None:
        raise StepFailed("the carrier refused the address")
    return receipt
