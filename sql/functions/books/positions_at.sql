create or replace function earmark.positions_at(account_id text, at timestamptz)
returns setof earmark.positions language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    stop timestamptz := earmark_private.required_time('at', at);
    account earmark_private.accounts := earmark_private.account_now(account_id);
begin
    return query
    select
        p.account_id, p.symbol, trim_scale(p.quantity), 0::numeric,
        earmark_private.as_money(earmark_private.quotient(p.cost, p.quantity)),
        earmark_private.as_money(p.realized_pnl), earmark_private.as_money(close.price),
        earmark_private.as_money(held.market_value), earmark_private.as_money(held.market_value - p.cost),
        earmark_private.as_money(p.income)
    from earmark_private.books_at(account, array[stop]) as b
    cross join unnest(b.positions) as p
    cross join earmark_private.closing_price(p.symbol, least(stop, earmark_private.last_priced_at(account))) as close
    cross join earmark_private.market_value(p.quantity, close.price, p.cost) as held (market_value)
    where p.trades > 0 or p.income <> 0
    order by p.symbol;
end;
$$;

comment on function earmark.positions_at is
'The account''s positions after all that was effective up to a time, in the shares and symbols of that time. They are '
'valued at the last close up to it, or else at cost. Reservations are not shown.';
grant execute on function earmark.positions_at to earmark_reader;
