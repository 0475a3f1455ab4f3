create or replace function earmark.lock_accounts(account_ids text[], wait boolean default true)
returns setof text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if account_ids is null or wait is null then
        perform earmark_private.invalid(
            case when wait is null then 'wait' else 'account_ids' end, 'given', null, 'NULL means nothing here.'
        );
    elsif wait then
        return query
        select a.account_id collate "default"
        from earmark_private.accounts as a
        where a.account_id = any(account_ids collate "C")
        order by a.account_id
        for update;
    else
        return query
        select a.account_id collate "default"
        from earmark_private.accounts as a
        where a.account_id = any(account_ids collate "C")
        order by a.account_id
        for update skip locked;
    end if;
end;
$$;

comment on function earmark.lock_accounts is
'Locks accounts in key order until the transaction ends, and returns those that it locked. A transaction '
'over several accounts that begins with this cannot deadlock on them. With wait false, it passes over '
'those that are locked.';
grant execute on function earmark.lock_accounts to earmark_client, earmark_cashier, earmark_venue;
