create or replace view earmark.ledger as
select
    e.account_id,
    e.entry_id,
    line.book,
    earmark_private.as_money(line.amount) as amount,
    e.kind,
    e.order_id,
    e.transfer_id,
    e.posted_at,
    e.reason
from (
    select
        s.account_id,
        s.entry_id,
        s.event as kind,
        s.order_id,
        null as transfer_id,
        s.received_at as posted_at,
        null as reason,
        0 as funding,
        -(s.reserved_change + s.spent_change) as available,
        s.reserved_change as reserved,
        s.spent_change as spent
    from earmark_private.stories as s
    where s.entry_id is not null
    union all
    select
        t.account_id,
        t.entry_id,
        t.kind,
        null as order_id,
        nullif(t.transfer_id, '') as transfer_id,
        t.posted_at,
        t.reason,
        -earmark_private.funded_by(t.kind, t.amount) as funding,
        earmark_private.funded_by(t.kind, t.amount) - earmark_private.spent_by(t.kind, t.amount) as available,
        0 as reserved,
        earmark_private.spent_by(t.kind, t.amount) as spent
    from earmark_private.transfers as t
    where t.entry_id is not null
    union all
    select
        x.account_id,
        x.entry_id,
        x.kind,
        null as order_id,
        null as transfer_id,
        x.posted_at,
        x.action_id collate "default" as reason,
        0 as funding,
        x.cash as available,
        0 as reserved,
        -x.cash as spent
    from earmark_private.current_action_entries as x
) as e
cross join
    lateral (
        values ('funding', e.funding), ('available', e.available), ('reserved', e.reserved), ('spent', e.spent)
    ) as line (book, amount)
where line.amount <> 0;

comment on view earmark.ledger is
'Every movement of cash, as entries whose lines sum to 0. entry_id counts up within an account. Summed by '
'book: funding is minus funded, available is available less shortfall, and reserved and spent are the account''s. '
'A corporate action''s entry has its action_id as reason, and no entry_id until the sweep or a call has posted it.';
grant select on earmark.ledger to earmark_reader;
