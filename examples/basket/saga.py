"""Fund an account, and buy each line of a basket as an order step."""

from earmark import Earmark
from earmark.services import Participant, Step

STEPS = [
    {
        "name": "fund",
        "channel": "cashier",
        "compensation": "refund",
        "with": {"account_id": "$.input.account_id", "amount": "$.input.budget"},
    },
    {
        # The sweep places these, and cancels them if the saga turns back. They need no worker.
        "name": "buy",
        "channel": "trading",
        "for_each": "$.input.lines[*]",
        "with": {
            "account_id": "$.input.account_id",
            "symbol": "$.item.symbol",
            "side": "buy",
            "quantity": "$.item.quantity",
            "limit_price": "$.item.limit_price",
        },
    },
]

cashier = Participant()  # Its login needs the roles earmark_worker and earmark_cashier.


def set_up(earmark: Earmark) -> None:
    earmark.create_channel("cashier", "participant")
    earmark.create_channel("trading", "orders")
    earmark.define_saga("basket", STEPS)


@cashier.on("fund")
def fund(step: Step) -> None:
    Earmark(step.connection).deposit(transfer_id=step.idempotency_key, **step.arguments)


@cashier.on("refund")
def refund(step: Step) -> None:
    Earmark(step.connection).withdraw(transfer_id=step.idempotency_key, **step.arguments)
