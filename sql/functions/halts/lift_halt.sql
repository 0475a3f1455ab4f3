create or replace function earmark.lift_halt(halt_id text, note text)
returns setof earmark.halts rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
    note := earmark_private.checked_note(note);
    if not exists (select from earmark_private.halts as h where h.halt_id = halt_id collate "C") then
        perform earmark_private.not_found('halt_id', halt_id, 'earmark.halts lists them.');
    end if;

    perform from earmark_private.config as c where c.only_row for update;
    update earmark_private.halts as h
    set lifted_at = earmark.clock(), lifted_by = session_user, lift_note = note
    where h.halt_id = halt_id collate "C" and (h.lifted_at is null) is true;
    if found then
        delete from earmark_private.halt_searches as s where s.halt_id = halt_id collate "C";
        perform earmark_private.note_halts();
        perform earmark_private.record_action('lift_halt', halt_id, note);
    end if;
    return query select * from earmark.halts as h where h.halt_id = halt_id collate "C";
end;
$$;

comment on function earmark.lift_halt is
'Ends a halt. Messages that it held back leave. Cancels that it has asked for stand.';
grant execute on function earmark.lift_halt to earmark_operator;
