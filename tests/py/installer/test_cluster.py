import signal
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from earmark.tools.cluster import Cluster, ClusterError
from waiting import wait_until

HOLD_A_CLUSTER = """
from earmark.tools.cluster import Cluster
with Cluster() as cluster:
    print(cluster.directory, flush=True)
    input()
"""


def test_commits_survive_a_crash_and_nothing_is_left_afterwards():
    with Cluster() as cluster:
        cluster.execute("create table kept as select 1 as one")
        cluster.crash()
        cluster.start()
        with psycopg.connect(cluster.dsn()) as conn:
            assert conn.execute("select * from kept").fetchall() == [(1,)]
        assert "automatic recovery" in cluster.log.read_text()
    assert not cluster.directory.exists()


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_server_ends_with_the_process_that_started_it(ending):
    with subprocess.Popen([sys.executable, "-c", HOLD_A_CLUSTER], stdin=-1, stdout=-1, text=True) as holder:
        directory = Path(holder.stdout.readline().strip())
        assert (directory / "data/postmaster.pid").exists()
        server = (directory / "data/postmaster.pid").read_text().split()[0]
        holder.send_signal(ending)
        holder.wait(60)
    wait_until(lambda: not directory.exists())
    state = ["ps", "-o", "stat=", "-p", server]
    wait_until(lambda: subprocess.run(state, capture_output=True).stdout[:1] in (b"", b"Z"))


def test_a_wrong_pg_bin_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PG_BIN", str(tmp_path))
    with pytest.raises(ClusterError, match="PG_BIN is .* no initdb"):
        Cluster()
