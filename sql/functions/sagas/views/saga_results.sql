create or replace view earmark_private.saga_results as
select
    h.saga_id,
    h.result_number,
    h.step,
    coalesce(h.result, '{}') as result
from earmark_private.saga_history as h
where h.result_number is not null;

comment on view earmark_private.saga_results is
'The results that a saga''s participants and conditions see. That of a step done by hand is {}.';
