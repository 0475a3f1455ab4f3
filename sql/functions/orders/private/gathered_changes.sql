-- The lists that the steps of a run add to, as one value for the writer.

create or replace function earmark_private.has_follow_ups(c earmark_private.changes)
returns boolean language sql immutable as $$
    select num_nonnulls(
        c.checkpoints, c.sent, c.answered, c.rescheduled, c.deadlines, c.ended_deadlines, c.events, c.has_conditions
    ) > 0;
$$;

create or replace function earmark_private.commands_not_in(
    commands earmark_private.command[], others earmark_private.command[]
)
returns earmark_private.command[] language sql immutable as $$
    select array_agg(c) from unnest(commands) as c
    where (c.account_id, c.order_id, c.kind, c.request)
        not in (select o.account_id, o.order_id, o.kind, o.request from unnest(others) as o);
$$;

create or replace function earmark_private.follow_ups_of(changes earmark_private.changes[])
returns earmark_private.changes language plpgsql immutable as $$
declare
    net earmark_private.changes;
begin
    -- The lists of several steps, in order, without the messages and deadlines that began and ended among them.
    select
        array_agg(l.checkpoint) filter (where (l.checkpoint).account_id is not null),
        array_agg(l.sent) filter (where (l.sent).account_id is not null),
        array_agg(l.answered) filter (where (l.answered).account_id is not null),
        array_agg(l.rescheduled) filter (where (l.rescheduled).account_id is not null),
        array_agg(l.deadline) filter (where (l.deadline).account_id is not null),
        array_agg(l.ended) filter (where (l.ended).account_id is not null),
        array_agg(l.event) filter (where (l.event).account_id is not null),
        bool_or(l.has_conditions)
    into
        net.checkpoints, net.sent, net.answered, net.rescheduled, net.deadlines, net.ended_deadlines, net.events,
        net.has_conditions
    from (
        select
            unnest(c.checkpoints) as checkpoint, unnest(c.sent) as sent, unnest(c.answered) as answered,
            unnest(c.rescheduled) as rescheduled, unnest(c.deadlines) as deadline, unnest(c.ended_deadlines) as ended,
            unnest(c.events) as event, unnest(array[c.has_conditions]) as has_conditions
        from unnest(changes) as c
    ) as l;
    if net.sent is not null and net.answered is not null then
        select
            earmark_private.commands_not_in(net.sent, net.answered),
            earmark_private.commands_not_in(net.answered, net.sent)
        into net.sent, net.answered;
    end if;
    if net.deadlines is not null and net.ended_deadlines is not null then
        select
            array(select unnest(net.deadlines) except all select unnest(net.ended_deadlines)),
            array(select unnest(net.ended_deadlines) except all select unnest(net.deadlines))
        into net.deadlines, net.ended_deadlines;
    end if;
    return net;
end;
$$;
