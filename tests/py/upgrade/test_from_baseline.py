"""An upgrade keeps two promises: work in flight still finishes, and the schema equals a fresh install's.

The file `baseline` names the commit to upgrade from. Set it to each release as it is made.
"""

import psycopg
import pytest

import in_flight
import releases
from earmark import Earmark

USERS_OWN = """
create view public.my_orders as select order_id, state from earmark.orders;
grant select on earmark.accounts to earmark_feed;
"""
SETTINGS = "select name, default_value, description from earmark.settings order by name"


@pytest.fixture
def upgrade(cli, cluster, empty_dsn):
    fresh_dsn = cluster.create_database("fresh")

    def migrate(release, dsn):
        done = cli("migrate", "--dsn", dsn, env={"PYTHONPATH": str(release / "driver")})
        assert done.returncode == 0, f"migrate failed: {done.stderr}"

    def run(old, new):
        migrate(old, empty_dsn)
        migrate(new, fresh_dsn)
        with psycopg.connect(empty_dsn, autocommit=True) as conn, psycopg.connect(fresh_dsn) as fresh:
            in_flight.leave(conn)
            for database in (conn, fresh):
                database.execute(USERS_OWN)
                database.commit()
            migrate(new, empty_dsn)
            in_flight.finish(Earmark(conn), conn)
            assert conn.execute("select from my_orders").rowcount == len(in_flight.ORDERS) + 1
            assert conn.execute(SETTINGS).fetchall() == fresh.execute(SETTINGS).fetchall(), "settings differ"
        assert releases.schema_of(cluster, empty_dsn) == releases.schema_of(cluster, fresh_dsn), (
            "schemas differ"
        )

    yield run
    cluster.drop_database("fresh")


@pytest.mark.slow
def test_the_baseline_upgrades_to_today(upgrade, baseline):
    upgrade(baseline, releases.REPOSITORY)


# Views read these columns, and functions take these tables' rows. Public columns keep their types,
# so most of the changes are undone again.
BUSIEST_TABLES = """
alter table earmark_private.orders add column desk text default 'main';
alter table earmark_private.orders alter column time_in_force type varchar(9);
alter table earmark_private.steps add column token uuid default gen_random_uuid();
alter table earmark_private.reports add column source text default 'feed';
alter table earmark_private.steps alter column detail type varchar(9000);
alter table earmark_private.steps alter column detail type text;
alter table earmark_private.orders alter column time_in_force type text;
alter table earmark_private.reports alter column reason type varchar(9000);
alter table earmark_private.reports alter column reason type text, alter column variant type bigint;
"""


def test_today_upgrades_to_a_release_that_changes_the_busiest_tables(upgrade, tmp_path):
    upgrade(releases.REPOSITORY, releases.of_today(tmp_path, releases.LATER_MIGRATION + BUSIEST_TABLES))


@pytest.mark.slow
@pytest.mark.parametrize(
    "migration",
    [
        pytest.param("delete from earmark_private.deadlines;", id="loses deadlines"),
        pytest.param("delete from earmark_private.messages where channel = 'stock';", id="loses steps"),
        pytest.param("update earmark_private.reports set report_id = upper(report_id);", id="forgets ids"),
        pytest.param("alter table earmark_private.orders add column desk text not null;", id="needs no rows"),
    ],
)
def test_a_migration_that_harms_work_in_flight_is_caught(upgrade, tmp_path, migration):
    with pytest.raises(AssertionError) as caught:
        upgrade(releases.REPOSITORY, releases.of_today(tmp_path, migration))
    frames = [frame.name for frame in caught.traceback]
    assert "finish" in frames or "contains null values" in str(caught.value)


@pytest.mark.slow
def test_what_an_old_release_leaves_behind_is_caught(upgrade, tmp_path):
    old = releases.of_today(tmp_path)
    releases.define(old / "sql", "create index left_behind on earmark_private.orders (symbol);")
    with pytest.raises(AssertionError, match="schemas differ"):
        upgrade(old, releases.REPOSITORY)


@pytest.mark.slow
def test_an_edit_to_a_released_migration_is_caught(upgrade, tmp_path):
    new = releases.of_today(tmp_path)
    with (new / "sql/migrations/0003_orders.sql").open("a") as migration:
        migration.write(releases.LATER_MIGRATION)
    with pytest.raises(AssertionError, match="has changed since it was applied"):
        upgrade(releases.REPOSITORY, new)


def test_a_missing_baseline_fails_in_a_checkout_and_skips_outside_one(tmp_path):
    with pytest.raises(pytest.skip.Exception, match="not a git checkout"):
        releases.of_commit("HEAD", tmp_path / "baseline", repository=tmp_path)
    with pytest.raises(pytest.fail.Exception, match="baseline commit 0{40} cannot be read"):
        releases.of_commit("0" * 40, tmp_path / "baseline")
