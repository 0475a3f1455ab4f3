"""Many clients on three accounts meet no deadlock and no error, and the server makes no multixact."""

import psycopg
import pytest

from concurrency.crowd import Crowd
from concurrency.server import logged_errors, multixacts
from concurrency.traffic import Traffic, open_accounts
from earmark import Earmark
from earmark.tools.cluster import Cluster
from waiting import wait_until


@pytest.mark.parametrize("calls", [1000, pytest.param(10_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("batches", [0, 0.6], ids=["single_calls", "batches_too"])
def test_clients_that_repeat_each_other_end_with_exact_books(dsn, conn, earmark, batches, calls):
    open_accounts(earmark)
    before = multixacts(conn)

    with Traffic(dsn, clients=3, batches=batches, echo=True).running() as traffic:
        traffic.wait_for(calls)
    while earmark.sweep().done:
        pass

    traffic.assert_books(earmark)
    assert multixacts(conn) == before


def test_workers_sagas_events_and_the_paper_venue_join_in(dsn, conn, earmark):
    crowd = Crowd(dsn, earmark)
    before = multixacts(conn)

    with crowd.running():
        with Traffic(dsn, clients=3, echo=True, extras=crowd.calls).running() as traffic:
            traffic.wait_for(1500)
        crowd.wait_for_rest(earmark, sweep=True)

    traffic.assert_books(earmark)
    crowd.assert_books(earmark)
    assert (crowd.failures(), multixacts(conn)) == ({}, before)


@pytest.mark.slow
def test_sixteen_connections_and_six_workers_with_pg_cron_as_the_only_sweeper(needs_pg_cron):
    with Cluster(cron_database="app") as cluster:
        dsn = cluster.create_database("app", install=True)
        cluster.enable_cron()
        with psycopg.connect(dsn, autocommit=True) as conn:
            earmark = Earmark(conn)
            crowd = Crowd(dsn, earmark)
            earmark.schedule_sweep("1 second")
            wait_until(lambda: conn.execute("select from cron.job_run_details").rowcount, seconds=90)
            before = multixacts(conn)

            traffic = Traffic(dsn, clients=8, echo=True, sweeps=False, extras=crowd.calls)
            with crowd.running():
                with traffic.running():
                    traffic.wait_for(20_000)
                crowd.wait_for_rest(earmark, sweep=False)

            traffic.assert_books(earmark)
            crowd.assert_books(earmark)
            print(f"contention: {dict(traffic.counts)}, multixacts: {multixacts(conn) - before}")
            # On a slow machine a venue's worker gives up its short wait for an account, as it is meant to.
            errors = [error for error in logged_errors(cluster) if "due to lock timeout" not in error]
            assert (crowd.failures(), errors, multixacts(conn)) == ({}, [], before)


def test_the_multixact_counter_counts(dsn, conn):
    conn.execute("create table shared as select 1 as id")
    before = multixacts(conn)
    with psycopg.connect(dsn) as one, psycopg.connect(dsn) as other:
        one.execute("select from shared for share")
        other.execute("select from shared for share")
    assert multixacts(conn) == before + 1
