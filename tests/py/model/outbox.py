"""The messages that orders imply, and their leases."""

from dataclasses import dataclass
from datetime import datetime

from model.holding_back import HoldingBack
from model.values import SECOND, VENUE, Between, backoff, require


@dataclass
class Message:
    created_at: datetime
    due_since: datetime | None = None  # When it stopped waiting behind another.
    deliver_at: datetime | Between | None = None
    attempt: int = 0
    unanswered: bool = False
    leased_until: datetime | None = None
    unsent: bool = (
        True  # Nobody has claimed it, nor can have before its order finished and came back to life.
    )


class Outbox(HoldingBack):
    """A message is named (account_id, order_id, kind, the amend_id or the number of the request)."""

    def __init__(self):
        super().__init__()
        self.paused = {VENUE: False}
        self.messages = {}
        # The engine's views before and after the present call. They are read only where the contract leaves
        # the engine a choice: version numbers, jitter, and which of equally old messages goes first.
        self.seen = self.coming = {}

    def post(self, account_id, order_id):
        """Make an order's messages those that it implies."""
        order = self.order(account_id, order_id)
        wanted = [(account_id, order_id, *command) for command in order.commands]
        for name in [name for name in self.messages if name[1] == order_id and name[0] == account_id]:
            if name not in wanted or order.was_finished:
                del self.messages[name]
        for name in wanted:
            message = self.messages.setdefault(name, Message(self.now))
            if order.was_finished:
                message.unsent, message.due_since = False, self.now
            if name[2] == "amend" and order.overtaken:
                message.deliver_at = None
            elif not message.attempt and (wanted[0][2] != "submit" or name == wanted[0]):
                self.let_go(message, self.messages[wanted[0]].leased_until if name != wanted[0] else None)
        order.was_finished = not order.live
        order.cancel_unsent = any(name[2] == "cancel" and self.messages[name].unsent for name in wanted)

    def let_go(self, message, not_before):
        """Time an unclaimed message that is not due yet."""
        if message.deliver_at is None or message.deliver_at > self.now:
            message.due_since = message.deliver_at = max(self.now, not_before or self.now)

    def delay(self, name, window, at_least):
        window = Between(max(window.low, at_least), max(window.high, at_least))
        chosen = self.coming.get("messages", {}).get(name, {}).get("deliver_at")
        self.messages[name].deliver_at = chosen if window == chosen else window.high

    def payload(self, name):
        account_id, order_id, kind, which = name
        order = self.order(account_id, order_id)
        row = order.row()
        terms = {term: row[term] for term in ("symbol", "side", "venue_order_id")}
        if kind == "amend":
            quantity, limit = order.amendments[which]
            terms |= {"quantity": quantity or row["quantity"], "limit_price": limit or row["limit_price"]}
        else:
            terms |= {term: row[term] for term in ("quantity", "limit_price", "price_cap")}
        if kind != "cancel" and order.is_native_stop:
            terms["stop_price"] = order.new_stops.get(which) or order.stop_price
        return {"account_id": account_id, "order_id": order_id, **terms}

    def command(self, name):
        """A stop or an amount has a kind of its own, which a worker that does not know it refuses."""
        order, kind = self.order(*name[:2]), name[2]
        form = "_stop" if order.is_native_stop else "_amount" if order.amount else ""
        return kind if kind == "cancel" else kind + form

    def pause_channel(self, channel):
        require(channel in self.paused, "MK002")
        self.paused[channel] = True
        return {"paused": True}

    def resume_channel(self, channel):
        require(channel in self.paused, "MK002")
        self.paused[channel] = False
        return {"paused": False}

    def claim_messages(self, channel, max_count=100, lease=10 * SECOND, key=None):
        require(channel in self.paused, "MK002")
        due = [
            name
            for name, message in self.messages.items()
            if message.deliver_at and message.deliver_at <= self.now and key in (None, name[0])
        ]

        def age(name):
            message = self.messages[name]
            return message.deliver_at, self.coming.get("messages", {}).get(name, {}).get(
                "attempt"
            ) == message.attempt

        claimed = sorted(filter(self.may_leave, due), key=age)[:max_count]
        for name in claimed:
            self.messages[name].attempt += 1
            self.messages[name].unsent, self.messages[name].leased_until = False, self.now + lease
            self.post(*name[:2])
            self.delay(name, backoff(self.now, self.messages[name].attempt), self.now + lease)
        return {
            name: {
                "kind": self.command(name),
                "attempt": self.messages[name].attempt,
                "payload": self.payload(name),
            }
            for name in claimed
        }

    def may_leave(self, name):
        account_id, order_id, kind, _ = name
        symbol = self.order(account_id, order_id).symbol
        if kind == "cancel":
            return not self.paused[VENUE] or self.is_cancelling(account_id, symbol)
        return not self.paused[VENUE] and (
            self.messages[name].attempt or not self.halts_on(account_id, symbol)
        )

    def claimed(self, name):
        message = self.messages.get(name)
        return message if message and message.attempt else None

    def extend_lease(self, message_id, lease):
        message = self.claimed(message_id)
        if not message or (message.deliver_at is None and message.leased_until <= self.now):
            return False
        message.leased_until = max(message.leased_until, self.now + lease)
        message.deliver_at = message.deliver_at and max(message.deliver_at, self.now + lease)
        self.post(*message_id[:2])
        return True

    def fail_message(self, message_id, error):
        message = self.claimed(message_id)
        if message:
            self.delay(message_id, backoff(self.now, message.attempt), self.now)
            message.leased_until = self.now
            self.post(*message_id[:2])
        return bool(message)
