create or replace function earmark.record_dividend(
    action_id text, symbol text, ex_at timestamptz, amount numeric, pay_at timestamptz default null,
    venue text default null
)
returns setof earmark.corporate_actions rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    action earmark_private.actions := earmark_private.new_action('dividend', action_id, symbol, 'ex_at', ex_at);
begin
    action.amount := earmark_private.checked_positive('amount', amount);
    action.pay_at := coalesce(earmark_private.optional_time('pay_at', pay_at), ex_at);
    if action.pay_at < ex_at then
        perform earmark_private.invalid(
            'pay_at', 'no earlier than ex_at', earmark_private.iso(pay_at), 'Leave it out to pay at ex_at.'
        );
    end if;
    if venue is not null then
        action.venue := earmark_private.checked_venue(venue);
    end if;
    return query select * from earmark_private.store_action(action);
end;
$$;

comment on function earmark.record_dividend is
'Each share held just before ex_at earns amount, in the accounts of one venue or of all. It is receivable from then, '
'and cash from pay_at. Record it before or after its time, once for each action_id.';
grant execute on function earmark.record_dividend to earmark_operator;
