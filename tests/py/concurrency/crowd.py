"""All that shares a database with the clients in production: workers, sagas, events and the paper venue."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from concurrency.traffic import ACCOUNTS, open_accounts
from earmark.worker import BatchHandler, Worker
from earmark.worker.venue import Accepted, Fill, Submit, VenueHandler
from waiting import wait_until

LEASE = timedelta(seconds=3)
STEPS = [
    [{"name": name, "channel": "shop", "compensation": f"undo_{name}"} for name in ("hold", "quote")],
    {"name": "charge", "channel": "shop", "pivot": True},
    {"name": "ship", "channel": "shop"},
]


class Broker:
    """Fills each order in two halves, once for each ref. For the clients' own orders it only says yes."""

    def __init__(self):
        self.answers = {}

    def send(self, command):
        if command.account_id in ACCOUNTS:
            return [Accepted(command.ref)] if isinstance(command, Submit) else []
        fills = [Fill(command.ref, half, Decimal(1), Decimal(50), datetime.now(UTC)) for half in "ab"]
        return self.answers.setdefault(command.ref, [Accepted(command.ref), *fills])

    def look_up(self, command):
        return self.answers.get(command.ref)

    def poll(self):
        return []


class Shop(BatchHandler):
    """Notes each step in a table that has no key, so a step that ran twice would show."""

    claim_in_transaction = True
    batch_size = 10

    def handle_batch(self, messages, shift):
        for message in messages:
            business_id = message.payload["business_id"]
            shift.connection.execute("insert into effects values (%s, %s)", (business_id, message.kind))
            declined = message.kind == "charge" and business_id.endswith("declined")
            shift.earmark.reply(message.message_id, "failed" if declined else "succeeded")


class Listener(BatchHandler):
    claim_in_transaction = True

    def handle_batch(self, messages, shift):
        for message in messages:
            shift.connection.execute("insert into effects values (%s, %s)", (message.key, message.kind))
            shift.earmark.ack_message(message.message_id)


class Crowd:
    """Give `calls` to the traffic as its `extras`."""

    def __init__(self, dsn, earmark):
        self.dsn = dsn
        self.begun = []
        self._broker = Broker()
        handlers = {
            "exchange": lambda: VenueHandler(self._broker),
            "broker": lambda: VenueHandler(self._broker),
            "shop": Shop,
            "listener": Listener,
        }
        self.workers = [
            Worker(channel, handlers[channel](), lease=LEASE)
            for channel in ("exchange", "broker", "broker", "shop", "shop", "listener")
        ]
        open_accounts(earmark)
        earmark.create_channel("broker", "venue")
        earmark.create_channel("shop", "participant")
        earmark.create_channel("listener", "subscriber", ["order.filled", "saga.completed"])
        earmark.open_account("dee", 10**9, "broker")
        earmark.open_account("pia", 10**9, "paper")
        earmark.set_price("PAPER", 50, kind="end_of_day")
        earmark.define_saga("checkout", STEPS)
        earmark.connection.execute("create table effects (subject text, kind text)")

    def calls(self, chance, name):
        business_id = f"{name}-{chance.choice(['paid', 'declined'])}"
        self.begun.append(business_id)
        order = {"call": "place_order", "order_id": name, "side": "buy", "quantity": 2}
        return [
            order | {"account_id": "dee", "symbol": "AAPL", "limit_price": 50},
            order | {"account_id": "pia", "symbol": "PAPER"},
            {"call": "start_saga", "name": "checkout", "business_id": business_id, "input": {}},
            {"call": "paper_step", "account_id": chance.choice(["pia", None])},
        ]

    @contextmanager
    def running(self):
        with ThreadPoolExecutor(len(self.workers)) as threads:
            futures = [threads.submit(worker.run, self.dsn) for worker in self.workers]
            try:
                yield self
            finally:
                for worker in self.workers:
                    worker.stop()
        for future in futures:
            future.result()

    def failures(self):
        counters = sum((worker.counters for worker in self.workers), Counter())
        return {
            name: counters[name] for name in ("failed", "failed_polls", "reports_refused") if counters[name]
        }

    def wait_for_rest(self, earmark, *, sweep):
        """Without `sweep`, only pg_cron can bring it about."""
        busy = """
            select exists (select from earmark.messages)
                or exists (select from earmark.orders where open_quantity > 0 or waiting_for is not null)"""

        def at_rest():
            if sweep:
                earmark.sweep()
            return earmark.connection.execute(busy).fetchone() == (False,)

        wait_until(at_rest, seconds=180)

    def assert_books(self, earmark, others_filled=0):
        """`others_filled` counts the filled orders from elsewhere, of which the listener hears too."""
        orders = len(self.begun)
        assert len(self._broker.answers) == orders
        for account in ("dee", "pia"):
            books = earmark.account(account)
            assert (books.spent, books.reserved) == (100 * orders, 0)
            assert earmark.positions(account)[0].quantity == 2 * orders
        assert (earmark.check_invariants(), earmark.open_incidents()) == ([], [])
        self._assert_effects(earmark, 2 * orders + others_filled)

    def _assert_effects(self, earmark, filled):
        effects = earmark.connection.execute("select subject, kind from effects").fetchall()
        paid = [each for each in self.begun if each.endswith("paid")]
        events = Counter(kind for _, kind in effects if "." in kind)
        assert events == Counter({"order.filled": filled, "saga.completed": len(paid)})
        endings = {"paid": ["ship"], "declined": ["undo_hold", "undo_quote"]}
        assert Counter(each for each in effects if "." not in each[1]) == Counter(
            (business_id, kind)
            for business_id in self.begun
            for kind in ("hold", "quote", "charge", *endings[business_id.rpartition("-")[2]])
        )
