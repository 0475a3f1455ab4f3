import psycopg
import pytest

import in_flight
from earmark import Earmark
from earmark.tools.cluster import Cluster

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


# A run that could not connect has no times. In the order of their ids, each job has one run of each age.
RUNS = """
insert into cron.job_run_details (jobid, username, command, return_message, start_time)
select jobid, username, command, jobname || ': ' || label, now() - age::interval
from (values ('old failure', null), ('old', '25 hours'), ('new', '23 hours'), ('new failure', null))
    as run (label, age), cron.job
order by array_position('{old failure,old,new,new failure}', label)
"""


def test_the_prune_job_deletes_the_old_runs_of_the_sweep_and_no_others(needs_pg_cron):
    with Cluster(cron_database="app") as cluster:
        dsn = cluster.create_database("app", install=True)
        cluster.enable_cron()
        with psycopg.connect(dsn, autocommit=True) as conn:
            Earmark(conn).schedule_sweep()
            conn.execute("select cron.schedule('theirs', '0 0 1 1 *', 'select 1')")
            cluster.execute(RUNS, "app")
            Earmark(conn).unschedule_sweep()
            Earmark(conn).schedule_sweep()
            (prune,) = conn.execute("select command from cron.job where jobname ~ 'prune'").fetchone()
            conn.execute(prune)
            left = conn.execute("select return_message from cron.job_run_details where return_message ~ ': '")
            jobs = ("earmark sweep app", "earmark sweep app (prune)", "earmark sweep app (watch)", "theirs")
            recent = {f"{job}: {label}" for job in jobs for label in ("new", "new failure")}
            assert {run for (run,) in left} == recent | {"theirs: old", "theirs: old failure"}
