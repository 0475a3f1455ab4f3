-- An order's day and its deadline follow from its calendar as that is now. A change to the calendar, which locks no
-- account, lists the orders that it moves, and the sweep moves them before it looks at any deadline.

create or replace function earmark_private.sent_at(o earmark_private.orders)
returns timestamptz language plpgsql stable as $$
begin
    return (
        select s.received_at from earmark_private.steps as s
        where s.account_id = o.account_id and s.order_id = o.order_id and s.event in ('placed', 'triggered', 'sent')
        order by s.version desc
        limit 1
    );
end;
$$;

create or replace function earmark_private.close_of_day(o earmark_private.orders)
returns timestamptz language sql stable as $$
    -- Of a day order. One that is left with no session keeps the end that it had.
    select coalesce(
        (earmark_private.session_for((earmark_private.instrument_of(o.symbol)).calendar, o.placed_at)).closes_at,
        o.day_ends_at
    );
$$;

create or replace function earmark_private.rescheduled(context earmark_private.config, o earmark_private.orders)
returns earmark_private.orders language plpgsql stable as $$
begin
    if not o.live or o.adopted then
        return o;
    elsif o.time_in_force = 'day' then
        o.day_ends_at := earmark_private.close_of_day(o);
    end if;
    if not earmark_private.is_binding(o.cancel_reason) then
        o.cancel_due_at := earmark_private.first_cancel_due_at(context, o, earmark_private.sent_at(o));
    end if;
    return o;
end;
$$;

create or replace function earmark_private.note_changed_calendar(symbols text[])
returns void language plpgsql as $$
declare
    context earmark_private.config := earmark_private.context();
begin
    -- At a paper venue an ioc or fok order may be waiting for an opening that has moved.
    insert into earmark_private.calendar_reviews (due_at, account_id, order_id)
    select context.clock, o.account_id, o.order_id
    from earmark_private.orders as o
    where o.live and case
        when o.symbol <> all(symbols) or o.time_in_force = 'gtc' and o.limit_price is not null then false
        else o.time_in_force in ('ioc', 'fok') or earmark_private.rescheduled(context, o) is distinct from o
    end;
end;
$$;

create or replace function earmark_private.reschedule(context earmark_private.config, before earmark_private.orders)
returns earmark_private.orders language plpgsql as $$
declare
    after earmark_private.orders := earmark_private.rescheduled(context, before);
begin
    -- The account is locked.
    if after is distinct from before then
        -- Speed: no other step changes this column, and each that the writer names costs every order.
        update earmark_private.orders as o set day_ends_at = after.day_ends_at
        where o.account_id = after.account_id and o.order_id = after.order_id;
        after := earmark_private.take_step(context, before, after, earmark_private.new_cause('rescheduled'));
    end if;
    perform earmark_paper.note_rescheduled(after);
    return after;
end;
$$;

create or replace function earmark_private.on_its_calendar(o earmark_private.orders)
returns earmark_private.orders language sql as $$
    -- For whoever is about to try a price on a day order, and may be ahead of the sweep.
    select case
        when o.time_in_force = 'day' and o.day_ends_at is distinct from earmark_private.close_of_day(o)
            then earmark_private.reschedule(earmark_private.context(), o)
        else o
    end;
$$;

create or replace view earmark_private.due_calendar_review as
select
    r.due_at,
    'account' as owner_kind,
    r.account_id as owner_id,
    r.order_id as subject
from earmark_private.calendar_reviews as r;

create or replace function earmark_private.do_calendar_review(
    context earmark_private.config, account_id text, order_id text
)
returns boolean language plpgsql as $$
#variable_conflict use_variable
begin
    -- The rows are deleted first, so that the order meets every change that listed it.
    delete from earmark_private.calendar_reviews as r where r.account_id = account_id and r.order_id = order_id;
    perform earmark_private.reschedule(context, earmark_private.load_current_order(context, account_id, order_id));
    return true;
end;
$$;
