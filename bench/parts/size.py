"""What one more filled order adds to the tables and indexes, and to the WAL."""

from functools import partial

from bench import load
from bench.books import Books
from bench.lab import Figures, Lab, Trials


def trials(lab: Lab, round_number: int) -> Trials:
    return {"small": partial(_measure, lab)} if round_number == 0 else {}


def _measure(lab: Lab) -> Figures:
    each = lab.options.sized_orders // lab.options.clients
    with lab.books("small") as books:
        # As many first, so that the outbox, whose pages are used again, has grown to what this load needs.
        load.whole_orders(lab, books, f"--transactions={each}")
        before = _bytes(books)
        start = books.value("select pg_current_wal_insert_lsn()::text")
        orders = load.whole_orders(lab, books, f"--transactions={each}")["count"]
        end = books.value("select pg_current_wal_flush_lsn()::text")
        stored = _bytes(books) - before
    statistics = lab.run("pg_waldump", "--stats", "--path=data/pg_wal", f"--start={start}", f"--end={end}")
    # Its columns: records, their bytes and share, full-page images' bytes and share, and the sum.
    [total] = [line.split() for line in statistics.splitlines() if line.startswith("Total")]
    return {"count": orders, "stored": stored / orders / 1000, "wal": int(total[2]) / orders / 1000}


def _bytes(books: Books) -> int:
    books.tidy()
    books.conn.execute("select pg_current_xact_id()")
    books.tidy()  # An index page that one vacuum empties is used again only after a later one.
    return sum(books.value("select pg_total_relation_size(%s::regclass)", table) for table in books.tables())
