-- Inputs and results may be sensitive, so these two views are the only ones with any, and not for readers.
create or replace view earmark.saga_payloads as
select
    s.saga_id,
    s.name,
    s.business_id,
    s.input,
    (
        select coalesce(jsonb_object_agg(h.step, h.result), '{}')
        from earmark_private.saga_history as h
        where h.saga_id = s.saga_id and h.kind = h.step and h.outcome = 'succeeded'
    ) as results,
    s.failure
from earmark_private.sagas as s;

comment on view earmark.saga_payloads is 'Each saga''s input, and its results by step. For operators alone.';
grant select on earmark.saga_payloads to earmark_operator;

create or replace view earmark.held_replies as
select
    r.saga_id,
    h.step,
    h.kind,
    r.message_id,
    r.outcome,
    r.result,
    r.error,
    r.received_at,
    h.outcome as recorded_outcome,
    h.result as recorded_result
from earmark_private.held_replies as r
inner join earmark_private.saga_history as h on r.message_id = h.message_id;

comment on view earmark.held_replies is
'Answers that were not applied, each beside the record that it contradicts. For operators alone.';
grant select on earmark.held_replies to earmark_operator;
