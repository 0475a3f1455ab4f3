"""Real workers, on threads of the test's process."""

import threading
from contextlib import contextmanager
from datetime import timedelta

from earmark.worker import Worker
from sagas.helpers import column
from waiting import wait_until

LEASE = 0.5


@contextmanager
def running(dsn, *workers):
    """Afterwards the workers must stop, and leave no thread behind."""
    for worker in workers:
        threading.Thread(target=worker.run, args=(dsn,), daemon=True, name="earmark worker").start()
    try:
        yield
    finally:
        for worker in workers:
            worker.stop()
    wait_until(lambda: not [each for each in threading.enumerate() if each.name.startswith("earmark")])


def working(channel, service, dsn, lease=LEASE):
    return running(dsn, Worker(channel, service.handler(), lease=timedelta(seconds=lease)))


def completed(conn):
    return column(conn, "select business_id from earmark.sagas where state = 'completed' order by 1")
