-- The way from the engine to the venue. A message waits in its order's row of the book until the order's turn.

create or replace function earmark_paper.post(account_id text, order_id text, message jsonb, venue_options jsonb)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
    -- Leaves a message for an order's next turn. Its options may be large, and only their names are needed.
    if jsonb_typeof(venue_options) = 'object' then
        message := message || jsonb_build_object(
            'options', (select jsonb_agg(k.name) from jsonb_object_keys(venue_options) as k (name))
        );
    end if;
    insert into earmark_paper.book as b (account_id, order_id, wake_at, mail)
    values (account_id, order_id, earmark.clock(), array[message])
    on conflict on constraint book_pkey do update
    set mail = b.mail || excluded.mail, wake_at = least(b.wake_at, excluded.wake_at);
end;
$$;

create or replace function earmark_paper.note_reopened(account_id text, order_id text, venue_options jsonb)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
    -- The engine calls this, with the account locked, when any finished order is live again. A real venue would
    -- know, because the bust is its own.
    if exists (select from earmark.accounts as a where a.account_id = account_id collate "C" and a.venue = 'paper') then
        perform earmark_paper.post(account_id, order_id, '{"kind": "reopened"}', venue_options);
    end if;
end;
$$;

create or replace function earmark_paper.collect_mail(max_count integer, account_id text)
returns integer language plpgsql as $$
declare
    message earmark.message;
    collected integer := 0;
begin
    -- The claim and the copy commit together, so the lease has nothing to guard, and outlasts any delay.
    for message in select * from earmark.claim_messages('paper', max_count, '2 days', account_id) loop
        perform earmark_paper.post(
            message.key, message.payload ->> 'order_id',
            message.payload - 'venue_options' || jsonb_build_object('kind', message.kind),
            message.payload -> 'venue_options'
        );
        collected := collected + 1;
    end loop;
    return collected;
end;
$$;

create or replace function earmark_paper.note_order(o earmark_private.orders)
returns void language sql as $$
    select earmark_paper.note_change(o.symbol);
$$;
