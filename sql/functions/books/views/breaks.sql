create or replace function earmark_private.breaks_in(statement earmark_private.statements)
returns table (symbol text, stated numeric, booked numeric) language plpgsql stable rows 1 security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
#variable_conflict use_variable
declare
    tolerance numeric := (
        select coalesce(s.value, s.default_value)::numeric from earmark_private.settings as s
        where s.name = 'reconcile_tolerance'
    );
    account_ids text[] := array[statement.account_id];
begin
    -- Where a statement differs from the books. A null symbol is the cash.
    if statement.account_id = '' then
        account_ids := array(select a.account_id from earmark_private.accounts as a where a.venue = statement.venue);
    end if;
    return query
    select f.symbol::text, sum(f.stated), sum(f.booked)
    from (
        select moved.symbol, 0 as stated, moved.amount as booked
        from earmark.activity as v
        cross join lateral (values (null, v.cash), (v.symbol, v.quantity)) as moved (symbol, amount)
        where v.account_id = any(account_ids) and v.effective_at <= statement.as_of
        union all
        select p.key collate "C", p.value::numeric, 0 from jsonb_each_text(statement.positions) as p
        union all
        select null, statement.cash, 0
    ) as f
    group by f.symbol
    having abs(sum(f.stated) - sum(f.booked)) > case when f.symbol is null then tolerance else 0 end;
end;
$$;

grant execute on function earmark_private.breaks_in to earmark_reader;

create or replace view earmark.breaks as
select
    s.venue,
    nullif(s.account_id, '') as account_id,
    (newest.statement).statement_id as statement_id,
    (newest.statement).as_of as as_of,
    b.symbol,
    case when b.symbol is null then earmark_private.as_money(b.stated) else trim_scale(b.stated) end as stated,
    case when b.symbol is null then earmark_private.as_money(b.booked) else trim_scale(b.booked) end as booked,
    case
        when b.symbol is null then earmark_private.as_money(b.stated - b.booked) else trim_scale(b.stated - b.booked)
    end as difference
from (
    select distinct
        given.venue,
        given.account_id
    from earmark_private.statements as given
) as s
cross join
    lateral (
        select n as statement  -- noqa: RF02, RF03
        from earmark_private.statements as n
        where n.venue = s.venue and n.account_id = s.account_id
        order by n.as_of desc, n.statement_id desc
        limit 1
    ) as newest
cross join earmark_private.breaks_in(newest.statement) as b;

comment on view earmark.breaks is
'Where a broker''s newest statement differs from the books at its as_of, as they are known now. A null symbol is the '
'cash, and a null account_id the sum of the venue''s accounts.';
grant select on earmark.breaks to earmark_reader;
