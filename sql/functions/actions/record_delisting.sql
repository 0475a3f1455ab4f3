create or replace function earmark.record_delisting(
    action_id text, symbol text, effective_at timestamptz, amount numeric default 0
)
returns setof earmark.corporate_actions rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    action earmark_private.actions
        := earmark_private.new_action('delisting', action_id, symbol, 'effective_at', effective_at);
begin
    action.amount := earmark_private.checked_non_negative('amount', amount);
    return query select * from earmark_private.store_action(action);
end;
$$;

comment on function earmark.record_delisting is
'At effective_at each holding is sold at amount a share, reserved shares too. Earlier prices cease to count, and '
'earlier orders get a cancel. Record it before or after its time, once for each action_id.';
grant execute on function earmark.record_delisting to earmark_operator;
