create or replace function earmark_private.lock_account(account_id text)
returns earmark_private.accounts language plpgsql as $$
#variable_conflict use_variable
declare
    stored record;
begin
    -- The first thing that every writer of an account's data does.
    select a as account into stored
    from earmark_private.accounts as a where a.account_id = account_id collate "C" for update;
    if not found then
        perform earmark_private.no_such_account(account_id);
    end if;
    return stored.account;
end;
$$;

create or replace function earmark_private.is_behind(context earmark_private.config, account earmark_private.accounts)
returns boolean language sql immutable as $$
    -- Is there a corporate action that its stored books have yet to follow? Or is the clock before one that they have?
    select (
        account.actions_version < context.actions_version or context.clock >= account.next_action_at
        or context.clock < account.actions_through
    ) is true;
$$;

create or replace function earmark_private.lock_current_account(context earmark_private.config, account_id text)
returns earmark_private.accounts language plpgsql as $$
declare
    account earmark_private.accounts := earmark_private.lock_account(account_id);
begin
    -- How a call on an account begins. It can give the account's orders a step, so load those afterwards. `context` was
    -- read before the lock was had, so the account may follow an action of which it knows nothing.
    if earmark_private.is_behind(context, account) then
        perform earmark_private.bring_up(context, array[account]);
        return earmark_private.lock_account(account_id);
    end if;
    return account;
end;
$$;

create or replace function earmark_private.no_such_account(account_id text)
returns void language sql stable as $$
    select earmark_private.not_found('account_id', account_id, 'earmark.open_account opens one.');
$$;

create or replace function earmark_private.check_account_exists(account_id text)
returns void language plpgsql stable as $$
#variable_conflict use_variable
begin
    if not exists (select from earmark_private.accounts as a where a.account_id = account_id collate "C") then
        perform earmark_private.no_such_account(account_id);
    end if;
end;
$$;

create or replace function earmark_private.net_cash(funded numeric, spent numeric, reserved numeric)
returns numeric language sql immutable
return funded - spent - reserved;
comment on function earmark_private.net_cash is 'Above 0 it is available; below, a shortfall.';

grant execute on function earmark_private.net_cash to earmark_reader;

create or replace function earmark_private.available(account earmark_private.accounts)
returns numeric language sql immutable as $$
    select greatest(earmark_private.net_cash(account.funded, account.spent, account.reserved), 0);
$$;

create or replace function earmark_private.review_shortfall(context earmark_private.config, account_id text)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
    perform earmark_private.set_incident(context, 'account', account_id, '', 'shortfall', (
        select 'The account is short of ' || string_agg(lack.words, ' and ' order by lack.symbol) || '.'
        from (
            select
                '' as symbol,
                earmark_private.as_money(-earmark_private.net_cash(a.funded, a.spent, a.reserved))
                || ' in cash' as words
            from earmark_private.accounts as a
            where a.account_id = account_id and earmark_private.lacks_cash(a)
            union all
            select p.symbol, trim_scale(p.reserved_quantity - p.quantity) || ' ' || p.symbol as words
            from earmark_private.positions as p
            where p.account_id = account_id and p.quantity < p.reserved_quantity
        ) as lack
    ));
end;
$$;

create or replace function earmark_private.with_entry(
    account earmark_private.accounts, funded numeric, spent numeric, reserved numeric
)
returns earmark_private.accounts language plpgsql immutable as $$
begin
    -- The account after one ledger entry. The caller stores the entry, under the number in `entries`.
    account.funded := account.funded + funded;
    account.spent := account.spent + coalesce(spent, 0);
    account.reserved := account.reserved + coalesce(reserved, 0);
    account.entries := account.entries + 1;
    return account;
end;
$$;

create or replace function earmark_private.lacks_cash(account earmark_private.accounts)
returns boolean language sql immutable as $$
    select earmark_private.net_cash(account.funded, account.spent, account.reserved) < 0;
$$;
