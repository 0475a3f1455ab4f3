import psycopg
import pytest

import in_flight
from earmark import Earmark
from earmark.cluster import Cluster

OPTIONS = "select reloptions from pg_class where oid = %s::regclass"


def options_of(conn, table):
    (options,) = conn.execute(OPTIONS, [f"earmark_private.{table}"]).fetchone()
    return dict(option.split("=") for option in options or [])


@pytest.mark.parametrize("table", ["messages", "deadlines"])
def test_a_queue_is_vacuumed_by_count_and_never_locked_to_be_truncated(conn, table):
    options = options_of(conn, table)
    assert (options["autovacuum_vacuum_scale_factor"], options["vacuum_truncate"]) == ("0", "off")


@pytest.mark.parametrize("table", ["accounts", "positions", "orders", "prices"])
def test_a_table_that_is_updated_in_place_leaves_room_on_its_pages(conn, table):
    assert int(options_of(conn, table)["fillfactor"]) < 100


def test_finished_work_leaves_nothing_in_the_queues(conn, earmark):
    in_flight.leave(conn)
    in_flight.finish(earmark, conn)
    for table in ("messages", "deadlines"):
        assert conn.execute(f"select from earmark_private.{table}").rowcount == 0, table


def test_the_prune_job_deletes_the_old_runs_of_the_sweep_and_no_others(needs_pg_cron):
    with Cluster(cron_database="app") as cluster:
        dsn = cluster.create_database("app", install=True)
        cluster.enable_cron()
        with psycopg.connect(dsn, autocommit=True) as conn:
            Earmark(conn).schedule_sweep()
            conn.execute("select cron.schedule('theirs', '0 0 1 1 *', 'select 1')")
            cluster.execute(
                """insert into cron.job_run_details (jobid, username, status, return_message, end_time)
                select jobid, username, 'succeeded', age || ' hours', now() - age * interval '1 hour'
                from cron.job, unnest('{23,25}'::integer[]) as age""",
                "app",
            )
            (prune,) = conn.execute("select command from cron.job where jobname ~ 'prune'").fetchone()
            conn.execute(prune)
            left = """select jobname, return_message from cron.job_run_details join cron.job using (jobid)
                where return_message ~ 'hours'"""
            assert set(conn.execute(left)) == {
                ("earmark sweep app", "23 hours"),
                ("earmark sweep app (prune)", "23 hours"),
                ("theirs", "23 hours"),
                ("theirs", "25 hours"),
            }
