create or replace function earmark_private.check_held_since(
    account earmark_private.accounts, transfer earmark_private.transfers
)
returns void language plpgsql stable as $$
declare
    family text[] := (earmark_private.empty_books(account.account_id, array[transfer.symbol])).symbols;
    stops timestamptz[] := transfer.effective_at || array(
        select distinct t.effective_at
        from earmark_private.trades as t
        where t.symbol = any(family) and t.account_id = account.account_id and t.quantity < 0
            and t.effective_at > transfer.effective_at
        order by t.effective_at
    );
    low record;
begin
    -- To take out shares that a later sale used would make that sale a short one, with a profit that never was.
    select b.at, earmark_private.scaled(held.quantity, course.splits, false) as quantity into low
    from earmark_private.replay_books(account, family, stops) as b
    cross join lateral earmark_private.course_of(
        transfer.symbol, transfer.effective_at, least(b.at, account.actions_through), account.actions_version
    ) as course
    cross join lateral (
        select coalesce(sum(p.quantity), 0) as quantity from unnest(b.positions) as p where p.symbol = course.symbol
    ) as held
    where earmark_private.scaled(transfer.quantity, course.splits, true) > held.quantity
    order by 2, 1
    limit 1;
    if found then
        raise exception 'quantity must be at most the % % that was held at %, got %',
            trim_scale(low.quantity), transfer.symbol, earmark_private.iso(low.at), transfer.quantity
            using errcode = 'MK005', hint = 'Check effective_at against earmark.activity.';
    end if;
end;
$$;

create or replace function earmark_private.check_shares_can_leave(
    context earmark_private.config, account earmark_private.accounts, transfer earmark_private.transfers
)
returns void language plpgsql stable as $$
declare
    course earmark_private.course := earmark_private.course_of(
        transfer.symbol, transfer.effective_at, account.actions_through, account.actions_version
    );
    free numeric := case
        when course.delisted then 0 else earmark_private.free_shares(account.account_id, course.symbol, null)
    end;
    -- A venue's clock may be ahead, so even a transfer of this instant can lie before a fill.
    last_traded_at timestamptz := (earmark_private.load_position(account.account_id, course.symbol)).last_traded_at;
begin
    -- They must be free now, in today's shares, and have been there ever since the transfer's own time.
    if earmark_private.scaled(transfer.quantity, course.splits, true) > free then
        raise exception 'quantity must be at most the % % that is free, got %',
            earmark_private.scaled(free, course.splits, false), transfer.symbol, transfer.quantity
            using errcode = 'MK005', hint = 'Shares that sales have reserved are not free: see earmark.positions.';
    elsif transfer.effective_at < greatest(context.clock, last_traded_at) then
        perform earmark_private.check_held_since(account, transfer);
    end if;
end;
$$;

create or replace function earmark.withdraw_shares(
    account_id text, transfer_id text, symbol text, quantity numeric, proceeds numeric default null,
    effective_at timestamptz default null
)
returns setof earmark.positions rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    transfer earmark_private.transfers
        := earmark_private.new_transfer(context, account_id, transfer_id, 'shares_out', effective_at);
    account earmark_private.accounts;
begin
    transfer.symbol := earmark_private.checked_symbol(symbol);
    transfer.quantity := earmark_private.checked_positive('quantity', quantity);
    if proceeds is not null then
        transfer.amount := earmark_private.checked_non_negative('proceeds', proceeds);
    end if;

    account := earmark_private.lock_current_account(context, account_id);
    if not earmark_private.is_repeated_transfer(transfer) then
        if proceeds is null then
            perform earmark_private.check_not_frozen(context, account_id);
            perform earmark_private.check_shares_can_leave(context, account, transfer);
        end if;
        perform earmark_private.book_transfer(context, account, transfer);
    end if;
    return query select * from earmark_private.position_after(account_id, transfer_id);
end;
$$;

comment on function earmark.withdraw_shares is
'Takes shares out, once for each transfer_id. With proceeds, the cash for all of them, it is a disposal that has '
'happened, and is booked even if that leaves a shortfall. Without, free shares leave at cost, or it is MK005.';
grant execute on function earmark.withdraw_shares to earmark_cashier;
