"""A worker that a test drives pass by pass, on a clock that the test moves."""

import itertools
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from earmark.worker import Worker
from earmark.worker.venue import VenueHandler


def first_then_slow(first, *others):
    """Parameters of which the default tier runs only the first."""
    return [first, *(pytest.param(other, marks=pytest.mark.slow) for other in others)]


class Killed(BaseException):
    """Stands for SIGKILL: the worker catches no BaseException."""


def as_role(superuser_dsn, role):
    return make_conninfo(superuser_dsn, options=f"-c role={role}")


def wait_for(condition, meanwhile=lambda: None):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        meanwhile()
        time.sleep(0.005)


@contextmanager
def worker_process(log, *arguments, **options):
    """`earmark worker` as a real process, with its output in the file `log`."""
    with log.open("a") as output:
        command = [sys.executable, "-m", "earmark", "worker", *arguments]
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


class Rig:
    """Account `ann` has 2,000 at the venue `broker`. Workers have the role earmark_venue and no other."""

    def __init__(self, earmark, superuser_dsn):
        self.earmark = earmark
        self.dsn = as_role(superuser_dsn, "earmark_venue")
        self.skipped = 0
        self._readings = itertools.count()
        self._open = []
        earmark.configure("allow_set_clock", True)
        earmark.create_channel("broker", "venue")
        earmark.open_account("ann", 2000, "broker")

    def clock(self):
        """Like a real one, it never gives the same time twice."""
        return self.skipped + next(self._readings) * 1e-9

    def skip(self, seconds):
        """Move the worker's clock and the database's, which then stands still until the next skip."""
        self.skipped += seconds
        self.earmark.set_clock(datetime.now(UTC) + timedelta(seconds=self.skipped))

    def start(self, venue, *, channel="broker", unknown_orders_to=None, **options):
        """Start a worker that remembers nothing. It becomes the one that `step` drives."""
        handler = VenueHandler(venue, unknown_orders_to=unknown_orders_to)
        self.connection = psycopg.connect(self.dsn, autocommit=True)
        self._open += [handler, self.connection]
        self.worker = Worker(channel, handler, clock=self.clock, **options)
        return self.worker

    def close(self):
        while self._open:
            self._open.pop().close()

    def step(self):
        return self.worker.step(self.connection)

    def until(self, condition):
        wait_for(condition, self.step)

    def drain(self):
        """Enough passes for a round of backfill, some of whose steps report nothing."""
        idle = 0
        while idle < 6:
            idle = 0 if self.step() else idle + 1

    def later(self, seconds=60):
        self.skip(seconds)
        self.drain()

    def buy(self, order_id="A", quantity=100, limit_price=10, **options):
        return self.earmark.place_order("ann", order_id, "XYZ", "buy", quantity, limit_price, **options)

    @property
    def order(self):
        return self.earmark.order("ann", "A")

    def incidents(self):
        self.earmark.sweep()
        return sorted(incident.kind for incident in self.earmark.open_incidents())

    def unreadable(self):
        """The payload and the error of each report that was handed to a person."""
        query = "select payload, error from earmark.unreadable_reports order by incident_id"
        return self.earmark.connection.execute(query).fetchall()

    def messages(self):
        rows = self.earmark.connection.execute("select kind, last_error from earmark.messages")
        return rows.fetchall()

    def assert_books(self, state, *, shares, available, reserved=0):
        """The end that was expected, with nothing left to answer, held, or calling for a person."""
        account = self.earmark.account("ann")
        found = (self.order.state, self.order.filled_quantity, account.available, account.reserved)
        assert found == (state, shares, available, reserved), found
        assert self.incidents() == [], self.earmark.open_incidents()
        assert self.messages() == [], self.messages()
        assert self.earmark.check_invariants() == []
        assert self.worker.counters["reports_refused"] == 0
