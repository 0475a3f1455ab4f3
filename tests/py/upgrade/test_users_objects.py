"""What users have built on the last release's functions and views stands after the upgrade."""

import psycopg

from earmark import Earmark, migrate

# A body in standard SQL holds what it calls by oid, as a view does.
CALLERS = """
select format(
    'create function public.uses_%s() returns bigint language sql begin atomic select count(*) from %s; end',
    row_number() over (), used
)
from (
    select format('%s(%s)', p.oid::regproc, (
        select string_agg('null::' || t::regtype, ', ' order by n)
        from unnest(p.proargtypes) with ordinality as a (t, n)
    ))
    from pg_proc as p
    where p.pronamespace = 'earmark'::regnamespace and p.prokind = 'f'
    union all
    select c.oid::regclass::text from pg_class as c
    where c.relnamespace = 'earmark'::regnamespace and c.relkind = 'v'
) as everything (used)
"""
BUY = """
create function public.buy(id text) returns text language sql begin atomic
    select state from earmark.place_order('ann', id, 'ACME', 'buy', 1, 10);
end
"""


def test_a_users_function_may_stand_on_any_public_function_or_view(old_dsn):
    with psycopg.connect(old_dsn, autocommit=True) as conn:
        callers = [statement for (statement,) in conn.execute(CALLERS)]
        assert len(callers) > 50
        for statement in [*callers, BUY, "select earmark.open_account('ann', 100)"]:
            conn.execute(statement)

        migrate(conn)

        assert conn.execute("select from pg_proc where proname like 'uses\\_%'").rowcount == len(callers)
        assert conn.execute("select buy('o1')").fetchone() == ("accepted",)
        assert Earmark(conn).account("ann").reserved == 10
