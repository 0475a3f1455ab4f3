create or replace view earmark.limits as
select
    l.name,
    l.value::numeric as value,
    nullif(l.account_id, '') as account_id
from earmark_private.limits as l;

comment on view earmark.limits is
'The limits that are set. One with no account_id holds for every account without its own.';
grant select on earmark.limits to earmark_reader;
