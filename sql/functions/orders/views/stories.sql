-- The steps as they are read: with their zeros, which the table leaves out.
create or replace view earmark_private.stories as
select
    s.entry_id,
    s.venue_time,
    s.received_at,
    s.version,
    s.account_id,
    s.order_id,
    s.event,
    s.quantity,
    s.price,
    s.detail,
    coalesce(s.reserved_change, 0) as reserved_change,
    coalesce(s.spent_change, 0) as spent_change,
    coalesce(s.filled_quantity, 0) as filled_quantity,
    coalesce(s.reserved_quantity, 0) as reserved_quantity,
    s.available,
    s.ref
from earmark_private.steps as s;
