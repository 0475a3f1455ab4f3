-- The way from the engine to the venues. A message waits in its order's row of the book until the order's turn.

create or replace function earmark_paper.post(
    venue text, account_id text, order_id text, message jsonb, venue_options jsonb, passes_pause boolean default false
)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
    -- Leaves a message for an order's next turn. Its options may be large, and only their names are needed.
    if jsonb_typeof(venue_options) = 'object' then
        message := message || jsonb_build_object('options', earmark_paper.option_names(venue_options));
    end if;
    insert into earmark_paper.book as b (venue, account_id, order_id, wake_at, mail, passes_pause)
    values (venue, account_id, order_id, earmark.clock(), array[message], passes_pause)
    on conflict on constraint book_pkey do update
    set
        mail = b.mail || excluded.mail, wake_at = least(b.wake_at, excluded.wake_at),
        passes_pause = excluded.passes_pause;
end;
$$;

create or replace function earmark_paper.note_reopened(account_id text, order_id text, venue_options jsonb)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    venue text := (select a.venue from earmark_private.accounts as a where a.account_id = account_id collate "C");
begin
    -- The engine calls this, with the account locked, when any finished order is live again. A real venue would
    -- know, because the bust is its own. A next_price venue hears of it by note_order.
    if earmark_private.fills_at(venue) = 'last_price' then
        perform earmark_paper.post(venue, account_id, order_id, '{"kind": "reopened"}', venue_options);
    end if;
end;
$$;

create or replace function earmark_paper.note_rescheduled(o earmark_private.orders)
returns void language sql as $$
    -- The engine calls this, with the account locked, when an order's calendar has changed.
    update earmark_paper.book as b
    set
        ends_at = case when o.day_ends_at is null then b.ends_at else earmark_private.ends_at(o) end,
        wake_at = least(b.wake_at, earmark.clock())
    where b.account_id = o.account_id and b.order_id = o.order_id and b.state = 'open';
$$;

-- A paused venue claims only a halt's cancels.
create or replace view earmark_paper.claiming_venues as
select
    v.channel,
    v.fills_at,
    v.paused
from earmark.paper_venues as v
where not v.paused or (select c.has_halts from earmark_private.config as c);

create or replace function earmark_paper.venues_with_mail(account text)
returns table (channel text, fills_at text, paused boolean, deliver_at timestamptz)
language plpgsql stable set enable_sort = off as $$
begin
    -- Each with the time of its first message, or of the account's first.
    if account is null then
        return query
        select v.channel collate "default", v.fills_at, v.paused, head.deliver_at
        from earmark_paper.claiming_venues as v
        cross join lateral (
            select m.deliver_at from earmark_private.messages as m
            where m.channel = v.channel and m.deliver_at is not null
            order by m.deliver_at
            limit 1
        ) as head;
        return;
    end if;

    -- Planner: the sum keeps it on the account's rows.
    select min(m.channel), min(m.deliver_at + interval '0') into channel, deliver_at
    from earmark_private.messages as m
    where m.key = account collate "C" and m.owner_kind = 'account';
    if deliver_at is not null then
        select v.fills_at, v.paused into fills_at, paused
        from earmark_paper.claiming_venues as v
        where v.channel = venues_with_mail.channel collate "C";
        if found then
            return next;
        end if;
    end if;
end;
$$;

create or replace function earmark_paper.collect_mail(max_count integer, account_id text)
returns integer language plpgsql as $$
#variable_conflict use_variable
declare
    venue record;
    message earmark.message;
    collected integer := 0;
begin
    -- The claim and the copy commit together, so the lease has nothing to guard, and outlasts any delay.
    for venue in
        select * from earmark_paper.venues_with_mail(account_id) as v
        where v.deliver_at <= earmark.clock()
        order by v.deliver_at, v.channel
    loop
        for message in select * from earmark.claim_messages(venue.channel, max_count - collected, '2 days', account_id)
        loop
            collected := collected + 1;
            if venue.fills_at = 'next_price' then
                -- The order's row says all that the message does.
                update earmark_paper.watches as w
                set wake_at = least(w.wake_at, earmark.clock()), passes_pause = venue.paused
                where w.account_id = message.key collate "C" and w.order_id = message.payload ->> 'order_id';
                continue when found;
            end if;
            perform earmark_paper.post(
                venue.channel, message.key, message.payload ->> 'order_id',
                message.payload - 'venue_options' || jsonb_build_object('kind', message.kind),
                message.payload -> 'venue_options', passes_pause => venue.paused
            );
        end loop;
        exit when collected = max_count;
    end loop;
    return collected;
end;
$$;
