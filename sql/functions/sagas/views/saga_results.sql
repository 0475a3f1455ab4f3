create or replace view earmark_private.saga_results as
select
    h.saga_id,
    h.result_number,
    h.step,
    coalesce(h.result, '{}') as result,
    h.ordinal
from earmark_private.saga_history as h
where h.result_number is not null;

comment on view earmark_private.saga_results is
'The results that a saga''s participants and paths see. That of a step done by hand is {}, and that of a step with '
'for_each is an array.';
