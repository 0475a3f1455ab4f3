create or replace function earmark.open_account(
    account_id text, cash numeric default 0, venue text default 'paper', currency text default null
)
returns setof earmark.accounts rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    account earmark_private.accounts;
    opening_cash numeric;
begin
    perform earmark_private.checked_id('account_id', account_id);
    cash := earmark_private.checked_non_negative('cash', cash);
    currency := earmark_private.checked_currency(currency);
    perform earmark_private.lock_channels(exclusive => false);
    perform earmark_private.checked_venue(venue);

    insert into earmark_private.accounts (account_id, venue, currency, actions_version, actions_through, next_action_at)
    values (
        account_id, venue, currency, context.actions_version,
        case when context.actions_version > 0 then earmark_private.last_action_time(context.clock) end,
        case when context.actions_version > 0 then earmark_private.next_action_time(context.clock) end
    )
    on conflict do nothing;
    if not found then
        account := earmark_private.lock_account(account_id);
        opening_cash := coalesce((
            select t.amount
            from earmark_private.transfers as t
            where t.account_id = account.account_id and t.transfer_id = ''
        ), 0);
        if account.venue <> venue collate "C" or opening_cash <> cash
            or account.currency is distinct from currency collate "C"
        then
            perform earmark_private.id_conflict('account_id', account_id, format(
                'an account at %s, opened with %s', account.venue, concat_ws(' ', opening_cash, account.currency)
            ));
        end if;
    elsif cash > 0 then
        perform earmark_private.transfer_cash(account_id, null, 'opening', cash);
    end if;
    return query select * from earmark.accounts as a where a.account_id = account_id collate "C";
end;
$$;

comment on function earmark.open_account is
'Opens a cash account that trades at one venue, for ever. With a currency, an order for an instrument in another '
'currency is rejected.';
grant execute on function earmark.open_account to earmark_cashier;
