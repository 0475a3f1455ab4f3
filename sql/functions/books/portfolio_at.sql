create or replace function earmark.portfolio_at(account_id text, at timestamptz)
returns setof earmark.portfolios rows 1 language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    stop timestamptz := earmark_private.required_time('at', at);
    account earmark_private.accounts := earmark_private.account_now(account_id);
begin
    return query
    select
        account.account_id, earmark_private.as_money(w.cash), earmark_private.as_money(w.market_value),
        earmark_private.as_money(w.cash + w.market_value + w.receivable), account.venue,
        earmark_private.as_money(w.receivable)
    from earmark_private.worth_at(account, array[stop]) as w;
end;
$$;

comment on function earmark.portfolio_at is
'What the account was worth after all that was effective up to a time, with its holdings as in positions_at.';
grant execute on function earmark.portfolio_at to earmark_reader;
