create or replace view earmark.operator_actions as
select
    a.action_id,
    a.acted_at,
    a.acted_by,
    a.action,
    a.target,
    a.note
from earmark_private.operator_actions as a;

comment on view earmark.operator_actions is 'What operators did, with their session_user and their note.';
grant select on earmark.operator_actions to earmark_reader;
