-- Stops, amounts, linked orders, sessions, and what a venue billed. Each column is null where it does not apply.

create domain earmark_private.wait as text;

alter table earmark_private.orders
alter column placed_quantity drop not null,
alter column ordered_quantity drop not null,
add column amount numeric,
add column parent_order_id text collate "C",
add column oco_with text collate "C",
add column placed_stop numeric,
add column stop_margin numeric,
add column day_ends_at timestamptz,
add column deadline_after interval,
add column next_price boolean,
add column has_followers boolean,
add column waits_for earmark_private.wait,
add column stop_price numeric,
add column pending_stop numeric,
add column triggered_at timestamptz,
add column prices_after timestamptz,
add column covered_quantity numeric,
add column heard_unsent boolean,
add column cancel_asked_at timestamptz,
add column amend_asked_at timestamptz,
add column fee_quantity numeric,
add column booked_off_value boolean;

-- The constraint comes after the column, so that the table is not rewritten.
alter domain earmark_private.wait add constraint is_a_reason_to_hold_back check (value in ('parent', 'price', 'oco'));

comment on column earmark_private.orders.placed_quantity is
'As it goes to the venue, like placed_limit and placed_stop. They change only while the order is held back. Its first '
'step has what the client gave.';
comment on column earmark_private.orders.ordered_quantity is
'Null for an amount until the venue states it, and for a child that will take all that its parent buys.';
comment on column earmark_private.orders.stop_margin is 'A stop buy at market has its cap this far above stop_price.';
comment on column earmark_private.orders.day_ends_at is 'When a day order''s session closes, where Earmark knows that.';
comment on column earmark_private.orders.next_price is 'True at a paper venue that fills at the next price.';
comment on column earmark_private.orders.has_followers is 'True if it leads an order in the table followers.';
comment on column earmark_private.orders.waits_for is
'Set while Earmark holds the order back: for its parent to end, for a price to reach its stop, or, as oco, for the '
'limit order that its trigger cancels to hold nothing.';
comment on column earmark_private.orders.prices_after is 'Only a later price counts for it. Null: placed_at.';
comment on column earmark_private.orders.covered_quantity is
'While it waits for oco: the shares that the limit order still holds, and that it need not hold itself.';
comment on column earmark_private.orders.heard_unsent is
'True if a report of the venue''s ended its holding back, until an operator has resolved that contradiction.';
comment on column earmark_private.orders.cancel_asked_at is 'With next_price: from when its cancel counts.';
comment on column earmark_private.orders.amend_asked_at is 'With next_price: from when its pending amendment counts.';
comment on column earmark_private.orders.fee_quantity is 'The fees that its booked fills paid in the symbol itself.';
comment on column earmark_private.orders.booked_off_value is
'True if a booked fill came with a value that is too far from its quantity times its price to be used.';

alter table earmark_private.amendments add column stop_price numeric;

alter table earmark_private.reports
add column value numeric,
add column fee_quantity numeric,
add column booked_value numeric,
add column booked_fee_quantity numeric;

comment on column earmark_private.reports.booked_value is
'What the venue billed for a booked fill, as corrected. It is not used if is_off_value says so.';

alter table earmark_private.steps add column stop_price numeric, add column explanation text;

comment on column earmark_private.steps.explanation is 'The figures behind a rejection, or a fill''s bill.';

alter type earmark_private.cause add attribute stop_price numeric, add attribute explanation text;
alter type earmark_private.booking add attribute value numeric, add attribute fee_quantity numeric;
alter type earmark_private.command add attribute may_wait boolean;
alter type earmark_private.changes add attribute has_conditions boolean;

create table earmark_private.followers (
    account_id text collate "C" not null,
    leader_id text collate "C" not null,
    order_id text collate "C" not null,
    primary key (account_id, leader_id, order_id)
);

comment on table earmark_private.followers is
'The orders that name another as parent_order_id or oco_with. An index on orders would cost every plain order.';

comment on column earmark_private.orders.booked_beyond_limit is
'A booked fill is worse than any limit that the order had, or the fills of an order by amount cost more than that. '
'What an operator has accepted does not count.';

comment on column earmark_private.orders.deadline_after is
'For an order with no limit: market_order_deadline as it was when the order was sent.';

-- An earlier order's deadline tells what the setting was, unless an expiry, an amendment or a cancel has replaced it.
update earmark_private.orders as o
set
    deadline_after = make_interval(secs => extract(epoch from case
        when o.limit_price is not null or o.cancel_requests > 0 or o.cancel_due_at is null then c.market_order_deadline
        when o.cancel_due_at = o.expires_at then greatest(o.cancel_due_at - o.placed_at, c.market_order_deadline)
        else o.cancel_due_at - o.placed_at
    end))
from earmark_private.config as c
where o.live and o.placed_limit is null;
