"""The server's instructions, in millions for one item, beside those of the first release.

Unlike a time, a count of instructions is the same on a busy machine.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psycopg

from bench.books import BenchError, Books, encoded, require
from bench.clients.loop import QUEUED_AT_ONCE
from bench.lab import REPOSITORY, Figures, Lab, Trials
from bench.workload import LIMIT, PRICE, QUANTITY, SAGA_STEPS, SYMBOLS, VENUE
from earmark.tools.cluster import OWNER, Cluster

RELEASE = "b63803d"  # 0.1.0
_GIT = ["git", "-c", f"safe.directory={REPOSITORY}", "-C", str(REPOSITORY)]
_WARM_UP = 8
_MARK = "select pg_sleep(0)"  # Callgrind writes its counts, and starts anew, whenever this is called.
_CLAIM = "earmark.claim_messages('participant', {})"
_REPLY = "select earmark.reply(message_id, 'succeeded') from " + _CLAIM.format(1)
_REPLIES = "jsonb_agg(jsonb_build_object('message_id', message_id, 'outcome', 'succeeded'))"
_REPLY_ALL = f"select earmark.reply_all({_REPLIES}) from " + _CLAIM.format(QUEUED_AT_ONCE)
_AUDIT = """
select
    (select count(*) from earmark.orders where state = 'filled'),
    (select count(*) from earmark.sagas where state = 'completed'),
    (select count(*) from earmark.check_invariants())
"""


def trials(lab: Lab, round_number: int) -> Trials:
    if round_number > 0:
        return {}
    if obstacle := find_obstacle():
        lab.notes.add(f"Instructions were not counted: {obstacle}.")
        return {}
    return {"today": partial(_measure, lab, REPOSITORY), "release": partial(_measure_release, lab)}


def find_obstacle() -> str | None:
    if not shutil.which("valgrind"):
        return "valgrind is not installed"
    look_up = [*_GIT, "cat-file", "-e", RELEASE]
    if not shutil.which("git") or subprocess.run(look_up, capture_output=True).returncode:
        return "the checkout lacks the history back to release 0.1.0"
    return None


def _measure_release(lab: Lab) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        lab.run(*_GIT, "archive", f"--output={folder}/release.tar", RELEASE, "driver", "sql")
        lab.run("tar", "-xf", f"{folder}/release.tar", "-C", folder)
        return _measure(lab, Path(folder))


def _measure(lab: Lab, source: Path) -> Figures:
    count = lab.options.counted_items
    with Cluster({"autovacuum": "off"}, cron=False) as cluster:
        dsn = cluster.create_database("counted")
        migrate = [sys.executable, "-m", "earmark", "migrate", "--dsn", dsn]
        lab.run("env", f"PYTHONPATH={source / 'driver'}", *migrate)
        books = Books(dsn, lab.options.accounts, analysed=True)
        with books.conn:
            _prepare(books)
        statements = [f"set role {OWNER}", *(s for work in _WORK.values() for s in work(books, _WARM_UP))]
        for work in _WORK.values():
            statements += [_MARK, *work(books, count)]

        cluster.stop()
        _, *totals = _count(cluster, [*statements, _MARK])
        cluster.start()
        with psycopg.connect(dsn) as conn:
            ended = (books.orders["filled"], books.sagas, 0)
            require(
                "filled orders, completed sagas and broken invariants", conn.execute(_AUDIT).fetchone(), ended
            )
    return {name: total / count / 1e6 for name, total in zip(_WORK, totals, strict=True)}


def _prepare(books: Books) -> None:
    """The small database. It is made in plain SQL, because today's driver refuses the release's schema."""
    books.conn.execute("select earmark.create_channel(%s, 'venue')", (VENUE,))
    books.conn.execute("select earmark.create_channel('participant', 'participant')")
    steps = [{"name": name, "channel": "participant"} for name in SAGA_STEPS]
    books.conn.execute("select earmark.define_saga('counted', %s)", (json.dumps(steps),))
    for batch in encoded(books.opening_calls()):
        books.conn.execute("select earmark.batch(%s)", (str(batch),))
    books.conn.execute(";".join(_orders(books, books.accounts)))
    books.tidy()


def _count(cluster: Cluster, statements: list[str]) -> list[int]:
    """Run each statement as a transaction of a server in single-user mode. Return the count at each mark."""
    script = cluster.directory / "script.sql"
    script.write_text("".join(f"{statement}\n" for statement in statements))
    callgrind = ["valgrind", "--tool=callgrind", "--dump-before=pg_sleep", "--callgrind-out-file=counts"]
    server = ["--single", "-D", "data", "--fsync=off", "--exit_on_error=on", "counted"]
    with script.open() as lines:
        if cluster.spawn(*callgrind, cluster.bin / "postgres", *server, stdin=lines.fileno()).wait():
            raise BenchError(f"the server failed under valgrind: {cluster.log.read_text()[-2000:]}")
    dumps = [cluster.directory / f"counts.{mark + 1}" for mark in range(statements.count(_MARK))]
    return [int(re.findall(r"^totals: (\d+)", dump.read_text(), re.MULTILINE)[0]) for dump in dumps]


def _orders(books: Books, count: int) -> list[str]:
    statements = []
    for order in books.take_ids(count):
        ids, symbol = f"'{books.account_of(order)}', '{order}'", SYMBOLS[order % len(SYMBOLS)]
        statements += [
            f"select * from earmark.place_order({ids}, '{symbol}', 'buy', {QUANTITY}, {LIMIT})",
            f"select earmark.report_accepted({ids}, '{order}')",
            f"select earmark.report_fill({ids}, '{order}', {QUANTITY}, {PRICE}, now())",
        ]
    books.orders["filled"] += count
    return statements


def _sagas(answer: str, at_once: int, books: Books, count: int) -> list[str]:
    statements = []
    for at in range(0, count, at_once):
        lot = books.take_ids(min(at_once, count - at))
        statements += [f"select * from earmark.start_saga('counted', '{n}', '{{\"n\": {n}}}')" for n in lot]
        statements += [answer] * len(SAGA_STEPS)
    books.sagas += count
    return statements


_WORK: dict[str, Callable[[Books, int], list[str]]] = {
    "order": _orders,
    "saga": partial(_sagas, _REPLY_ALL, QUEUED_AT_ONCE),
    "saga_singly": partial(_sagas, _REPLY, 1),
}
