-- Inputs and results may be sensitive, so these two views are not for readers.
create or replace view earmark.saga_payloads as
select
    s.saga_id,
    s.name,
    s.business_id,
    s.input,
    (
        select coalesce(jsonb_object_agg(h.step, h.result), '{}')
        from earmark_private.saga_history as h
        where
            h.saga_id = s.saga_id and h.outcome = 'succeeded' and h.result is not null
            and earmark_private.phase(h.step, h.item_index, h.kind) = 'forward'
            and (h.item_index is null or h.kind not in (
                select whole.step from earmark_private.saga_history as whole
                where whole.saga_id = s.saga_id and whole.gathers_items
            ))
    ) as results,
    s.failure,
    s.context
from earmark_private.sagas as s;

comment on view earmark.saga_payloads is
'Each saga''s input, and its results by step. Until all of a step''s items have succeeded, each is under its own name. '
'For operators alone.';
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
