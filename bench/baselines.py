"""The order without Earmark: as the application's own transactions, and as a workflow of DBOS or Absurd."""

import sys
from functools import partial
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict

from bench import load
from bench.books import require
from bench.lab import Figures, Lab, Trials
from bench.workload import CASH, FIRST_ID, PRICE, QUANTITY

_SCHEMA = Path(__file__).with_name("clients") / "application.sql"
_COMPLETED = {
    "dbos": "select count(*) from dbos.workflow_status where status = 'SUCCESS'",
    "absurd": "select count(*) from absurd.t_default where state = 'completed'",
}
_TOTALS = """
select
    (select count(*) from orders where state = 'filled'), (select count(*) from outbox),
    sum(reserved), sum(spent), (select coalesce(sum(quantity), 0) from positions)
from accounts
"""


def workflow_engines(lab: Lab, work: str) -> Trials:
    """A trial for each engine, on `orders` or on `sagas`."""
    if lab.baselines is None:
        lab.notes.add("DBOS and Absurd were not installed, and were left out.")
        return {}
    return {engine: partial(measure, lab, lab.baselines / "python", engine, work) for engine in _COMPLETED}


def application(lab: Lab) -> Figures:
    return measure(lab, Path(sys.executable), "application", "orders")


def measure(lab: Lab, python: Path, contender: str, work: str) -> Figures:
    dsn = lab.new_database()
    with psycopg.connect(dsn, autocommit=True) as conn:
        conn.execute(_SCHEMA.read_text())
        conn.execute(
            "insert into accounts (account_id, funded) select n::text, %s from generate_series(%s, %s) as n",
            (CASH, FIRST_ID, FIRST_ID + lab.options.accounts - 1),
        )
        if contender == "absurd":
            to = conninfo_to_dict(dsn)
            place = ["-h", to["host"], "-p", to["port"], "-U", to["user"], "-d", to["dbname"]]
            lab.run(python.with_name("absurdctl"), "init", *place)
            lab.run(python.with_name("absurdctl"), "create-queue", *place, "default")

        figures = load.processes(lab, python, f"with_{contender}", work, dsn, FIRST_ID)

        orders = int(figures["count"]) if work == "orders" else 0
        expected = (orders, 0, 0, orders * QUANTITY * PRICE, orders * QUANTITY)
        require(f"the books of {contender}", conn.execute(_TOTALS).fetchone(), expected)
        if query := _COMPLETED.get(contender):
            require(f"workflows of {contender}", conn.execute(query).fetchone(), (figures["count"],))
        conn.execute("drop schema if exists public, dbos, absurd cascade")
    return figures
