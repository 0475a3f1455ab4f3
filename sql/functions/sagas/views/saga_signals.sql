create or replace view earmark.saga_signals as
select
    s.saga_id,
    s.step,
    s.signal_id,
    s.outcome,
    s.state,
    s.error,
    s.received_at,
    case when pg_has_role('earmark_operator', 'usage') then s.result end as result
from earmark_private.saga_signals as s;

comment on view earmark.saga_signals is
'Each signal: stored until its step is reached, applied, or held because its step can never take it. Only operators '
'see its result.';
grant select on earmark.saga_signals to earmark_reader;
