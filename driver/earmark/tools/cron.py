"""Schedule the sweep where pg_cron lives in another database, which SQL in Earmark's own cannot reach."""

from datetime import timedelta
from typing import Any

import psycopg
from psycopg.rows import tuple_row

from earmark.client import Earmark
from earmark.errors import WrongState, translated

_OWNER = "select pg_get_userbyid(proowner) from pg_proc where oid = 'earmark.sweep'::regproc"
# pg_cron lets only a superuser name a role, even the caller's own.
_SCHEDULE = """
select cron.schedule_in_database(%s, %s, %s, coalesce(%s, current_database()), nullif(%s, current_user::text))
"""
_UNSCHEDULE = "select cron.unschedule(jobid) from cron.job where jobname = any(%s)"


def schedule(
    conn: psycopg.Connection[Any], cron: psycopg.Connection[Any], every: timedelta | str = "5 seconds"
) -> None:
    """Make anew, through `cron`, the jobs that sweep the database of `conn`. They run as Earmark's owner."""
    jobs = Earmark(conn).sweep_jobs(every)
    [(owner,)] = conn.cursor(row_factory=tuple_row).execute(_OWNER)
    _require_pg_cron(cron)
    try:
        with cron.transaction():
            _remove(cron, [job.job_name for job in jobs])
            for job in jobs:
                cron.execute(_SCHEDULE, [job.job_name, job.schedule, job.command, job.database, owner])
    except psycopg.errors.InsufficientPrivilege as error:
        raise WrongState(
            f"role {cron.info.user} may not schedule jobs: {error.diag.message_primary}",
            f"As a superuser in database {cron.info.dbname}: grant usage on schema cron to {owner};"
            f" grant execute on function cron.schedule_in_database to {owner};",
        ) from error


def job_names(conn: psycopg.Connection[Any]) -> list[str]:
    """Return the names of the jobs that belong to the database of `conn`."""
    return [job.job_name for job in Earmark(conn).sweep_jobs()]


def unschedule(cron: psycopg.Connection[Any], names: list[str]) -> bool:
    """Remove these jobs, and tell whether there were any."""
    _require_pg_cron(cron)
    with translated(), cron.transaction():
        return _remove(cron, names)


def _remove(cron: psycopg.Connection[Any], names: list[str]) -> bool:
    # Callers take turns, as in earmark_private.remove_sweep_jobs.
    cron.execute("select pg_advisory_xact_lock(hashtextextended(%s, 0))", [min(names)])
    return cron.execute(_UNSCHEDULE, [names]).rowcount > 0


def _require_pg_cron(cron: psycopg.Connection[Any]) -> None:
    if not cron.execute("select from pg_extension where extname = 'pg_cron'").rowcount:
        raise WrongState(
            f"pg_cron is not installed in database {cron.info.dbname}",
            "Name the database in cron.database_name, where a superuser must run: create extension pg_cron;",
        )
