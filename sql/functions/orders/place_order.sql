create or replace function earmark.place_order(
    account_id text, order_id text, symbol text, side text, quantity numeric, limit_price numeric default null,
    time_in_force text default 'gtc', expires_at timestamptz default null, venue_options jsonb default null
)
returns setof earmark.orders rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    ord earmark_private.orders := earmark_private.new_order(context, order_id, symbol, side, quantity, limit_price);
    earlier earmark_private.orders;
    account earmark_private.accounts;
    cause earmark_private.cause;
begin
    ord.time_in_force := earmark_private.checked_keyword('time_in_force', time_in_force, '{gtc,day,ioc,fok}');
    if expires_at is not null then
        ord.expires_at := earmark_private.optional_time('expires_at', expires_at);
        ord.cancel_due_at := least(ord.cancel_due_at, expires_at);
    end if;
    if jsonb_typeof(venue_options) <> 'null' then
        ord.venue_options := earmark_private.checked_payload('venue_options', venue_options);
        if jsonb_typeof(venue_options) <> 'object' then
            perform earmark_private.invalid(
                'venue_options', 'a JSON object', earmark_private.plain_text(venue_options::text), 'Or leave it out.'
            );
        end if;
    end if;

    account := earmark_private.lock_account(account_id);
    ord.account_id := account.account_id;
    earlier := earmark_private.load_order(account_id, order_id);
    if earlier.order_id is not null then
        perform earmark_private.check_same_order(earlier, ord);
        return next earmark_private.shown_order(earlier);
        return;
    end if;

    ord := earmark_private.budgeted(context, ord);
    if ord.end_reason is null and ord.budget > earmark_private.room_for(account, ord) then
        ord.end_reason := case ord.side when 'buy' then 'insufficient_funds' else 'insufficient_shares' end;
    end if;
    cause := earmark_private.first_cause('placed', ord);
    if ord.end_reason is not null then
        ord.rejected := true;
        ord.budget := null;
        cause.event := 'refused';
    end if;

    ord := earmark_private.save_order(context, account, ord, ord, cause);
    return next earmark_private.shown_order(ord);
end;
$$;

comment on function earmark.place_order is
'Stores an order, reserves its cash or shares, and puts a submit in the outbox. With no limit_price it is a '
'market order. One that cannot be placed is stored as rejected, with the reason insufficient_funds, '
'insufficient_shares, no_price or stale_price. A repeat returns the present row.';
grant execute on function earmark.place_order to earmark_client;
