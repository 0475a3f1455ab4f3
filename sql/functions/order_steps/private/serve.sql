-- The sweep as the participant of a channel of kind orders. It places or cancels the order, and answers the step once
-- the order is finished and holds nothing. It needs both owners, and waits for neither.

create or replace view earmark_private.due_order_step as
select
    s.due_at,
    case when s.has_account then 'account' else 'saga' end as owner_kind,
    case when s.has_account then s.account_id else s.saga_id end as owner_id,
    s.order_step_id::text as subject
from earmark_private.order_steps as s
where
    s.due_at is not null
    and s.channel <> all(array(
        select c.channel from earmark_private.channels as c
        where c.paused
    ));

create or replace function earmark_private.place_for_step(
    context earmark_private.config, link earmark_private.order_steps, arguments jsonb
)
returns text language plpgsql as $$
declare
    request earmark_private.request;
    earlier earmark_private.orders;
begin
    -- Returns the error with which place_order would refuse these arguments, or null once the order is stored.
    -- The block only reads: a write in it would make a multixact of the account's lock.
    begin
        request := earmark_private.request_from_json(context, 'place_order', arguments);
        earlier := earmark_private.load_order(request.account_id, request.order_id);
        if earlier.order_id is not null and exists (
            select from earmark_private.order_steps as s
            where s.account_id = link.account_id and s.order_id = link.order_id
                and (s.saga_id, s.task) <> (link.saga_id, link.task)
        ) then
            -- As a repeat, it would count one order's fills twice.
            return format('order_id %s is already used by another step', earmark_private.quoted(link.order_id));
        elsif earlier.adopted then
            return null;
        end if;
        perform earmark_private.decide(
            context, request, earlier, earmark_private.lock_account(request.account_id), null
        );
    exception when sqlstate 'MK000' or data_exception then
        return sqlerrm;
    end;
    perform earmark_private.carry_out(context, request);
    return null;
end;
$$;

create or replace function earmark_private.answer_step(
    context earmark_private.config, saga earmark_private.sagas, message_id uuid, result jsonb, error text
)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
    -- It has failed exactly if there is an error.
    perform earmark_private.apply_change(context, earmark_private.decide_reply(
        saga, earmark_private.definition_of(saga),
        (select m from earmark_private.messages as m where m.message_id = message_id), context.clock, message_id,
        case when error is null then 'succeeded' else 'failed' end, result, error, fenced => true
    ));
end;
$$;

create or replace function earmark_private.answer_with_order(
    context earmark_private.config, saga earmark_private.sagas, link earmark_private.order_steps
)
returns void language plpgsql as $$
declare
    shown earmark.orders;
    message_id uuid := link.message_id;
begin
    -- A compensation may find no order, if the step only counted as delivered because of a restore.
    select * into shown from earmark.orders as o where o.account_id = link.account_id and o.order_id = link.order_id;
    link.answered_quantity := coalesce(shown.filled_quantity, 0);
    delete from earmark_private.order_steps as s
    where s.account_id = link.account_id and s.order_id = link.order_id and s.saga_id = link.saga_id
        and s.task = link.task and s.order_step_id <> link.order_step_id;
    update earmark_private.order_steps as s
    set message_id = null, answered_quantity = link.answered_quantity
    where s.order_step_id = link.order_step_id;
    perform earmark_private.review_answer(context, link, link.answered_quantity);

    perform earmark_private.answer_step(
        context, saga, message_id,
        result => case when shown.order_id is not null then to_jsonb(shown) - 'venue_options' end,
        error => case
            when saga.failure is null and link.answered_quantity = 0 then coalesce(shown.reason, shown.state)
            when saga.failure is not null and link.answered_quantity > 0 then format(
                'order %s of account %s has filled %s, and a fill cannot be undone',
                earmark_private.quoted(link.order_id), earmark_private.quoted(link.account_id), link.answered_quantity
            )
        end
    );
end;
$$;

create or replace function earmark_private.serve_order_step(
    context earmark_private.config, saga earmark_private.sagas, link earmark_private.order_steps
)
returns void language plpgsql as $$
declare
    message earmark_private.messages;
    refusal text;
    ord earmark_private.orders;
begin
    select * into message from earmark_private.messages as m where m.message_id = link.message_id;
    if message.deliver_at is not null then
        -- As a claim, whose lease never ends. Only an operator's retry delivers it again.
        update earmark_private.messages as m
        set attempt = m.attempt + 1, claimed_at = context.clock, deliver_at = null
        where m.message_id = link.message_id;
        if saga.failure is null and message.claimed_at is null then
            refusal := earmark_private.place_for_step(context, link, earmark_private.arguments_of_order(message));
        elsif saga.failure is not null and (earmark_private.load_order(link.account_id, link.order_id)).live then
            perform earmark_private.carry_out(
                context, earmark_private.checked_cancel_order(context, link.account_id, link.order_id, null)
            );
        end if;
    end if;

    if message.message_id is null or refusal is not null then
        delete from earmark_private.order_steps as s where s.order_step_id = link.order_step_id;
        if refusal is not null then
            perform earmark_private.answer_step(context, saga, link.message_id, null, refusal);
        end if;
        return;
    end if;
    ord := earmark_private.load_order(link.account_id, link.order_id);
    update earmark_private.order_steps as s
    set due_at = null, settled_at = null, has_account = link.has_account or ord.order_id is not null
    where s.order_step_id = link.order_step_id;
    if ord.order_id is null or earmark_private.is_settled(ord) then
        perform earmark_private.answer_with_order(context, saga, link);
    elsif link.settled_at is not null then
        -- A bust has reopened it, so its deadline counts again.
        update earmark_private.saga_waits as w
        set due_at = message.expires_at
        where w.saga_id = link.saga_id and w.task = link.task;
    end if;
end;
$$;

create or replace function earmark_private.do_order_step(context earmark_private.config, order_step_id text)
returns boolean language plpgsql as $$
#variable_conflict use_variable
declare
    link earmark_private.order_steps;
begin
    select * into link
    from earmark_private.order_steps as s
    where s.order_step_id = order_step_id::bigint and (s.due_at <= context.clock) is true;
    if not found then
        return false;
    end if;
    link.has_account := exists (select from earmark_private.accounts as a where a.account_id = link.account_id);
    if not earmark_private.lock_owner('saga', link.saga_id, false)
        or link.has_account and not earmark_private.lock_owner('account', link.account_id, false)
    then
        -- To the back of the list, so that one locked saga keeps no other waiting.
        update earmark_private.order_steps as s set due_at = context.clock where s.order_step_id = link.order_step_id;
        return false;
    end if;
    if link.has_account then
        perform earmark_private.lock_current_account(context, link.account_id);
    end if;
    perform earmark_private.serve_order_step(
        context, earmark_private.catch_up(context, earmark_private.load_saga(link.saga_id)), link
    );
    return true;
end;
$$;
