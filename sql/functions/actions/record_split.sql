create or replace function earmark.record_split(
    action_id text, symbol text, effective_at timestamptz, new_shares numeric, old_shares numeric
)
returns setof earmark.corporate_actions rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    action earmark_private.actions
        := earmark_private.new_action('split', action_id, symbol, 'effective_at', effective_at);
begin
    action.new_shares := earmark_private.checked_positive('new_shares', new_shares);
    action.old_shares := earmark_private.checked_positive('old_shares', old_shares);
    return query select * from earmark_private.store_action(action);
end;
$$;

comment on function earmark.record_split is
'From effective_at, every old_shares of the symbol are new_shares. Cost and profit stay, earlier prices are scaled '
'when read, and earlier orders get a cancel. Record it before or after its time, once for each action_id.';
grant execute on function earmark.record_split to earmark_operator;
