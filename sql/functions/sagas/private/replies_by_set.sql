-- Many replies at once. The decisions are the single call's own functions; only the loading and the writing
-- are by set. A reply that needs more than a plain move (a failure, a repeat, an incident to close, a step that
-- is not needed, a saga's second in the call) is left for the single call.

-- Stores answers and the moves that they lead to, each of another saga. Rows are found by a list of keys and
-- not by a join, which a plan made on a small table would do by reading all of it.
create or replace function earmark_private.save_moves(
    context earmark_private.config, answered earmark_private.saga_history[], moves earmark_private.move[]
)
returns void language plpgsql as $$
declare
    message_ids uuid[];
    saga_ids text[];
    endings text[];
begin
    if moves is null then
        return;
    end if;
    select array_agg(a.message_id), array_agg(a.saga_id) into message_ids, saga_ids from unnest(answered) as a;
    insert into earmark_private.saga_history select * from unnest(answered);
    delete from earmark_private.messages as m where m.message_id = any(message_ids);

    with saved as (
        update earmark_private.sagas as s
        set (state, current_step, progress, results, failure, finished_at) = (
            select n.state, n.current_step, n.progress, n.results, n.failure, n.finished_at
            from (select (moves[array_position(saga_ids, s.saga_id)]).saga offset 0) as m  -- looked up once
            cross join lateral (select (m.saga).*) as n
        )
        where s.saga_id = any(saga_ids)
        returning s.state, s.finished_at
    )

    select array_agg(s.state) into endings from saved as s where s.finished_at is not null;

    insert into earmark_private.messages (
        message_id, created_at, deliver_at, answer_due_at, owner_kind, key, channel, subject, kind, payload
    )
    select
        earmark_private.ordered_uuid(), context.clock, context.clock, context.clock + (due.step).timeout, 'saga',
        (due.saga).saga_id, (due.step).channel, (due.step).name, earmark_private.step_kind(due.saga, due.step),
        earmark_private.step_payload(due.saga, due.step)
    from (select m.saga, unnest(m.reached) as step from unnest(moves) as m) as due;

    if endings is not null then
        perform earmark_private.tally_sagas(endings);
    end if;
    if context.subscribed_to_sagas then
        perform earmark_private.announce_saga(context, saga_id) from unnest(saga_ids) as saga_id;
    end if;
end;
$$;

-- Returns what `reply` would for each. Their sagas are locked. The plain moves are gathered, and are saved
-- before each single call, so that messages and events are written in the order of the replies.
create or replace function earmark_private.take_replies(replies earmark_private.reply[])
returns setof text language plpgsql as $$
declare
    context earmark_private.config := earmark_private.context();
    given record;
    seen text[] := array[]::text[];
    message earmark_private.messages;
    saga earmark_private.sagas;
    definition earmark_private.saga_definitions;
    result jsonb;
    move earmark_private.move;
    moves earmark_private.move[];
    answered earmark_private.saga_history[];
begin
    for given in
        select
            r.*,
            (select m from earmark_private.messages as m where m.message_id = r.message_id) as message,
            (select s from earmark_private.sagas as s where s.saga_id = r.saga_id) as saga
        from unnest(replies) as r
    loop
        message := given.message;
        move := null;
        -- The rows were read before the first reply, so they hold only for a saga that no reply has touched.
        if given.outcome = 'succeeded' and message.key = given.saga_id and not message.overdue
            and given.saga_id <> all(seen) then
            result := earmark_private.checked_result(given.result);
            saga := given.saga;
            if (definition.name, definition.version) is distinct from (saga.name, saga.definition_version) then
                definition := earmark_private.definition_of(saga);
            end if;
            saga := earmark_private.mark_succeeded(
                saga, array_position(definition.step_names, message.subject), message.subject, result
            );
            move := earmark_private.next_move(saga, definition.steps, context.clock);
        end if;
        seen := seen || given.saga_id;

        -- An array holds 1 GB at most, so large sagas are not gathered.
        if move.reached is not null and move.not_needed is null and pg_column_size(move) < 65536 then
            moves := moves || move;
            answered := answered || earmark_private.ended(
                message, context.clock, given.outcome, result, earmark_private.plain_text(given.error)
            );
            return next 'applied';
        else
            perform earmark_private.save_moves(context, answered, moves);
            moves := null;
            answered := null;
            return next earmark.reply(given.message_id, given.outcome, given.result, given.error);
            context := earmark_private.context();
        end if;
    end loop;
    perform earmark_private.save_moves(context, answered, moves);
end;
$$;
