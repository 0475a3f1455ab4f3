"""An application of release 0.1.0: a client, a venue's worker, and a participant behind the inbox.

It trades until its input ends, prints a line for each round, and fails if any call does.
"""

import itertools
import sys
import threading
from datetime import UTC, datetime
from decimal import Decimal

import psycopg

from earmark import Earmark
from earmark.services import Participant, StepFailed
from earmark.venue import Accepted, Cancel, Cancelled, Fill, VenueHandler
from earmark.worker import Worker
from waiting import wait_until

DSN, STOCK_DSN = sys.argv[1:]
STEPS = [
    {"name": "take", "channel": "stock", "compensation": "put_back"},
    {"name": "pay", "channel": "stock"},
]
stock = Participant(database=STOCK_DSN)


@stock.on("take")
def take(step):
    step.connection.execute("insert into taken values (%s)", [step.business_id])


@stock.on("put_back")
def put_back(step):
    step.connection.execute("delete from taken where business_id = %s", [step.business_id])


@stock.on("pay")
def pay(step):
    if int(step.business_id) % 2:
        raise StepFailed("declined")


class Exchange:
    """Fills 4 of each order's 10, and says so only once."""

    def __init__(self):
        self.fills, self.seen = [], set()

    def send(self, command):
        if isinstance(command, Cancel):
            return [Cancelled(command.ref, datetime.now(UTC), Decimal(4))]
        if command.ref not in self.seen:
            self.seen.add(command.ref)
            self.fills.append(Fill(command.ref, "f1", Decimal(4), Decimal(10), datetime.now(UTC)))
        return [Accepted(command.ref)]

    def look_up(self, command):
        return None

    def poll(self):
        fills, self.fills = self.fills, []
        return fills


def main():
    earmark = Earmark(psycopg.connect(DSN, autocommit=True))
    earmark.create_channel("broker", "venue")
    earmark.create_channel("stock", "participant")
    earmark.open_account("ann", 10**9, "broker")
    earmark.define_saga("buy", STEPS)
    workers = [Worker("broker", VenueHandler(Exchange())), Worker("stock", stock.handler())]
    for worker in workers:
        threading.Thread(target=worker.run, args=[DSN], daemon=True).start()
    listener = threading.Thread(target=sys.stdin.read, daemon=True)
    listener.start()

    for count in itertools.count(1):
        earmark.start_saga("buy", str(count))
        earmark.place_order("ann", str(count), "ACME", "buy", 10, 10)
        earmark.set_price("ACME", 10)
        wait_until(lambda name=str(count): earmark.order("ann", name).filled_quantity == 4)
        earmark.cancel_order("ann", str(count))
        print(count, flush=True)
        if not listener.is_alive():
            break
    wait_until(lambda: earmark.account("ann").reserved == 0)
    for number in range(1, count + 1):
        end = "compensated" if number % 2 else "completed"
        wait_until(lambda name=str(number), end=end: earmark.saga("buy", name).state == end)
    assert earmark.portfolio("ann").equity == 10**9


if __name__ == "__main__":
    main()
