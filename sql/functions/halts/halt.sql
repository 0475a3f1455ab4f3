create or replace function earmark.halt(
    halt_id text, note text, account_id text default null, venue text default null, symbol text default null,
    cancel boolean default true
)
returns setof earmark.halts rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    asked earmark_private.halts;
    earlier earmark_private.halts;
begin
    asked.halt_id := earmark_private.checked_id('halt_id', halt_id);
    asked.note := earmark_private.checked_note(note);
    asked.account_id := account_id;
    asked.venue := case when venue is not null then earmark_private.checked_venue(venue) end;
    asked.symbol := case when symbol is not null then earmark_private.checked_symbol(symbol) end;
    asked.cancel := earmark_private.checked_flag('cancel', cancel);
    if account_id is not null then
        perform earmark_private.check_account_exists(account_id);
        perform earmark_private.invalid(
            'venue', 'the account''s venue, ' || earmark_private.quoted(a.venue), earmark_private.quoted(venue),
            'A halt covers the orders that match all that it names, so this one would cover none.'
        )
        from earmark_private.accounts as a
        where a.account_id = asked.account_id and a.venue <> asked.venue;
    end if;

    perform earmark_private.lock_halts();
    perform from earmark_private.config as c where c.only_row for update;
    select * into earlier from earmark_private.halts as h where h.halt_id = asked.halt_id;
    if not found then
        asked.halted_at := context.clock;
        asked.halted_by := session_user;
        insert into earmark_private.halts select asked.*;
        perform earmark_private.note_halts();
        perform earmark_private.record_action('halt', halt_id, asked.note);
        if cancel then
            insert into earmark_private.halt_searches (due_at, halt_id, after_account_id)
            values (context.clock, halt_id, '');
        end if;
    elsif (earlier.account_id, earlier.venue, earlier.symbol, earlier.cancel)
        is distinct from (asked.account_id, asked.venue, asked.symbol, asked.cancel)
    then
        perform earmark_private.id_conflict('halt_id', halt_id, concat(
            'a halt of ',
            coalesce(nullif(concat_ws(
                ' and ', 'account ' || earlier.account_id, 'venue ' || earlier.venue, 'symbol ' || earlier.symbol
            ), ''), 'everything'),
            case when earlier.cancel then ' that cancels' else ' that does not cancel' end
        ));
    end if;
    return query select * from earmark.halts as h where h.halt_id = asked.halt_id;
end;
$$;

comment on function earmark.halt is
'Stops the orders that match all that it names, or all orders. From its commit new ones are rejected with halted, '
'amendments are MK007, and no submit or amend leaves for the first time. With cancel, the sweep asks for the cancel '
'of the live ones. One that names only an account also refuses its withdrawals. A repeat returns the present row, '
'and does not renew a halt that was lifted.';
grant execute on function earmark.halt to earmark_operator;
