create or replace view earmark.saga_definitions as
select
    d.name,
    d.version,
    d.source as steps,
    d.defined_at
from earmark_private.saga_definitions as d;

comment on view earmark.saga_definitions is 'Every version of each definition. A new saga takes the highest.';
grant select on earmark.saga_definitions to earmark_reader;
