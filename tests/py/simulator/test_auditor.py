"""What the auditor expects of the books, from the venue's side alone."""

from datetime import UTC, datetime
from decimal import Decimal
from random import Random

from earmark.tools.simulator import auditor
from earmark.tools.simulator.scripts import Script
from earmark.tools.simulator.trading import VenueOrder
from earmark.worker.venue import AmendStop, SubmitStop

BUY = {"account_id": "ann", "order_id": "o1", "symbol": "ACME", "side": "buy", "quantity": Decimal(2)}


def test_a_stop_that_is_amended_must_be_reserved_at_its_new_cap():
    submit = SubmitStop(ref="r1", stop_price=Decimal(100), price_cap=Decimal(105), **BUY)
    order = VenueOrder(submit, Script((), plain=True), Random(0), lambda: datetime.now(UTC))
    assert [each.rows for each in auditor.while_running([order])] == [[{"reserved": 210}]]

    order.amend(AmendStop(ref="r2", amend_id="a1", stop_price=Decimal(80), price_cap=Decimal(84), **BUY))

    assert [each.rows for each in auditor.while_running([order])] == [[{"reserved": 168}]]
