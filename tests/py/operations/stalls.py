"""Clients that keep an owner busy, and work that falls due on the real clock."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import psycopg

from waiting import wait_until

WINDOW = timedelta(seconds=30)


@contextmanager
def kept_busy(dsn, lock):
    """Three clients each run the query `lock`, hold what it took for 10 ms, and come straight back.

    They loop inside the server, and one leaves only once another waits, so a slow machine leaves no gap.
    """
    turns = f"""
        do $$ begin
            for turn in 1..20 loop
                perform from ({lock}) as locked;
                perform pg_sleep(0.01);
                for look in 1..50 loop
                    exit when exists (
                        select from pg_locks where not granted
                            and pg_backend_pid() = any(pg_blocking_pids(pid))
                    );
                    perform pg_sleep(0.002);
                end loop;
                commit;
            end loop;
        end $$"""
    stop, pids = threading.Event(), []

    def client():
        with psycopg.connect(dsn, autocommit=True, options="-c statement_timeout=0") as conn:
            pids.append(conn.info.backend_pid)
            while not stop.is_set():
                conn.execute(turns)

    with ThreadPoolExecutor(3) as pool, psycopg.connect(dsn, autocommit=True) as observer:
        clients = [pool.submit(client) for _ in range(3)]
        try:
            queueing = "select from pg_locks where not granted and pid = any(%s)"
            wait_until(lambda: len(pids) == 3 and observer.execute(queueing, [pids]).rowcount)
            yield
        finally:
            stop.set()
            for each in clients:
                each.result()


def busy_account(dsn, account):
    return kept_busy(dsn, f"select earmark.lock_accounts('{{{account}}}')")


def release_due(earmark, account, order, at):
    earmark.place_order(account, order, "AAPL", "buy", 1, 10)
    earmark.report_cancelled(account, order, at - WINDOW)


def slow_down(conn, order, seconds):
    """Stand for any fault that makes one order's release slow."""
    conn.execute(f"""
        create function public.crawl() returns trigger language plpgsql as $$
        begin perform pg_sleep({seconds}); return new; end $$;
        create trigger crawl before update on earmark_private.orders
        for each row when (new.order_id = '{order}' and new.reserved = 0) execute function public.crawl()
    """)
