create or replace function earmark.equity_curve(account_id text, from_day date, to_day date)
returns setof earmark.equity_point language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
begin
    perform earmark_private.required_time('from_day', from_day::timestamp at time zone 'UTC');
    perform earmark_private.required_time('to_day', to_day::timestamp at time zone 'UTC');
    if to_day < from_day then
        perform earmark_private.invalid('to_day', 'no earlier than from_day', to_day::text, 'Both days are included.');
    elsif to_day - from_day >= 20000 then
        raise exception 'from_day to to_day must be at most 20,000 days, got %', to_day - from_day + 1
            using errcode = 'MK006', hint = 'Ask for it in parts.';
    end if;

    return query
    select
        (w.at at time zone 'UTC')::date, earmark_private.as_money(w.cash + w.market_value + w.receivable),
        earmark_private.as_money(w.funded)
    from earmark_private.worth_at(earmark_private.account_now(account_id), array(
        select (from_day + n - interval '1 microsecond') at time zone 'UTC'
        from generate_series(1, to_day - from_day + 1) as n
    )) as w
    order by w.at;
end;
$$;

comment on function earmark.equity_curve is
'The account''s equity at the end of each day in UTC, as portfolio_at gives it. net_deposits is all the cash that had '
'been deposited by then, less what had been withdrawn.';
grant execute on function earmark.equity_curve to earmark_reader;
