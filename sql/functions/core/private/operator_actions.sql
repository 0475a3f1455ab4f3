create or replace function earmark_private.record_action(action text, target text, note text default null)
returns void language sql as $$
    insert into earmark_private.operator_actions (acted_at, acted_by, action, target, note)
    values (earmark.clock(), session_user, action, target, note);
$$;
