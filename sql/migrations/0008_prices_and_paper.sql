-- A close that is dated ahead must not cost the one before it, so closes get a table of their own.
create table earmark_private.closes (
    as_of timestamptz not null,
    valid_until timestamptz,
    changed_by xid8 not null,
    symbol text collate "C" not null,
    price numeric not null,
    previous_close numeric,
    replaced_close numeric,
    primary key (symbol, as_of)
);

comment on table earmark_private.closes is
'Every end_of_day price. One with the same as_of restates it.';
comment on column earmark_private.closes.replaced_close is
'Only on a close from release 0.1.0, which kept the price of the close before it, but not its time.';

insert into earmark_private.closes (as_of, valid_until, changed_by, symbol, price, previous_close, replaced_close)
select
    p.as_of,
    p.valid_until,
    p.changed_by,
    p.symbol,
    p.price,
    p.previous_close,
    p.replaced_close
from earmark_private.prices as p
where p.kind = 'end_of_day';

alter table earmark_private.prices drop column replaced_close;
drop index earmark_private.prices_by_change;

comment on table earmark_private.prices is
'Each symbol''s live price, and a copy of its latest close, so that reading a price costs the same however many '
'closes are kept. A row may be dated after the clock: earmark.quotes shows what counts.';
comment on column earmark_private.prices.valid_until is 'Null: by the maximum age of its kind.';

-- The paper venue is told what has changed, and no longer works that out from snapshots.
drop table earmark_paper.last_look;
alter table earmark_paper.book drop column changed_by;

create table earmark_paper.changes (
    due_at timestamptz not null,
    change_id bigint generated always as identity,
    symbol text collate "C",
    primary key (due_at, change_id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = off);

comment on table earmark_paper.changes is
'The symbols in which a price may reach an order, each from due_at. A null symbol stands for all. Whoever sets a '
'price or rests an order adds a row, and only a pass that has seen a row deletes it.';

insert into earmark_paper.changes (due_at, symbol)
select
    '-infinity'::timestamptz as due_at,
    null as symbol
union all
select
    p.as_of,
    p.symbol
from earmark_private.prices as p
cross join earmark_private.config as c
where p.as_of > coalesce(c.clock, now());

-- An index for one account has the same condition as its twin for the whole venue.
drop index earmark_paper.book_by_reach_in_account;
drop index earmark_paper.book_by_time_in_account;
create index book_by_reach_in_account on earmark_paper.book (account_id, symbol, side, reach desc, order_id)
where state = 'open' and failed_at is null;
create index book_by_time_in_account on earmark_paper.book (account_id, wake_at, order_id)
where wake_at is not null and failed_at is null;

-- An order that has filled may open again, and one that the venue has cancelled or rejected may not.
alter table earmark_paper.book drop constraint book_state_check;
alter table earmark_paper.book add constraint state_is_known check (state in ('unknown', 'open', 'filled', 'ended'));

update earmark_paper.book as b
set state = 'filled'
where
    b.state = 'ended' and b.symbol is not null and not exists (
        select from earmark_paper.wire as w
        where w.account_id = b.account_id and w.order_id = b.order_id and w.kind = 'cancelled'
    );

-- The orders that the venue forgot when they filled, and that a bust or an amendment has opened since.
insert into earmark_paper.book as b (account_id, order_id, wake_at, mail)
select
    o.account_id,
    o.order_id,
    coalesce(c.clock, now()) as wake_at,
    array[jsonb_build_object(
        'kind', 'reopened', 'options', (select jsonb_agg(k.name) from jsonb_object_keys(o.venue_options) as k (name))
    )] as mail
from earmark_private.orders as o
inner join earmark_private.accounts as a on o.account_id = a.account_id
cross join earmark_private.config as c
where
    o.live and a.venue = 'paper' and exists (
        select from earmark_private.reports as r
        where
            r.account_id = o.account_id and r.order_id = o.order_id and r.kind = 'fill' and not r.stray
            and (o.corrected or o.amended or r.report_id like 'paper-%')
    )
on conflict on constraint book_pkey do update
    set mail = excluded.mail || b.mail, wake_at = least(b.wake_at, excluded.wake_at)
    where b.symbol is null;

comment on table earmark_paper.book is
'The paper venue''s orders, each from its first message until the engine too counts it as finished and its last '
'report has arrived. A row is written only under its account''s lock.';
comment on column earmark_paper.book.state is
'unknown: not accepted here. open: it trades. filled: nothing is left, unless a bust or an amendment opens it '
'again. ended: cancelled or rejected here, or finished in the engine.';
comment on column earmark_paper.book.wake_at is 'When it next needs a turn, whatever the price does.';
comment on column earmark_paper.book.failed_at is 'Set while its turns fail.';
comment on column earmark_paper.book.reach is
'A buy''s highest price, or minus a sale''s lowest. See earmark_paper.reach().';
comment on column earmark_paper.book.mail is 'The messages that its next turn will answer.';
comment on column earmark_paper.book.fills is 'The number in the id of its last fill.';
comment on column earmark_paper.book.last_arrival_at is 'Of the reports that keep their order.';

comment on table earmark_paper.wire is 'The paper venue''s reports that are on their way to the engine.';
comment on column earmark_paper.wire.lane is
'Orders the reports that arrive together: 0 is in order, 1 was overtaken, and 2 is a copy.';
