-- An order's day and its deadline follow from its calendar as that is now. A change to the calendar, which locks no
-- account, lists the orders that it moves or has the sweep search for them. The sweep moves each before its deadline.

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
declare
    due_at timestamptz;
begin
    if not o.live or o.adopted then
        return o;
    elsif o.time_in_force = 'day' then
        o.day_ends_at := earmark_private.close_of_day(o);
    end if;
    due_at := earmark_private.first_cancel_due_at(context, o, earmark_private.sent_at(o));
    -- A cancel that was refused keeps the pause before its next try.
    if not earmark_private.is_binding(o.cancel_reason)
        and (o.cancel_requests > 0 and o.cancel_due_at is not null and due_at <= context.clock) is not true
    then
        o.cancel_due_at := due_at;
    end if;
    return o;
end;
$$;

create or replace function earmark_private.follows_calendar(o earmark_private.orders)
returns boolean language sql immutable as $$
    select o.time_in_force <> 'gtc' or o.limit_price is null;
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
        when not earmark_private.follows_calendar(o) or o.symbol <> all(symbols) then false
        else o.time_in_force in ('ioc', 'fok') or earmark_private.rescheduled(context, o) is distinct from o
    end;
end;
$$;

create or replace function earmark_private.note_other_calendar(symbol text)
returns void language plpgsql set enable_sort = off as $$
#variable_conflict use_variable
declare
    few constant integer := 100;
begin
    -- No index finds a symbol's orders, and thousands of symbols may be set in a row. So unless few orders are live,
    -- the sweep makes one search for them all.
    perform from earmark_private.orders as o where o.live order by o.account_id limit 1 offset few;
    if found then
        update earmark_private.instruments as i set unsearched_since = least(i.unsearched_since, earmark.clock())
        where i.symbol = symbol collate "C";
    else
        perform earmark_private.note_changed_calendar(array[symbol]);
    end if;
end;
$$;

create or replace view earmark_private.due_calendar_search as
select
    i.unsearched_since as due_at,
    'shared' as owner_kind,
    'instruments' collate "C" as owner_id,  -- noqa: RF03
    '' collate "C" as subject  -- noqa: RF03
from earmark_private.instruments as i
where i.unsearched_since is not null
order by i.unsearched_since
limit 1;

create or replace function earmark_private.do_calendar_search(context earmark_private.config)
returns boolean language plpgsql as $$
declare
    symbols jsonb;
begin
    with taken as (
        update earmark_private.instruments as i set unsearched_since = null
        where i.symbol = any(array(
            select u.symbol from earmark_private.instruments as u where u.unsearched_since is not null
            for update skip locked
        ))
        returning i.symbol
    )

    select jsonb_object_agg(t.symbol, true) into symbols from taken as t;
    if symbols is null then
        return false;
    end if;
    -- Speed: a key of an object is found by halving, whatever the plan.
    insert into earmark_private.calendar_reviews (due_at, account_id, order_id)
    select context.clock, o.account_id, o.order_id
    from earmark_private.orders as o
    where o.live and earmark_private.follows_calendar(o) and symbols ? o.symbol;
    return true;
end;
$$;

create or replace function earmark_private.search_account_for_calendars(context earmark_private.config, account_id text)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    may_have_raced boolean := earmark_private.may_have_raced();
begin
    -- The sweep of one account makes no search of the whole.
    if may_have_raced or exists (select from earmark_private.due_calendar_search) then
        insert into earmark_private.calendar_reviews (due_at, account_id, order_id)
        select context.clock, o.account_id, o.order_id
        from unnest(earmark_private.live_orders_of(account_id)) as o
        where case
            when not earmark_private.follows_calendar(o) or (earmark_private.instrument_of(o.symbol)).symbol is null
                then false
            when may_have_raced or (earmark_private.instrument_of(o.symbol)).unsearched_since is not null
                then earmark_private.rescheduled(context, o) is distinct from o
        end;
    end if;
end;
$$;

create or replace function earmark_private.reschedule(context earmark_private.config, before earmark_private.orders)
returns earmark_private.orders language plpgsql as $$
declare
    after earmark_private.orders := earmark_private.rescheduled(context, before);
    change earmark_private.changes;
begin
    -- The account is locked. Only times change, so there is nothing to review, and no linked order moves.
    if after is distinct from before then
        change := earmark_private.effects_of(
            context, earmark_private.new_decision(after, earmark_private.new_cause('rescheduled')), before,
            earmark_private.lock_account(before.account_id), null
        );
        change.has_conditions := true;  -- Speed: said here, it costs no other step a test.
        perform earmark_private.write_changes(context, change);
        after := change.orders[1];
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

create or replace function earmark_private.review_calendars_first(
    context earmark_private.config, items earmark_private.due_item[]
)
returns void language plpgsql as $$
declare
    may_have_raced boolean := earmark_private.may_have_raced();
begin
    -- For deadlines that are due. Another sweep may be at the search, or this one have passed over a locked account.
    if may_have_raced or exists (select from earmark_private.due_calendar_search)
        or exists (select from earmark_private.calendar_reviews)
    then
        perform earmark_private.do_calendar_review(context, i.owner_id, i.subject)
        from unnest(items) as i
        cross join earmark_private.instrument_of((earmark_private.load_order(i.owner_id, i.subject)).symbol) as x
        where i.kind = 'cancel' and x.symbol is not null
            and (may_have_raced or x.unsearched_since is not null or exists (
                select from earmark_private.calendar_reviews as r
                where r.account_id = i.owner_id and r.order_id = i.subject
                offset 0
            ));
    end if;
end;
$$;
