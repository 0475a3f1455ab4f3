"""Through PgBouncer in transaction mode, set to discard the session's state after every transaction."""

import asyncio
import os
import shutil
import subprocess
import sys

import psycopg
import pytest
from psycopg.conninfo import make_conninfo
from psycopg_pool import AsyncConnectionPool, ConnectionPool

import in_flight
from earmark import AsyncEarmark, Earmark
from earmark.tools.cluster import OWNER
from operations import my_broker
from operations.scenes import buy, open_shop
from waiting import wait_until

SOCKET_NUMBER = 6432
CONFIGURATION = """
[databases]
* = host={folder} port={port}
[pgbouncer]
unix_socket_dir = {folder}
listen_port = {socket_number}
auth_type = trust
auth_file = {folder}/users.txt
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
server_reset_query = discard all
server_reset_query_always = 1
"""


@pytest.fixture
def pooled(cluster, empty_dsn, cli):
    """The DSN of a database that was installed through the pooler."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        pytest.skip("pgbouncer is not installed")
    folder = cluster.directory
    (folder / "users.txt").write_text(f'"{OWNER}" ""\n')
    (folder / "pgbouncer.ini").write_text(
        CONFIGURATION.format(folder=folder, port=cluster.port, socket_number=SOCKET_NUMBER)
    )
    dsn = make_conninfo(empty_dsn, port=SOCKET_NUMBER)
    with cluster.spawn(program, "pgbouncer.ini") as pooler:
        try:
            wait_until(lambda: psycopg.pq.PGconn.ping(dsn.encode()) == psycopg.pq.Ping.OK)
            installed = cli("migrate", "--dsn", dsn)
            assert installed.returncode == 0, installed.stderr
            yield dsn
        finally:
            pooler.terminate()


def test_orders_sagas_and_events_in_every_state_finish(pooled):
    with psycopg.connect(pooled, autocommit=True, prepare_threshold=None) as conn:
        conn.execute("set application_name = 'forgotten'; create temporary table forgotten ()")
        assert conn.execute("select to_regclass('forgotten')").fetchone() == (None,)
        in_flight.leave(conn)
        in_flight.finish(Earmark(conn), conn)


def test_a_worker_is_told_to_poll_because_the_pooler_would_lose_its_wake_up(pooled):
    with psycopg.connect(pooled, autocommit=True) as conn:
        assert Earmark(conn).start_listening("paper", conn.info.backend_pid) == "unavailable"


def test_both_pools_work_with_psycopgs_defaults_and_more_clients_than_servers(pooled):
    async def deposit_side_by_side():
        async with AsyncConnectionPool(pooled, min_size=5, open=False) as pool:
            await asyncio.gather(*(AsyncEarmark(pool).deposit("ann", f"a{n}", 1) for n in range(50)))

    with ConnectionPool(pooled, min_size=1, open=True) as pool:
        shop = open_shop(Earmark(pool))
        for number in range(20):
            shop.deposit("ann", f"t{number}", 1)
        asyncio.run(deposit_side_by_side())
        assert shop.account("ann").available == 2070


@pytest.mark.slow
def test_the_worker_and_the_commands_work(pooled, cli, tmp_path):
    shutil.copy(my_broker.__file__, tmp_path)
    command = [sys.executable, "-m", "earmark", "worker", "exchange", "my_broker:venue", "--batch-size", "1"]
    with psycopg.connect(pooled, autocommit=True) as conn:
        shop = open_shop(Earmark(conn))
        for number in range(12):
            buy(shop, f"o{number}", 1)
        with subprocess.Popen([*command, "--dsn", pooled], cwd=tmp_path) as worker:
            try:
                wait_until(lambda: shop.account("ann").spent == 120)
            finally:
                worker.terminate()
        shop.set_clock(None)
    for arguments in [
        ["migrate"],
        ["sweep"],
        ["status"],
        ["check"],
        ["timeline", "ann", "o1"],
        ["uninstall", "--yes"],
    ]:
        done = cli(*arguments, "--dsn", pooled)
        assert done.returncode == 0, done.stdout + done.stderr
