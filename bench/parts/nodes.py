"""The instructions for an order, in millions: on a single server, a router, and a cluster's busiest node.

A node's figure is what an order of its own costs it, times its share of the accounts. Only what is counted
runs under valgrind: the other nodes are on a second server.
"""

import re
import shutil
import signal
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import psycopg

from bench.books import BenchError, require
from bench.lab import Figures, Lab, Trials
from bench.workload import CASH, FIRST_ID, LIMIT, PRICE, QUANTITY, SYMBOLS, VENUE
from earmark.schema import cluster as clusters
from earmark.tools.cluster import OWNER, Cluster

COUNTS = (1, 2, 4, 8)
_WARM_UP = 8
# Callgrind writes a process's counts, and starts anew, whenever it calls pg_sleep.
_MARK = "select pg_backend_pid() from pg_sleep(0)"
_MARK_NODE = f"""
create function public.mark_node(node integer) returns integer language plproxy
as $$ cluster 'earmark_nodes'; run on node; {_MARK}; $$
"""


def trials(lab: Lab, round_number: int) -> Trials:
    if round_number > 0:
        return {}
    if not shutil.which("valgrind") or not lab.cluster.has_extension("plproxy"):
        lab.notes.add("A cluster's instructions were not counted: that takes valgrind and PL/Proxy.")
        return {}
    return {"today": partial(_measure, lab)}


def _measure(lab: Lab) -> Figures:
    accounts = [str(FIRST_ID + number) for number in range(lab.options.accounts)]
    settings = {"autovacuum": "off"}
    with Cluster(settings, cron=False) as counted, Cluster(settings, cron=False) as others:
        for server in counted, others:
            server.create_database("installed", install=True)
        single = counted.create_database("single", template="installed")
        _prepare(single, accounts)
        homes = {count: _homes(single, accounts, count) for count in COUNTS}
        for count in COUNTS:
            nodes = [
                (counted if node == _busiest(homes[count]) else others).create_database(
                    f"node_{node}_of_{count}", template="installed"
                )
                for node in range(count)
            ]
            router = counted.create_database(f"router_{count}")
            clusters.create(counted.dsn(f"router_{count}"), nodes)
            counted.execute(_MARK_NODE, f"router_{count}")
            _prepare(router, accounts)

        with _under_callgrind(counted):
            figures = {"single": _count(counted, "single", dict.fromkeys(accounts, 0), lab)[0]}
            for count in COUNTS:
                costs = _count(counted, f"router_{count}", homes[count], lab)
                figures[f"router_{count}"], figures[f"busiest_node_{count}"] = costs
    return figures


def _homes(dsn: str, accounts: list[str], count: int) -> dict[str, int]:
    with psycopg.connect(dsn) as conn:
        query = "select a, earmark_private.node_among(a, %s) from unnest(%s::text[]) as a"
        return dict(conn.execute(query, [count, accounts]).fetchall())


def _busiest(homes: dict[str, int]) -> int:
    return Counter(homes.values()).most_common(1)[0][0]


def _prepare(dsn: str, accounts: list[str]) -> None:
    with psycopg.connect(dsn, autocommit=True) as conn:
        conn.execute("select earmark.create_channel(%s, 'venue')", [VENUE])
        conn.execute(
            "select earmark.open_account(a, %s, %s) from unnest(%s::text[]) as a", [CASH, VENUE, accounts]
        )


@contextmanager
def _under_callgrind(server: Cluster) -> Iterator[None]:
    server.stop()
    callgrind = ["valgrind", "--tool=callgrind", "--dump-before=pg_sleep", "--callgrind-out-file=counts.%p"]
    options = [f"--{name}={value}" for name, value in server.settings.items()]
    process = server.spawn(*callgrind, server.bin / "postgres", "-D", "data", *options)
    try:
        while psycopg.pq.PGconn.ping(server.dsn().encode()) != psycopg.pq.Ping.OK:
            if process.poll() is not None:
                raise BenchError(f"the server failed under valgrind: {server.log.read_text()[-2000:]}")
            time.sleep(0.2)
        yield
    finally:
        process.send_signal(signal.SIGQUIT)
        process.wait()


def _count(server: Cluster, database: str, homes: dict[str, int], lab: Lab) -> list[float]:
    """Return the instructions for an order here, and for a router also those on its busiest node."""
    node, count = _busiest(homes), lab.options.counted_items
    own = [account for account, home in homes.items() if home == node]
    is_router = database != "single"
    marks = [_MARK, f"select public.mark_node({node})"] if is_router else [_MARK]
    with psycopg.connect(server.dsn(database, OWNER), autocommit=True) as conn:
        for first, last in (0, _WARM_UP), (_WARM_UP, _WARM_UP + count):
            for order in range(first, last):
                _trade(conn, own[order % len(own)], str(order))
            processes = [process for mark in marks for (process,) in conn.execute(mark)]
    dumps = [(server.directory / f"counts.{process}.2").read_text() for process in processes]
    totals = [int(re.findall(r"^totals: (\d+)", dump, re.MULTILINE)[0]) / count / 1e6 for dump in dumps]
    return [totals[0], totals[1] * len(own) / len(homes)] if is_router else totals


def _trade(conn: psycopg.Connection, account: str, order: str) -> None:
    """Place an order and fill it, in prepared statements, as the driver does."""
    ids = [account, order]
    conn.execute(
        f"select * from earmark.place_order(%s, %s, '{SYMBOLS[0]}', 'buy', {QUANTITY}, {LIMIT})", ids
    )
    conn.execute("select earmark.report_accepted(%s, %s)", ids)
    fill = conn.execute(f"select earmark.report_fill(%s, %s, 'fill', {QUANTITY}, {PRICE}, now())", ids)
    require("a fill's outcome", fill.fetchone(), ("applied",))
