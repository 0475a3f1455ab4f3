"""A venue that fills whatever it is sent, as often as it is sent. Its memory is a file."""

from datetime import datetime
from pathlib import Path

from earmark.worker.venue import Accepted, CancelRejected, Fill, Submit

LOG = Path("orders.log")
EXECUTED_AT = datetime.fromisoformat("2026-01-05T12:00:00Z")


def orders_received():
    return LOG.read_text().splitlines() if LOG.exists() else []


class Broker:
    def send(self, command):
        if not isinstance(command, Submit):
            return [CancelRejected(command.ref, "too late")]
        with LOG.open("a") as log:
            print(command.order_id, file=log)
        return self.look_up(command)

    def look_up(self, command):
        if isinstance(command, Submit) and command.order_id in orders_received():
            fill = Fill(command.ref, "f1", command.quantity, command.limit_price, EXECUTED_AT)
            return [Accepted(command.ref), fill]
        return None

    def poll(self):
        return []


venue = Broker()
