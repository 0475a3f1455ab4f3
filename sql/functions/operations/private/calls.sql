-- One call of a batch, from JSON to the public function. All of this runs as the caller of batch().

-- The functions that a batch may call, each with the names that its object may have, or with null if the
-- caller may not call it. PL/pgSQL would check that itself, but only once a transaction, whatever the role.
create or replace function earmark_private.batchable()
returns jsonb language sql stable as $$
    select jsonb_object_agg(
        p.proname, case when has_function_privilege(p.oid, 'execute') then (p.proargnames || 'call'::text)::text end
    )
    from pg_catalog.pg_proc as p
    where p.pronamespace = 'earmark'::regnamespace and p.proname = any(array[
        'open_account', 'deposit', 'withdraw', 'charge_fee', 'deposit_shares', 'set_price', 'place_order',
        'cancel_order', 'amend_order', 'adopt_order', 'report_accepted', 'report_rejected', 'report_fill',
        'report_cancelled', 'report_cancel_rejected', 'report_amended', 'report_amend_rejected',
        'report_correction', 'report_status'
    ]::name[]);
$$;

create or replace function earmark_private.is_well_formed(c jsonb, batchable jsonb)
returns boolean language sql stable as $$
    select (c - (batchable ->> (c ->> 'call'))::text[] = '{}') is true;
$$;

create or replace function earmark_private.refuse_call(c jsonb, batchable jsonb)
returns void language plpgsql stable as $$
declare
    allowed text[] := (batchable ->> (c ->> 'call'))::text[];
begin
    if jsonb_typeof(c) <> 'object' then
        perform earmark_private.invalid(
            'a call', 'a JSON object', earmark_private.shown_json(c), 'Write {"call": "deposit", ...}.'
        );
    elsif allowed is null and batchable ? (c ->> 'call') then
        raise exception 'permission denied for function %', c ->> 'call' using errcode = 'insufficient_privilege';
    elsif allowed is null then
        perform earmark_private.bad_json(
            c, 'call', 'the name of an account, price, order or report function',
            (select 'One of: ' || string_agg(k, ', ' order by k) from jsonb_object_keys(batchable) as k)
        );
    end if;
    perform earmark_private.invalid(
        format('each argument of %s', c ->> 'call'), 'one of ' || array_to_string(array_remove(allowed, 'call'), ', '),
        (select string_agg(earmark_private.quoted(k), ', ') from jsonb_object_keys(c - allowed) as k),
        'Check its spelling.'
    );
end;
$$;

create or replace function earmark_private.run_report_call(c jsonb, name text, account_id text, order_id text)
returns text language plpgsql as $$
begin
    case name
    when 'report_fill' then
        return earmark.report_fill(
            account_id, order_id, earmark_private.json_text(c, 'fill_id'), earmark_private.json_number(c, 'quantity'),
            earmark_private.json_number(c, 'price'), earmark_private.json_time(c, 'executed_at'),
            coalesce(earmark_private.json_number(c, 'fee'), 0)
        );
    when 'report_accepted' then
        return earmark.report_accepted(account_id, order_id, earmark_private.json_text(c, 'venue_order_id'));
    when 'report_cancelled' then
        return earmark.report_cancelled(
            account_id, order_id, earmark_private.json_time(c, 'effective_at'),
            earmark_private.json_number(c, 'filled_quantity'), earmark_private.json_text(c, 'reason')
        );
    when 'report_rejected' then
        return earmark.report_rejected(account_id, order_id, earmark_private.json_text(c, 'reason'));
    when 'report_cancel_rejected' then
        return earmark.report_cancel_rejected(
            account_id, order_id, coalesce(earmark_private.json_integer(c, 'request'), 1),
            earmark_private.json_text(c, 'reason')
        );
    when 'report_amended' then
        return earmark.report_amended(
            account_id, order_id, earmark_private.json_text(c, 'amend_id'),
            earmark_private.json_time(c, 'effective_at'),
            earmark_private.json_number(c, 'quantity'), earmark_private.json_number(c, 'limit_price'),
            earmark_private.json_text(c, 'venue_order_id')
        );
    when 'report_amend_rejected' then
        return earmark.report_amend_rejected(
            account_id, order_id, earmark_private.json_text(c, 'amend_id'), earmark_private.json_text(c, 'reason')
        );
    when 'report_correction' then
        return earmark.report_correction(
            account_id, order_id, earmark_private.json_text(c, 'fill_id'),
            earmark_private.json_text(c, 'correction_id'),
            earmark_private.json_number(c, 'quantity'), earmark_private.json_number(c, 'price'),
            earmark_private.json_time(c, 'corrected_at'), coalesce(earmark_private.json_number(c, 'fee'), 0)
        );
    else
        return earmark.report_status(
            account_id, order_id, earmark_private.json_number(c, 'filled_quantity'),
            earmark_private.json_time(c, 'as_of')
        );
    end case;
end;
$$;

create or replace function earmark_private.run_order_call(c jsonb, name text, account_id text, order_id text)
returns earmark.orders language plpgsql as $$
begin
    case name
    when 'place_order' then
        return earmark.place_order(
            account_id, order_id, earmark_private.json_text(c, 'symbol'), earmark_private.json_text(c, 'side'),
            earmark_private.json_number(c, 'quantity'), earmark_private.json_number(c, 'limit_price'),
            coalesce(earmark_private.json_text(c, 'time_in_force'), 'gtc'), earmark_private.json_time(c, 'expires_at'),
            c -> 'venue_options'
        );
    when 'cancel_order' then
        return earmark.cancel_order(account_id, order_id, earmark_private.json_integer(c, 'expected_version'));
    when 'amend_order' then
        return earmark.amend_order(
            account_id, order_id, earmark_private.json_text(c, 'amend_id'), earmark_private.json_number(c, 'quantity'),
            earmark_private.json_number(c, 'limit_price'), earmark_private.json_integer(c, 'expected_version')
        );
    else
        return earmark.adopt_order(
            account_id, order_id, earmark_private.json_text(c, 'symbol'), earmark_private.json_text(c, 'side'),
            earmark_private.json_number(c, 'quantity'), earmark_private.json_number(c, 'limit_price')
        );
    end case;
end;
$$;

create or replace function earmark_private.run_account_call(c jsonb, name text, account_id text)
returns void language plpgsql as $$
declare
    transfer_id text := earmark_private.json_text(c, 'transfer_id');
begin
    case name
    when 'set_price' then
        perform earmark.set_price(
            earmark_private.json_text(c, 'symbol'), earmark_private.json_number(c, 'price'),
            earmark_private.json_time(c, 'as_of'), coalesce(earmark_private.json_text(c, 'kind'), 'live'),
            earmark_private.json_number(c, 'previous_close'), earmark_private.json_time(c, 'valid_until')
        );
    when 'open_account' then
        perform earmark.open_account(
            account_id, coalesce(earmark_private.json_number(c, 'cash'), 0),
            coalesce(earmark_private.json_text(c, 'venue'), 'paper')
        );
    when 'deposit' then
        perform earmark.deposit(account_id, transfer_id, earmark_private.json_number(c, 'amount'));
    when 'withdraw' then
        perform earmark.withdraw(account_id, transfer_id, earmark_private.json_number(c, 'amount'));
    when 'charge_fee' then
        perform earmark.charge_fee(
            account_id, transfer_id, earmark_private.json_number(c, 'amount'), earmark_private.json_text(c, 'reason')
        );
    else
        perform earmark.deposit_shares(
            account_id, transfer_id, earmark_private.json_text(c, 'symbol'), earmark_private.json_number(c, 'quantity'),
            earmark_private.json_number(c, 'price'), earmark_private.json_time(c, 'acquired_at')
        );
    end case;
end;
$$;

create or replace function earmark_private.run_call(ordinal integer, c jsonb, batchable jsonb)
returns earmark.batch_result language plpgsql as $$
declare
    name text collate "C" := earmark_private.json_text(c, 'call');
    account_id text := earmark_private.json_text(c, 'account_id');
    ord earmark.orders;
begin
    if not earmark_private.is_well_formed(c, batchable) then
        perform earmark_private.refuse_call(c, batchable);
    elsif starts_with(name, 'report_') then
        return (
            ordinal, earmark_private.run_report_call(c, name, account_id, earmark_private.json_text(c, 'order_id')),
            null::text
        );
    elsif name like '%order' then
        ord := earmark_private.run_order_call(c, name, account_id, earmark_private.json_text(c, 'order_id'));
        return (ordinal, ord.state, ord.reason);
    end if;
    perform earmark_private.run_account_call(c, name, account_id);
    return (ordinal, 'ok'::text, null::text);
end;
$$;

grant execute on function
earmark_private.batchable, earmark_private.is_well_formed, earmark_private.refuse_call, earmark_private.run_call,
earmark_private.run_report_call, earmark_private.run_order_call, earmark_private.run_account_call
to earmark_client, earmark_cashier, earmark_feed, earmark_venue;

-- Books what it can of some report_fill calls by set, and returns their ordinals. A bad call raises.
create or replace function earmark_private.book_fill_calls(calls jsonb[], batchable jsonb)
returns integer[] language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
begin
    perform earmark_private.refuse_call(c, batchable) from unnest(calls) as c
    where not earmark_private.is_well_formed(c, batchable);
    return earmark_private.book_fills(context, array(
        select earmark_private.new_fill(
            context, earmark_private.json_text(c, 'account_id'), earmark_private.json_text(c, 'order_id'),
            earmark_private.json_text(c, 'fill_id'), earmark_private.json_number(c, 'quantity'),
            earmark_private.json_number(c, 'price'), earmark_private.json_time(c, 'executed_at'),
            coalesce(earmark_private.json_number(c, 'fee'), 0)
        )
        from unnest(calls) as c
    ));
end;
$$;

grant execute on function earmark_private.book_fill_calls to earmark_venue;
