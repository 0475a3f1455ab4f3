-- A dividend that an action has paid, and that record_income seems to have booked too. Both stay booked, so that the
-- books do not depend on which came first, and a person decides.

create or replace function earmark_private.dividend_paid(account_id text, action earmark_private.actions)
returns numeric language plpgsql stable as $$
#variable_conflict use_variable
begin
    return (
        select coalesce(sum(e.cash), 0) from earmark_private.action_entries as e
        where e.account_id = account_id collate "C" and e.symbol = action.symbol and e.action_id = action.action_id
    );
end;
$$;

create or replace function earmark_private.incomes_like(account_id text, action earmark_private.actions)
returns text[] language plpgsql stable as $$
#variable_conflict use_variable
declare
    paid numeric := earmark_private.dividend_paid(account_id, action);
begin
    -- The ids of the transfers. A broker rounds to the cent, and pays some weeks after the ex-date, which pay_at need
    -- not say. An income that is dated by its day alone may be some hours early.
    return array(
        select t.transfer_id from earmark_private.transfers as t
        where t.symbol = action.symbol and t.account_id = account_id collate "C" and t.kind = 'income'
            and paid > 0 and abs(t.amount - paid) < 0.01
            and t.effective_at between action.effective_at - interval '24 hours'
            and greatest(action.effective_at + interval '60 days', action.pay_at + interval '7 days')
        order by t.transfer_id
    );
end;
$$;

create or replace function earmark_private.review_dividend(
    context earmark_private.config, account_id text, action earmark_private.actions
)
returns void language sql as $$
    -- A late fill may change what is paid, and the income is no less a double. So only a payment of nothing closes it.
    select earmark_private.set_incident(
        context, 'account', account_id, '', 'double_dividend',
        format('Dividend %s of %s has been paid, and record_income has booked the same amount as ', action.action_id,
            action.symbol)
        || nullif(array_to_string(earmark_private.incomes_like(account_id, action), ', '), '')
        || '. If that is the same money, it counts twice: void the dividend, or take the income back with charge_fee '
        'and dismiss this. If it is not, dismiss this.',
        action.action_id
    )
    where earmark_private.incomes_like(account_id, action) <> '{}'
        or earmark_private.dividend_paid(account_id, action) = 0;
$$;

create or replace function earmark_private.review_new_income(
    context earmark_private.config, transfer earmark_private.transfers
)
returns void language plpgsql as $$
begin
    -- Only the dividends that it is like, so that one which was dismissed stays so.
    perform earmark_private.review_dividend(context, transfer.account_id, x)
    from earmark_private.actions as x
    where x.symbol = transfer.symbol and case
        when x.kind = 'dividend' then transfer.transfer_id = any(earmark_private.incomes_like(transfer.account_id, x))
    end;
end;
$$;

create or replace function earmark_private.review_new_dividends(
    context earmark_private.config, entries earmark_private.action_entries[]
)
returns void language plpgsql as $$
begin
    perform earmark_private.review_dividend(
        context, e.account_id, (select x from earmark_private.actions as x where x.action_id = e.action_id)
    )
    from unnest(entries) as e
    where e.kind = 'dividend' and exists (
        select from earmark_private.transfers as t
        where t.symbol = e.symbol and t.account_id = e.account_id and t.kind = 'income'
        offset 0
    );
end;
$$;
