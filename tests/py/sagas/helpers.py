from datetime import UTC, datetime, timedelta

START = datetime(2030, 1, 1, 12, tzinfo=UTC)


class Crash(BaseException):
    """A worker dies: nothing catches this, and nothing is cleaned up."""


def freeze(earmark):
    earmark.configure("allow_set_clock", True)
    earmark.set_clock(START)
    return earmark


def advance(earmark, seconds):
    earmark.set_clock(earmark.clock() + timedelta(seconds=seconds))
    assert earmark.sweep().failed == 0


def column(conn, query, *parameters):
    return [value for (value,) in conn.execute(query, parameters)]


def serve(conn, *workers):
    while sum(worker.step(conn) for worker in workers):
        pass
