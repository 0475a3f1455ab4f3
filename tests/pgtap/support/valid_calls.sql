-- One valid call of each function, as a batch would spell it, for the tests that try every function.
-- Each is valid by itself after test.set_stage().
create function test.set_stage() returns void language sql as $$
    select test.start(10000);
    select earmark.create_channel('spare', 'venue');
    select test.buy();
    select test.fill('f', 10);
    select test.fill('too much', 1000);
    select test.buy(1, 1, 'sent');
$$;

-- A role is the one that the call needs, short of the operator.
create view test.valid_calls as
with parts as (
    select
        '{"account_id": "ann"}'::jsonb as account,
        '{"account_id": "ann", "order_id": "a"}'::jsonb as old_order,
        '{"account_id": "ann", "order_id": "new", "symbol": "XYZ", "side": "buy", "quantity": 1}'::jsonb as new_order,
        '{"account_id": "ann", "transfer_id": "t"}'::jsonb as transfer,
        '{"channel": "spare"}'::jsonb as channel,
        '{"action_id": "x", "symbol": "XYZ", "effective_at": "2030-01-08T00:00Z"}'::jsonb as action,
        jsonb_build_object('message_id', (test.message('submit', 'sent')).message_id) as message
)

select
    c.name,
    'earmark_' || c.role as role,
    c.batchable,
    c.common || c.own::jsonb as arguments
from parts as p
cross join lateral (
    values
    ('open_account', 'cashier', true, '{}'::jsonb, '{"account_id": "bob", "cash": 5, "venue": "broker"}'),
    ('deposit', 'cashier', true, p.transfer, '{"amount": 5}'),
    ('withdraw', 'cashier', true, p.transfer, '{"amount": 5}'),
    ('charge_fee', 'cashier', true, p.transfer, '{"amount": 5, "reason": "data"}'),
    (
        'deposit_shares', 'cashier', true, p.transfer,
        '{"symbol": "XYZ", "quantity": 2, "price": 3, "acquired_at": "2030-01-01T00:00Z"}'
    ),
    (
        'set_price', 'feed', true, '{"symbol": "XYZ", "price": 3, "kind": "end_of_day", "previous_close": 2}',
        '{"as_of": "2030-01-01T00:00Z", "valid_until": "2030-02-01T00:00Z"}'
    ),
    ('withdraw_shares', 'cashier', true, p.transfer, '{"symbol": "XYZ", "quantity": 2, "proceeds": 3}'),
    ('record_income', 'cashier', true, p.transfer, '{"amount": 5, "symbol": "XYZ", "reason": "lending"}'),
    ('set_instrument', 'feed', true, '{"symbol": "XYZ"}', '{"currency": "USD", "tick_size": 0.01, "lot_size": 1}'),
    (
        'place_order', 'client', true, p.new_order,
        '{"limit_price": 2, "time_in_force": "day", "expires_at": "2030-02-01T00:00Z", "venue_options": {"x": 1}}'
    ),
    ('cancel_order', 'client', true, p.old_order, '{"expected_version": null}'),
    (
        'amend_order', 'client', true, p.old_order,
        '{"amend_id": "m", "quantity": 50, "limit_price": 11, "expected_version": null}'
    ),
    ('adopt_order', 'operator', true, p.new_order, '{"limit_price": 2}'),
    ('report_accepted', 'venue', true, p.old_order, '{"venue_order_id": "V"}'),
    ('report_rejected', 'venue', true, p.old_order, '{"reason": "halted"}'),
    (
        'report_fill', 'venue', true, p.old_order,
        '{"fill_id": "g", "quantity": 2, "price": 3, "executed_at": "2030-01-07T15:00Z", "fee": 1}'
    ),
    (
        'report_cancelled', 'venue', true, p.old_order,
        '{"effective_at": "2030-01-07T15:01Z", "filled_quantity": 20, "reason": "day"}'
    ),
    ('report_cancel_rejected', 'venue', true, p.old_order, '{"request": 2, "reason": "late"}'),
    (
        'report_amended', 'venue', true, p.old_order || '{"amend_id": "m", "venue_order_id": "V"}',
        '{"effective_at": "2030-01-07T15:00Z", "quantity": 50, "limit_price": 11}'
    ),
    ('report_amend_rejected', 'venue', true, p.old_order, '{"amend_id": "m", "reason": "late"}'),
    (
        'report_correction', 'venue', true, p.old_order || '{"fill_id": "f", "correction_id": "c"}',
        '{"quantity": 2, "price": 3, "corrected_at": "2030-01-07T15:01Z", "fee": 1}'
    ),
    ('report_status', 'venue', true, p.old_order, '{"filled_quantity": 20, "as_of": "2030-01-07T15:01Z"}'),
    (
        'report_unreadable', 'venue', false, '{}',
        '{"venue": "broker", "report_id": "r", "payload": {"qty": "?"}, "error": "no number"}'
    ),
    ('find_order', 'reader', false, '{}', '{"venue": "broker", "ref": "V"}'),
    ('check_invariants', 'reader', false, p.account, '{}'),
    (
        'claim_messages', 'venue', false, '{}',
        '{"channel": "broker", "max_count": 1, "lease": "1 second", "key": "ann"}'
    ),
    ('extend_lease', 'venue', false, p.message, '{"lease": "1 minute"}'),
    ('fail_message', 'venue', false, p.message, '{"error": "timeout"}'),
    ('create_channel', 'operator', false, '{}', '{"channel": "new", "kind": "venue"}'),
    ('create_paper_venue', 'operator', false, '{}', '{"channel": "season", "fills_at": "next_price"}'),
    ('set_channel', 'operator', false, p.channel, '{"role": "earmark_venue"}'),
    ('halt', 'operator', false, p.account, '{"halt_id": "h", "note": "Stop.", "symbol": "XYZ", "cancel": true}'),
    ('set_limit', 'operator', false, p.account, '{"name": "order_value", "value": 5}'),
    ('record_split', 'operator', false, p.action, '{"new_shares": 2, "old_shares": 1}'),
    ('record_dividend', 'operator', false, p.action - 'effective_at', '{"ex_at": "2030-01-08T00:00Z", "amount": 1}'),
    ('record_rename', 'operator', false, p.action, '{"new_symbol": "ABC"}'),
    ('record_delisting', 'operator', false, p.action, '{"amount": 1}'),
    ('pause_channel', 'operator', false, p.channel, '{}'),
    ('resume_channel', 'operator', false, p.channel, '{}'),
    ('drop_channel', 'operator', false, p.channel, '{}'),
    ('configure', 'operator', false, '{}', '{"name": "late_fill_window", "value": "1 second"}'),
    ('set_clock', 'operator', false, '{}', '{"at": "2030-01-08T00:00Z"}'),
    ('sweep', 'operator', false, p.account, '{"max_count": 1}'),
    ('close_order', 'operator', false, p.old_order, '{"note": "Lost."}'),
    (
        'resolve_incident', 'operator', false, jsonb_build_object('incident_id', test.incident('overfill')),
        '{"action": "dismiss", "note": "Typo."}'
    )
) as c (name, role, batchable, common, own);

create function test.single_call(name text, arguments jsonb) returns text language sql as $$
    select format('select to_jsonb(earmark.%I(%s))', name, string_agg(format('%I => %L', a.key, a.value), ', '))
    from jsonb_each_text(arguments) as a;
$$;

create function test.batched_call(name text, arguments jsonb) returns text language sql as $$
    select format('select to_jsonb(earmark.batch(%L))', jsonb_build_array(arguments || jsonb_build_object('call', name)));
$$;

-- What the public views show, less what is random.
create function test.books() returns jsonb language plpgsql as $$
declare
    name text;
    part jsonb;
    whole jsonb := '{}';
begin
    foreach name in array array[
        'accounts', 'orders', 'fills', 'positions', 'prices', 'ledger', 'timeline', 'held_reports', 'incidents',
        'messages', 'instruments'
    ] loop
        execute format($query$
            select jsonb_agg(shown order by shown)
            from earmark.%I as v,
                lateral (select to_jsonb(v) - 'message_id' - 'incident_id' #- '{payload,ref}') as r (shown)
        $query$, name) into part;
        whole := whole || jsonb_build_object(name, part);
    end loop;
    return whole;
end;
$$;

-- Runs a statement as a role, notes how it ended, and undoes it.
create function test.attempt(
    statement text, role text default 'none', watch text default 'null',
    out code text, out message text, out hint text, out result jsonb, out watched text
) language plpgsql as $$
begin
    perform set_config('role', role, true);
    execute statement into result;
    perform set_config('role', 'none', true);
    execute 'select ' || watch into watched;
    raise sqlstate 'UNDO0';
exception
    when sqlstate 'UNDO0' then
        code := 'ok';
    when others then
        get stacked diagnostics code = returned_sqlstate, message = message_text, hint = pg_exception_hint;
end;
$$;
