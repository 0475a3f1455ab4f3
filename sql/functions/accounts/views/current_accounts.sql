-- Planner: these two stand for unnest, which is taken to give 10 rows. They nearly always give none, and a plan that
-- looks dear is compiled, which takes longer than running it.
create or replace function earmark_private.positions_in(books earmark_private.books)
returns setof earmark_private.positions language plpgsql immutable rows 1
set search_path = pg_catalog, pg_temp as $$
begin
    return query select * from unnest(books.positions);
end;
$$;

create or replace function earmark_private.entries_in(books earmark_private.books)
returns setof earmark_private.action_entries language plpgsql immutable rows 1
set search_path = pg_catalog, pg_temp as $$
begin
    return query select * from unnest(books.entries);
end;
$$;

grant execute on function earmark_private.positions_in, earmark_private.entries_in to earmark_reader;

create or replace function earmark_private.actions_now(out actions_version bigint, out clock timestamptz)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
    -- In a FROM list it is read once for all rows.
    select c.actions_version, c.clock into actions_version, clock from earmark_private.context() as c;
end;
$$;

grant execute on function earmark_private.actions_now to earmark_reader;

-- Planner: the offset keeps the books from being worked out again for every column.
create or replace view earmark_private.current_accounts as
select
    a.account_id,
    a.venue,
    a.currency,
    a.funded,
    a.reserved,
    a.spent - coalesce((unposted.books).cash, 0) as spent,
    a.income + coalesce((unposted.books).income, 0) as income,
    a.actions_through,
    now.actions_version > 0 as has_actions,
    now.clock,
    unposted.books
from earmark_private.accounts as a
cross join earmark_private.actions_now() as now
cross join
    lateral (  -- noqa: ST05
        select
            case
                when a.actions_version < now.actions_version or a.next_action_at <= now.clock
                    then earmark_private.unposted_books(a.account_id, now.clock)
            end as books
        offset 0  -- noqa: AM09, PRS
    ) as unposted;

comment on view earmark_private.current_accounts is
'The accounts as they are once brought up to the corporate actions, with the books that this will store. All of a row '
'goes by one reading of the clock.';

create or replace view earmark_private.current_action_entries as
select * from earmark_private.action_entries  -- noqa: AM04, LT09
union all
select
    e.entry_id,
    e.effective_at,
    e.posted_at,
    a.account_id,
    e.action_id,
    e.kind,
    e.symbol,
    e.quantity,
    e.cash,
    e.acted_by
from earmark_private.current_accounts as a
cross join earmark_private.entries_in(a.books) as e
where (a.books).account_id is not null;

comment on view earmark_private.current_action_entries is 'The entries that are posted, and those that are due.';
