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
    held_then numeric;
begin
    -- They must be free now, in today's shares, and have been there at the transfer's own time.
    if earmark_private.scaled(transfer.quantity, course.splits, true) > free then
        raise exception 'quantity must be at most the % % that is free, got %',
            earmark_private.scaled(free, course.splits, false), transfer.symbol, transfer.quantity
            using errcode = 'MK005', hint = 'Shares that sales have reserved are not free: see earmark.positions.';
    elsif transfer.effective_at < context.clock then
        select coalesce(sum(p.quantity), 0) into held_then
        from earmark_private.replay_books(account, array[transfer.symbol], array[transfer.effective_at]) as b
        cross join unnest(b.positions) as p
        where p.symbol = transfer.symbol;
        if transfer.quantity > held_then then
            raise exception 'quantity must be at most the % % that was held at %, got %',
                trim_scale(held_then), transfer.symbol, earmark_private.iso(transfer.effective_at), transfer.quantity
                using errcode = 'MK005', hint = 'Check effective_at against earmark.activity.';
        end if;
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
