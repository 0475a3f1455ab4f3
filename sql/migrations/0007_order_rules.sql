-- What the order rules need to start a window by a report's arrival, to let a cancel overtake an amendment, and to
-- put trades at one instant in order. Each column is null where it does not apply, which takes no room.

alter table earmark_private.orders
add column ordinal bigint,
add column cancel_received_at timestamptz,
add column amend_overtaken boolean;

create sequence earmark_private.order_ordinals owned by earmark_private.orders.ordinal;

comment on column earmark_private.orders.ordinal is
'Rises with each order that is placed, even on a frozen clock. Null for an order from release 0.1.0.';
comment on column earmark_private.orders.cancel_received_at is 'When the first confirmation of a cancel arrived.';
comment on column earmark_private.orders.amend_overtaken is
'True if a cancel was asked for while the pending amendment was claimed. That amendment is not sent again.';

alter table earmark_private.messages add column leased_until timestamptz;

comment on column earmark_private.messages.leased_until is
'When its last lease ends or ended. deliver_at is later if the backoff is longer.';

-- The words that the rules branch on. Domains, because a table's CHECK is parsed again for every statement. Each gets
-- its constraint last, so that the tables are read and not rewritten.
create domain earmark_private.side as text;
create domain earmark_private.time_in_force as text;
create domain earmark_private.order_state as text;
create domain earmark_private.report_kind as text collate "C";
create domain earmark_private.report_status as text;
create domain earmark_private.objection_kind as text;
create domain earmark_private.deadline_kind as text collate "C";

alter table earmark_private.orders
alter column side type earmark_private.side,
alter column time_in_force type earmark_private.time_in_force,
alter column state type earmark_private.order_state;

alter table earmark_private.reports
alter column kind type earmark_private.report_kind,
alter column status type earmark_private.report_status,
alter column objection type earmark_private.objection_kind;

alter table earmark_private.deadlines alter column kind type earmark_private.deadline_kind;

alter domain earmark_private.side add constraint is_a_side check (value in ('buy', 'sell'));
alter domain earmark_private.time_in_force add constraint is_a_time_in_force
check (value in ('gtc', 'day', 'ioc', 'fok'));
alter domain earmark_private.order_state add constraint is_an_order_state
check (value in ('accepted', 'filled', 'working', 'partially_filled', 'cancel_requested', 'cancelled', 'rejected'));
alter domain earmark_private.report_kind add constraint is_a_kind_of_report check (
    value in (
        'fill', 'accepted', 'cancelled', 'status', 'correction', 'amended', 'rejected', 'cancel_rejected',
        'amend_rejected'
    )
);
alter domain earmark_private.report_status add constraint is_a_status_of_a_report
check (value in ('applied', 'held', 'dismissed', 'duplicate'));
alter domain earmark_private.objection_kind add constraint is_a_reason_to_hold
check (value in ('unknown_order', 'unknown_fill', 'overfill', 'contradiction'));
alter domain earmark_private.deadline_kind add constraint is_a_kind_of_deadline check (value in ('cancel', 'window'));

-- Windows that a time in the future has kept from starting.
update earmark_private.orders as o
set cancel_received_at = confirmed.received_at
from (
    select
        r.account_id,
        r.order_id,
        min(r.received_at) as received_at
    from earmark_private.reports as r
    where r.kind = 'cancelled' and r.status = 'applied' and r.received_at < r.venue_time
    group by r.account_id, r.order_id
) as confirmed
where o.account_id = confirmed.account_id and o.order_id = confirmed.order_id;

update earmark_private.orders as o
set
    missing_since = least(o.missing_since, (
        select min(t.received_at)
        from earmark_private.reports as t
        where
            t.account_id = o.account_id and t.order_id = o.order_id and t.kind in ('cancelled', 'status')
            and t.status = 'applied' and t.booked_quantity - o.filled_quantity - coalesce(o.excused_quantity, 0) > (
                select coalesce(sum(h.quantity), 0)
                from earmark_private.reports as h
                where
                    h.account_id = o.account_id and h.order_id = o.order_id and h.kind = 'fill' and h.status = 'held'
                    and not h.stray and h.objection_detail <> 'repeats an id with other content'
            )
    ))
where o.missing_since is not null;

update earmark_private.deadlines as d
set
    since = least(
        d.since,
        case
            when o.state = 'cancelled' and o.cancel_total is null and not o.window_passed then o.cancel_received_at
        end,
        case when not o.missing_overdue then o.missing_since end
    )
from earmark_private.orders as o
where d.account_id = o.account_id and d.order_id = o.order_id and d.kind = 'window';

-- Cancels that wait behind an amendment. Each amendment counts as claimed, so what it reserves stays reserved.
update earmark_private.messages set leased_until = deliver_at
where owner_kind = 'account' and kind = 'amend' and claimed_at is not null;

update earmark_private.orders set amend_overtaken = true
where cancel_pending and pending_amend_id is not null;

update earmark_private.messages as m
set
    deliver_at = greatest(m.created_at, amend.leased_until),
    answer_due_at = greatest(coalesce(c.clock, now()), amend.leased_until) + c.unanswered_incident_after
from earmark_private.messages as amend, earmark_private.config as c
where
    m.owner_kind = 'account' and m.kind = 'cancel' and amend.kind = 'amend' and amend.deliver_at is not null
    and m.key = amend.key and m.subject = amend.subject and m.channel = amend.channel;

update earmark_private.messages as m
set deliver_at = null
from earmark_private.orders as o
where
    m.owner_kind = 'account' and m.kind = 'amend' and m.key = o.account_id and m.subject = o.order_id
    and o.amend_overtaken;
