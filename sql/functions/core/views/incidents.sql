create or replace view earmark.incidents as
select
    i.incident_id,
    i.kind,
    case when i.owner_kind = 'account' then i.owner_id end as account_id,
    case when i.owner_kind = 'account' then nullif(i.subject, '') end as order_id,
    case when i.owner_kind = 'saga' then i.owner_id end as saga_id,
    i.detail,
    i.opened_at,
    i.resolved_at,
    i.resolution,
    i.resolved_by,
    i.note,
    s.name as saga,
    s.business_id,
    case when i.owner_kind = 'saga' then i.subject end as step
from earmark_private.incidents as i
left join earmark_private.sagas as s on i.owner_kind = 'saga' and i.owner_id = s.saga_id;

comment on view earmark.incidents is
'What needs, or needed, a person. An incident is open while resolved_at is null. Its resolution is the '
'operator''s action, or "cleared" if the facts stopped implying it.';
grant select on earmark.incidents to earmark_reader;
