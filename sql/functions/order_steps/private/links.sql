-- What ties a saga's step to its order. Sagas call check_order_step, note_order_step and order_has_met. The
-- writer of orders calls note_stepped_orders, and a batch has_answered_a_step. Neither side locks the other's owner.

create or replace function earmark_private.check_order_step(place text, arguments jsonb)
returns void language plpgsql stable as $$
declare
    hint constant text := 'On a channel of kind orders, "with" has the arguments of earmark.place_order.';
begin
    if (arguments ?& '{account_id,symbol,side}') is not true then
        perform earmark_private.invalid(
            place || '.with', 'an object with account_id, symbol and side', arguments::text, hint
        );
    end if;
    perform earmark_private.check_keys(
        place || '.with', arguments,
        (select p.proargnames from pg_catalog.pg_proc as p where p.oid = 'earmark.place_order'::regproc), hint
    );
end;
$$;

create or replace function earmark_private.arguments_of_order(message earmark_private.messages)
returns jsonb language sql immutable as $$
    -- A compensation is about the order of the step that it undoes.
    select (message).fields -> 'with' || jsonb_build_object('order_id', coalesce(
        (message).fields #>> '{with,order_id}', (message).fields ->> 'undoes', (message).idempotency_key::text
    ));
$$;

create or replace function earmark_private.note_order_step(context earmark_private.config, message_id uuid)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
    -- Has the sweep take up this message, if it is an order step's. Ids are cut past their limit, to fit the index.
    insert into earmark_private.order_steps (
        due_at, message_id, has_account, account_id, order_id, saga_id, task, channel
    )
    select
        context.clock, m.message_id,
        exists (select from earmark_private.accounts as a where a.account_id = ids.account_id),
        ids.account_id, ids.order_id, m.key, m.subject, m.channel
    from earmark_private.messages as m
    inner join earmark_private.channels as c on m.channel = c.channel and c.kind = 'orders'
    cross join earmark_private.arguments_of_order(m) as given
    cross join lateral (
        select left(coalesce(given ->> 'account_id', ''), 129) collate "C", left(given ->> 'order_id', 129)
    ) as ids (account_id, order_id)
    where m.message_id = message_id;
end;
$$;

create or replace function earmark_private.order_has_met(deadline earmark_private.saga_waits)
returns boolean language plpgsql stable as $$
declare
    given jsonb := earmark_private.arguments_of_order(earmark_private.open_message(deadline.saga_id, deadline.task));
begin
    return exists (
        select from earmark_private.order_steps as s
        where s.account_id = given ->> 'account_id' collate "C" and s.order_id = given ->> 'order_id' collate "C"
            and s.saga_id = deadline.saga_id and s.task = deadline.task and s.settled_at < deadline.due_at
    );
end;
$$;

create or replace function earmark_private.about_step(link earmark_private.order_steps)
returns text language sql immutable as $$
    select (link).saga_id || ' ' || (link).task;
$$;

create or replace function earmark_private.review_answer(
    context earmark_private.config, link earmark_private.order_steps, filled numeric
)
returns void language plpgsql as $$
begin
    -- order_changed is open while the order differs from what its saga was told.
    perform earmark_private.set_incident(
        context, 'account', link.account_id, link.order_id, 'order_changed',
        case when filled <> link.answered_quantity then format(
            '%s: step %s was told that order %s had filled %s, and it has now filled %s. The saga went by the first '
            'figure. Put right by hand what followed from it, and dismiss.',
            earmark_private.saga_in_words(earmark_private.load_saga(link.saga_id)), link.task,
            earmark_private.quoted(link.order_id), trim_scale(link.answered_quantity), trim_scale(filled)
        ) end,
        earmark_private.about_step(link)
    );
end;
$$;

create or replace function earmark_private.has_answered_a_step(ord earmark_private.orders)
returns boolean language plpgsql stable as $$
begin
    -- If so, a fill opens order_changed, and a batch carries it out alone.
    return exists (
        select from earmark_private.order_steps as s
        where s.account_id = ord.account_id and s.order_id = ord.order_id and s.answered_quantity is not null
    );
end;
$$;

create or replace function earmark_private.note_stepped_orders(
    context earmark_private.config, orders earmark_private.orders[]
)
returns boolean language plpgsql as $$
declare
    ord earmark_private.orders;
    link earmark_private.order_steps;
begin
    -- These orders have just been written, and their accounts are locked.
    foreach ord in array orders loop
        for link in
            select * from earmark_private.order_steps as s
            where s.account_id = ord.account_id and s.order_id = ord.order_id and s.has_account
        loop
            if link.answered_quantity is not null then
                perform earmark_private.review_answer(context, link, ord.filled_quantity);
            elsif link.due_at is null and earmark_private.is_settled(ord) then
                update earmark_private.order_steps as s
                set due_at = context.clock, settled_at = context.clock
                where s.order_step_id = link.order_step_id;
            end if;
        end loop;
    end loop;
    return true;
end;
$$;

create or replace function earmark_private.accept_changed_order(incident earmark_private.incidents)
returns void language plpgsql as $$
begin
    -- An operator has dismissed order_changed, so only a further change opens it again.
    update earmark_private.order_steps as s
    set answered_quantity = (earmark_private.load_order(s.account_id, s.order_id)).filled_quantity
    where s.account_id = incident.owner_id and s.order_id = incident.subject and s.answered_quantity is not null
        and earmark_private.about_step(s) = incident.about;
end;
$$;
