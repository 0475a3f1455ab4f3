"""The checkout as events, keyed by the order. Each service knows what it follows, and none the whole."""

import os

import psycopg

from earmark import Earmark
from earmark.services import Event, Publish, Subscriber

from . import business

orders = Subscriber()
payments = Subscriber(database=os.environ.get("PAYMENTS_DSN", "dbname=payments"))
stock = Subscriber()
shipping = Subscriber(external=True)
SERVICES = {"orders": orders, "payments": payments, "stock": stock, "shipping": shipping}


def set_up(earmark: Earmark) -> None:
    for channel, service in SERVICES.items():
        earmark.create_channel(channel, "subscriber", service.kinds)


def check_out(earmark: Earmark, order_id: str, cart: business.Cart) -> None:
    earmark.publish_event("checkout.started", order_id, order_id, cart)


@orders.on("checkout.started")
def create_order(event: Event) -> Publish:
    business.create_order(event.connection, event.key)
    return Publish("checkout.created", event.payload)


@orders.on("payment.declined")
@orders.on("payment.voided")
def cancel_order(event: Event) -> None:
    business.end_order(event.connection, event.key, "cancelled")


@orders.on("shipping.requested")
def confirm_order(event: Event) -> None:
    business.end_order(event.connection, event.key, "confirmed")


@payments.on("checkout.created")
def authorise_payment(event: Event) -> Publish:
    authorised = business.authorise_payment(event.connection, event.key, event.payload)
    return Publish("payment.authorised" if authorised else "payment.declined", event.payload)


@payments.on("stock.refused")
@payments.on("stock.released")
def void_payment(event: Event) -> Publish:
    business.void_payment(event.connection, event.key)
    return Publish("payment.voided")


@stock.on("payment.authorised")
def reserve_stock(event: Event) -> Publish:
    with event.connection.transaction():
        reserved = all(business.reserve_stock(event.connection, line) for line in event.payload["lines"])
        if not reserved:
            raise psycopg.Rollback
    return Publish("stock.reserved" if reserved else "stock.refused", event.payload)


@stock.on("shipping.refused")
def release_stock(event: Event) -> Publish:
    for line in event.payload["lines"]:
        business.release_stock(event.connection, line)
    return Publish("stock.released")


@shipping.on("stock.reserved")
async def request_shipping(event: Event) -> Publish:
    parcel = {"address": event.payload["address"], "value": event.payload["amount"]}
    receipt = await business.request_shipping(parcel, str(event.message_id))
    return Publish("shipping.requested" if receipt else "shipping.refused", event.payload)
