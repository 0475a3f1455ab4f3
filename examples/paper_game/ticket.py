"""The order ticket: its form, the orders that it stands for, and their rehearsal."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.db import transaction
from django.utils.text import capfirst

from earmark import EarmarkError, IdConflict, Order
from examples.paper_game import engine
from examples.paper_game.fields import Choice, Figure, Token, new_token
from examples.paper_game.models import STOP_LOSS, TAKE_PROFIT, Player
from examples.paper_game.templatetags.figures import with_plain_sums

_ABOUT_THE_SIZE = {"insufficient_funds", "insufficient_shares", "off_lot", "over_limit"}


@dataclass
class Refused(Exception):
    """Earmark's words for why it did not take an order, and the field that they belong beside."""

    field: str | None
    words: str


class Ticket(forms.Form):
    token = Token()
    side = Choice("Side", buy="Buy", sell="Sell")
    kind = Choice("Order type", market="Market", limit="Limit", stop="Stop")
    unit = Choice("Size in", quantity="Shares", amount="Cash amount")
    size = Figure(label="How much")
    limit_price = Figure(label="Limit price", required=False, help_text="The worst price that you will take.")
    stop_price = Figure(label="Stop price", required=False, help_text="The order waits for this price.")
    time_in_force = Choice("Good for", gtc="Until cancelled", day="One day")
    take_profit = Figure(label="Take profit at", required=False)
    stop_loss = Figure(label="Stop loss at", required=False)

    def __init__(self, player: Player, symbol: str, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.account_id, self.symbol = player.account_id, symbol

    def full_clean(self) -> None:
        # The page hides the fields that do not apply, but the browser still sends what was typed in them.
        buying, kind = self.data.get("side") == "buy", self.data.get("kind")
        applies = {
            "limit_price": kind == "limit",
            "stop_price": kind == "stop",
            "take_profit": buying,
            "stop_loss": buying or kind == "limit",
        }
        self.data = {name: value for name, value in self.data.items() if applies.get(name, True)}
        super().full_clean()

    def clean(self) -> None:
        asked = self.cleaned_data
        price = f"{asked.get('kind')}_price"
        if price in asked and asked[price] is None:
            self.add_error(price, forms.ValidationError("Enter a price.", "required"))
        if asked.get("unit") == "amount" and (asked.get("side") == "sell" or asked.get("kind") == "limit"):
            self.add_error("unit", "An amount is for a market or stop buy. Choose Shares for this order.")
        above = asked.get("limit_price" if asked.get("side") == "sell" else "take_profit")
        if above and asked.get("stop_loss") and asked["stop_loss"] >= above:
            self.add_error("stop_loss", f"Put the stop-loss below {above}, the price that you hope for.")

    def place(self) -> Order | None:
        """Place the order and its exits, all or none. With none, the form has the reason."""
        return self._attempt(self.cleaned_data["token"], keep=True)

    def rehearse(self) -> Order | None:
        """Return the order as Earmark would take it now, and take it back."""
        return self._attempt(new_token(), keep=False)

    def _attempt(self, order_id: str, *, keep: bool) -> Order | None:
        try:
            with transaction.atomic():
                order = self._place_all(order_id)
                transaction.set_rollback(not keep)
                return order
        except Refused as refusal:
            self.add_error(refusal.field, refusal.words)
        except IdConflict:
            self.data = {**self.data, "token": new_token()}
            self.add_error(None, "This ticket has placed an order already. Send it again to place another.")
        except EarmarkError as error:
            self.add_error(None, f"The order was not placed: {error.message}.")
        return None

    def _place_all(self, order_id: str) -> Order:
        asked = self.cleaned_data
        kind = asked["kind"]
        order = self._place_one(
            order_id,
            asked["side"],
            None if kind == "market" else f"{kind}_price",
            **{asked["unit"]: asked["size"]},
            limit_price=asked["limit_price"],
            stop_price=asked["stop_price"],
            time_in_force="gtc" if kind == "market" else asked["time_in_force"],
        )
        # An exit has no quantity: it sells what there is to sell.
        # A stop-loss goes with the limit sale, if there is one, so that the two cannot both sell the shares.
        follows = {"parent_order_id" if asked["side"] == "buy" else "oco_with": order_id}
        if price := asked["take_profit"]:
            sale = order_id + TAKE_PROFIT
            self._place_one(sale, "sell", "take_profit", limit_price=price, **follows)
            follows = {"oco_with": sale}
        if price := asked["stop_loss"]:
            sale = order_id + STOP_LOSS
            self._place_one(sale, "sell", "stop_loss", stop_price=price, **follows)
        return order

    def _place_one(self, order_id: str, side: str, price_field: str | None, **terms: Any) -> Order:
        earmark = engine.site()
        order = earmark.place_order(self.account_id, order_id, self.symbol, side, **terms)
        if order.state != "rejected":
            return order
        summary = earmark.timeline(self.account_id, order_id)[-1].summary
        words = with_plain_sums(capfirst(summary.split(" rejected: ", 1)[-1]))
        if order.reason == "off_tick":
            raise Refused(price_field, words)
        raise Refused("size" if order.reason in _ABOUT_THE_SIZE else None, words)
