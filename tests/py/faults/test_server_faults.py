"""Under load the server dies, loses backends or fails over, and nothing acknowledged is lost or doubled."""

import random
import sys

import psycopg
import pytest

import soak
from concurrency.crowd import Crowd
from concurrency.traffic import Traffic, open_accounts
from earmark import Earmark, NotFound
from earmark.tools.cluster import Cluster
from faults import brackets
from faults.servers import DURABLE, OWN_SOCKET, Standby, kill_server, terminate_a_busy_backend
from waiting import wait_until

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the server's children are found in /proc")
SOAK_KILLS = soak.scaled(100)


def prepare(dsn, **options):
    with psycopg.connect(dsn, autocommit=True) as conn:
        crowd = Crowd(dsn, Earmark(conn))
        brackets.open_account(Earmark(conn))

    def extras(chance, name):
        return crowd.calls(chance, name) + brackets.calls(chance, name)

    return crowd, Traffic(dsn, clients=4, reconnect=True, extras=extras, **options)


def settle_and_audit(crowd, traffic, *, sweep=True):
    with psycopg.connect(crowd.dsn, autocommit=True) as conn:
        earmark = Earmark(conn)
        crowd.wait_for_rest(earmark, sweep=sweep)
        traffic.assert_books(earmark)
        rounds = traffic.counts["rounds"]
        brackets.assert_books(earmark, rounds)
        crowd.assert_books(earmark, others_filled=2 * rounds)


@pytest.mark.parametrize("terminations", [15, pytest.param(150, marks=pytest.mark.slow)])
def test_backends_are_terminated_in_mid_transaction(dsn, conn, terminations):
    crowd, traffic = prepare(dsn)
    with crowd.running():
        with traffic.running():
            traffic.wait_for(300)
            for _ in range(terminations):
                wait_until(lambda: terminate_a_busy_backend(conn))
                traffic.wait_for(30)
        settle_and_audit(crowd, traffic)
    print(f"terminated backends: {terminations}, {dict(traffic.counts)}")
    assert traffic.counts["interrupted"] > 0


@on_linux
@pytest.mark.parametrize(
    "kills",
    [pytest.param(10, marks=pytest.mark.slow), pytest.param(SOAK_KILLS, marks=pytest.mark.soak, id="soak")],
)
def test_the_server_is_killed_and_recovers(kills):
    chance = random.Random(kills)
    with Cluster(DURABLE, fsync=True, cron=False) as cluster:
        crowd, traffic = prepare(cluster.create_database("app", install=True))
        with crowd.running():
            with traffic.running():
                traffic.wait_for(300)
                for _ in range(kills):
                    kill_server(cluster)
                    cluster.start()
                    traffic.wait_for(chance.randint(50, 600))
            settle_and_audit(crowd, traffic)
        recoveries = cluster.log.read_text().count("automatic recovery in progress")
    print(f"server kills: {kills}, {dict(traffic.counts)}, sagas: {len(crowd.begun)}")
    assert recoveries == kills and traffic.counts["interrupted"] >= kills


@on_linux
@pytest.mark.slow
def test_the_audit_notices_commits_that_a_kill_took_back():
    forgetful = {"synchronous_commit": "off", "wal_writer_delay": "10s", "wal_writer_flush_after": "1GB"}
    with Cluster(forgetful, cron=False) as cluster:
        dsn = cluster.create_database("app", install=True)
        with psycopg.connect(dsn, autocommit=True) as conn:
            open_accounts(Earmark(conn))
        cluster.execute("checkpoint")
        traffic = Traffic(dsn, clients=4, batches=0, reconnect=True)

        def kill_under_load_and_audit():
            with traffic.running():
                for _ in range(3):
                    traffic.wait_for(200)
                    kill_server(cluster)
                    cluster.start()
            with psycopg.connect(dsn, autocommit=True) as conn:
                Earmark(conn).sweep()
                traffic.assert_books(Earmark(conn))

        # A client that goes on with an order that was lost is told so before the audit is reached.
        with pytest.raises((AssertionError, NotFound)):
            kill_under_load_and_audit()
        assert traffic.counts["interrupted"] > 0


@on_linux
@pytest.mark.slow
def test_a_synchronous_standby_takes_over_and_pg_cron_carries_on_there(needs_pg_cron):
    with Cluster(DURABLE | OWN_SOCKET, fsync=True, cron_database="app") as primary:
        dsn = primary.create_database("app", install=True)
        primary.enable_cron()
        with Standby(primary) as standby:
            crowd, traffic = prepare(standby.either_dsn("app"), sweeps=False)
            with psycopg.connect(dsn, autocommit=True) as conn:
                Earmark(conn).schedule_sweep("1 second")
                wait_until(lambda: conn.execute("select from cron.job_run_details").rowcount, seconds=90)

            with crowd.running():
                with traffic.running():
                    traffic.wait_for(2000)
                    kill_server(primary)
                    standby.promote()
                    traffic.wait_for(2000)
                # Nobody else sweeps, so only the standby's pg_cron can release what was cancelled there.
                settle_and_audit(crowd, traffic, sweep=False)
    print(f"failover: {dict(traffic.counts)}")
    assert traffic.counts["interrupted"] > 0
