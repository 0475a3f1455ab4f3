create or replace function earmark.void_action(action_id text, note text)
returns setof earmark.corporate_actions rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    action earmark_private.actions;
    version bigint;
begin
    note := earmark_private.checked_note(note);
    perform earmark_private.lock_actions();
    select * into action from earmark_private.actions as x where x.action_id = action_id collate "C";
    if not found then
        perform earmark_private.not_found('action_id', action_id, 'earmark.corporate_actions lists them.');
    elsif action.voided_at is null then
        version := earmark_private.note_changed_action(action);
        update earmark_private.actions as x
        set voided_version = version, voided_at = earmark.clock(), voided_by = session_user, note = note
        where x.action_id = action.action_id;
        perform earmark_private.record_action('void_action', action_id, note);
    end if;
    return query select * from earmark.corporate_actions as x where x.action_id = action.action_id;
end;
$$;

comment on function earmark.void_action is
'Takes back a corporate action for good. New entries move the books to what they would be without it. Cancels that '
'it asked for stay. To correct an action, void it and record another under a new action_id.';
grant execute on function earmark.void_action to earmark_operator;
