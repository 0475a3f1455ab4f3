import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from earmark import Earmark, PermissionDenied, WrongState, migrate
from earmark.schema import installer
from earmark.tools.cluster import OWNER, SUPERUSER, Cluster
from releases import define, edit, grow_place_order, schema_of
from waiting import wait_until

GREET = """
create or replace function earmark.greet({}) returns text language sql as $$ select {} $$;
comment on function earmark.greet is 'Greets.';
"""
OLD_GREET = GREET.format("who text", "'hello ' || who")
NEW_GREET = GREET.format("who text, mark text default '!'", "'hello ' || who || mark")


def value(conn, query):
    return conn.execute(query).fetchone()[0]


def test_a_failing_file_is_named_and_nothing_changes(cluster, conn, dsn, release):
    before = schema_of(cluster, dsn)
    (release / "migrations/9000_more.sql").write_text("create table earmark_private.more ();")
    define(release, "select 1 / 0;")
    with pytest.raises(psycopg.errors.DivisionByZero, match="core/zz_extra.sql"):
        migrate(conn, root=release)
    assert value(conn, "select to_regclass('earmark_private.more')") is None
    assert schema_of(cluster, dsn) == before


def test_a_function_that_gains_an_argument_replaces_the_old_one_and_keeps_its_grants(conn, release):
    define(release, OLD_GREET)
    migrate(conn, root=release)
    conn.execute("grant execute on function earmark.greet to earmark_feed with grant option")
    define(release, NEW_GREET)
    migrate(conn, root=release)
    assert value(conn, "select earmark.greet('you')") == "hello you!"
    privilege = "select has_function_privilege('{}', 'earmark.greet(text, text)', '{}')"
    assert value(conn, privilege.format("earmark_feed", "execute with grant option"))
    assert not value(conn, privilege.format("public", "execute"))
    assert value(conn, "select count(*) from pg_proc where proname like 'replaced%'") == 0


USERS_OWN = """
create view public.welcome as select earmark.greet(who => 'you');
create function public.hail() returns text language sql begin atomic select earmark.greet('all'); end;
grant select on public.welcome to earmark_feed, earmark_worker;
"""
NEWEST_GREET = GREET.format("who text, mark text default '!', word text default 'hi '", "word || who || mark")
FORWARDERS = "select count(*) from pg_proc where proname ~ '^greet.|^replaced'"


def test_users_objects_follow_a_function_through_each_argument_that_it_gains(conn, superuser_dsn, release):
    define(release, OLD_GREET)
    migrate(conn, root=release)
    conn.execute(USERS_OWN)
    conn.execute("grant execute on function earmark.greet to earmark_feed")
    for number, (definition, greeting) in enumerate(
        [(NEW_GREET, "hello {}!"), (NEWEST_GREET, "hi {}!"), (NEWEST_GREET, "hi {}!")]
    ):
        define(release, definition)
        (release / f"migrations/900{number}_more.sql").write_text("select;")
        migrate(conn, root=release)
        with psycopg.connect(superuser_dsn, autocommit=True) as user:
            user.execute("set role earmark_feed")
            answers = user.execute("select *, hail(), earmark.greet('me') from welcome").fetchone()
            assert answers == tuple(map(greeting.format, ["you", "all", "me"]))
            user.execute("set role earmark_worker")
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                user.execute("select * from welcome")

    conn.execute("revoke all on function earmark.greet from earmark_feed")
    with psycopg.connect(superuser_dsn) as user, pytest.raises(psycopg.errors.InsufficientPrivilege):
        user.execute("set role earmark_feed; select * from welcome")
    with pytest.raises(WrongState, match=r"public\.hail.*public\.welcome"):
        installer.uninstall(conn)
    conn.execute("drop view welcome; drop function hail")
    migrate(conn, root=release)
    assert value(conn, FORWARDERS) == 0
    installer.uninstall(conn)


def test_a_users_function_places_orders_after_place_order_and_its_result_have_grown(conn, earmark, release):
    earmark.open_account("ann", 100)
    conn.execute("""
        create function buy(id text) returns text language sql
        begin atomic
            select state from earmark.place_order('ann', id, 'ACME', 'buy', 1, limit_price => 10);
        end
    """)
    grow_place_order(release)
    migrate(conn, root=release)
    assert value(conn, "select buy('o1')") == "accepted"
    assert value(conn, "select grown from earmark.place_order('ann', 'o2', 'ACME', 'buy', 1, 10, desk => '')")
    assert earmark.account("ann").reserved == 20


def test_a_batch_passes_on_an_argument_that_a_function_gains(conn, earmark, release):
    earmark.open_account("ann", 100)
    grow_place_order(release)
    place_order = release / "functions/orders/place_order.sql"
    edit(place_order, r"\n    return \S+new_request", r"\n    ord.venue_order_id := desk;\g<0>")
    migrate(conn, root=release)
    order = {
        "account_id": "ann",
        "order_id": "o",
        "symbol": "A",
        "side": "buy",
        "quantity": 1,
        "limit_price": 1,
    }
    earmark.batch([{"call": "place_order", **order, "desk": "north"}])
    assert earmark.order("ann", "o").venue_order_id == "north"


def test_a_release_in_which_a_batch_would_drop_an_argument_does_not_install(conn, release):
    grow_place_order(release, functions=r"earmark\.place_order")
    with pytest.raises(psycopg.Error, match="checked_place_order must take the arguments"):
        migrate(conn, root=release)


def test_a_users_view_on_a_function_with_another_result_is_named_not_dropped(conn, release):
    define(release, OLD_GREET)
    migrate(conn, root=release)
    conn.execute("create view public.welcome as select earmark.greet('you')")
    define(release, GREET.format("who text", "1").replace("returns text", "returns integer"))
    with pytest.raises(WrongState, match=r"view public\.welcome depends on function earmark\.greet"):
        migrate(conn, root=release)
    assert value(conn, "select * from welcome") == "hello you"


def test_a_users_view_and_grant_survive_a_view_gaining_a_column(conn, release):
    define(release, "create or replace view earmark.figures as select 1 as a;")
    migrate(conn, root=release)
    conn.execute("create view mine as select * from earmark.figures")
    conn.execute("grant select on earmark.figures to earmark_feed")
    define(release, "create or replace view earmark.figures as select 2 as a, 3 as b;")
    migrate(conn, root=release)
    assert value(conn, "select a from mine") == 2
    assert value(conn, "select has_table_privilege('earmark_feed', 'earmark.figures', 'select')")


PRIVATE = """
create or replace function earmark_private.seed() returns {kind} language sql return {seed};
create or replace view earmark_private.seeds as select earmark_private.seed() as {column};
create or replace view earmark.harvest as select {column}::text as crop from earmark_private.seeds;
"""


def test_private_objects_may_change_shape_under_a_public_view(conn, release):
    define(release, PRIVATE.format(kind="integer", seed="1", column="a"))
    migrate(conn, root=release)
    conn.execute("create view mine as select * from earmark.harvest")
    define(release, PRIVATE.format(kind="text", seed="'two'", column="b"))
    migrate(conn, root=release)
    assert value(conn, "select crop from mine") == "two"


def test_private_objects_that_no_file_defines_are_dropped_but_a_migrations_stay(conn, release):
    (release / "migrations/9000_more.sql").write_text(
        "create function earmark_private.kept() returns integer language sql return 7;"
    )
    define(release, PRIVATE.format(kind="integer", seed="1", column="a"))
    migrate(conn, root=release)
    define(release, "create or replace view earmark.harvest as select 'none' as crop;")
    migrate(conn, root=release)
    gone = "select to_regproc('earmark_private.seed'), to_regclass('earmark_private.seeds')"
    assert conn.execute(gone).fetchone() == (None, None)
    assert value(conn, "select earmark_private.kept()") == 7


def test_what_a_superusers_upgrade_adds_belongs_to_earmarks_owner(superuser_dsn, release):
    (release / "migrations/9000_more.sql").write_text("create table earmark_private.more ();")
    define(release, OLD_GREET)
    with psycopg.connect(superuser_dsn) as conn:
        conn.execute("select 'a transaction is open'")
        migrate(conn, root=release)
        assert value(conn, "select tableowner from pg_tables where tablename = 'more'") == OWNER
        assert value(conn, "select proowner::regrole::text from pg_proc where proname = 'greet'") == OWNER
        assert value(conn, "select current_user") == SUPERUSER


def test_a_stranger_is_told_whose_earmark_it_is(superuser_dsn):
    with psycopg.connect(superuser_dsn) as conn:
        conn.execute("set session authorization earmark_operator")
        with pytest.raises(PermissionDenied, match=f"belongs to role {OWNER}"):
            migrate(conn)


def test_a_long_transaction_makes_migrate_give_up_with_nothing_changed(conn, dsn, release):
    define(release, OLD_GREET)
    with psycopg.connect(dsn) as reader:
        reader.execute("select from earmark.orders")
        with pytest.raises(psycopg.errors.LockNotAvailable, match="stayed in use, so nothing was changed"):
            migrate(conn, root=release, lock_timeout=timedelta(seconds=0.2))
    assert value(conn, "select to_regproc('earmark.greet')") is None


def test_the_owner_is_told_who_held_the_lock_though_it_was_another_role(conn, dsn, superuser_dsn):
    with psycopg.connect(superuser_dsn) as reader, psycopg.connect(dsn) as bystander:
        reader.execute("select from earmark.orders")
        bystander.execute("select from pg_class")
        with pytest.raises(psycopg.errors.LockNotAvailable) as refusal:
            migrate(conn, lock_timeout=timedelta(seconds=0.2))
        assert f"by process {reader.info.backend_pid} ({SUPERUSER})." in refusal.value.diag.message_hint


SLOW_VACUUM = """
alter table earmark_private.operator_actions
set (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1);
insert into earmark_private.operator_actions (acted_at, acted_by, action)
select now(), 'me', repeat('x', 1000) from generate_series(1, 20000);
"""


def test_autovacuum_gives_way_to_an_upgrade(release):
    (release / "migrations/9000_more.sql").write_text(
        "alter table earmark_private.operator_actions add x text;"
    )
    vacuuming = (
        "select from pg_stat_progress_vacuum where relid = 'earmark_private.operator_actions'::regclass"
    )
    with Cluster({"autovacuum_naptime": 1}, cron=False) as cluster:
        dsn = cluster.create_database("app", install=True)
        cluster.execute(SLOW_VACUUM, "app")
        with psycopg.connect(cluster.dsn("app"), autocommit=True) as watcher:
            wait_until(lambda: watcher.execute(vacuuming).rowcount)
        with psycopg.connect(dsn) as conn:
            assert migrate(conn, root=release) == ["9000_more.sql"]


def test_an_upgrade_under_load_finishes_and_fails_no_call(conn, earmark, dsn, release):
    (release / "migrations/9000_more.sql").write_text("create index on earmark_private.orders (symbol);")
    trading, stop = threading.Barrier(4, timeout=60), threading.Event()

    def trade(account):
        with psycopg.connect(dsn, autocommit=True) as own:
            client = Earmark(own)
            client.open_account(account, 10**9)
            for count in itertools.count(1):
                last = stop.is_set()
                client.place_order(account, f"o{count}", "AAPL", "buy", 1, 10)
                client.report_fill(account, f"o{count}", "f", 1, 10, datetime.now(UTC))
                client.portfolio(account)
                if count == 1:
                    trading.wait()
                if last:
                    return count

    with ThreadPoolExecutor(3) as pool:
        traders = [pool.submit(trade, account) for account in "abc"]
        try:
            trading.wait()
            assert migrate(conn, root=release, lock_timeout=timedelta(seconds=120)) == ["9000_more.sql"]
        finally:
            stop.set()
    assert len(earmark.orders(state="filled")) == sum(trader.result() for trader in traders)
    assert earmark.check_invariants() == []
