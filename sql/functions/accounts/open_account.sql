create or replace function earmark.open_account(account_id text, cash numeric default 0, venue text default 'paper')
returns setof earmark.accounts rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    account earmark_private.accounts;
    opening_cash numeric;
begin
    perform earmark_private.checked_id('account_id', account_id);
    cash := earmark_private.checked_non_negative('cash', cash);
    perform earmark_private.lock_channels(exclusive => false);
    if (earmark_private.load_channel('venue', venue)).kind <> 'venue' then
        perform earmark_private.invalid(
            'venue', 'a channel of kind venue', earmark_private.quoted(venue), 'earmark.channels lists them.'
        );
    end if;

    insert into earmark_private.accounts (account_id, venue) values (account_id, venue) on conflict do nothing;
    if not found then
        account := earmark_private.lock_account(account_id);
        opening_cash := coalesce((
            select t.amount
            from earmark_private.transfers as t
            where t.account_id = account.account_id and t.transfer_id = ''
        ), 0);
        if account.venue <> venue collate "C" or opening_cash <> cash then
            perform earmark_private.id_conflict(
                'account_id', account_id, format('an account at %s, opened with %s', account.venue, opening_cash)
            );
        end if;
    elsif cash > 0 then
        perform earmark_private.transfer_cash(account_id, null, 'opening', cash);
    end if;
    return query select * from earmark.accounts as a where a.account_id = account_id collate "C";
end;
$$;

comment on function earmark.open_account is 'Opens a cash account that trades at one venue, for ever.';
grant execute on function earmark.open_account to earmark_cashier;
