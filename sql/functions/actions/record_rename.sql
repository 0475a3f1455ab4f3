create or replace function earmark.record_rename(
    action_id text, symbol text, new_symbol text, effective_at timestamptz
)
returns setof earmark.corporate_actions rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    action earmark_private.actions
        := earmark_private.new_action('rename', action_id, symbol, 'effective_at', effective_at);
begin
    perform earmark_private.checked_id('new_symbol', btrim(new_symbol, e' \t\r\n'));
    action.new_symbol := earmark_private.checked_symbol(new_symbol);
    if action.new_symbol = action.symbol then
        perform earmark_private.invalid(
            'new_symbol', 'other than symbol', earmark_private.quoted(new_symbol), 'Symbols are put in upper case.'
        );
    end if;
    return query select * from earmark_private.store_action(action);
end;
$$;

comment on function earmark.record_rename is
'At effective_at each holding moves to new_symbol, with its cost, profit and income, and joins any that is there. '
'Earlier orders get a cancel. Record it before or after its time, once for each action_id.';
grant execute on function earmark.record_rename to earmark_operator;
