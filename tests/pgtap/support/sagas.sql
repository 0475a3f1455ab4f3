-- Shorthand for the tests of sagas and events, over the public interface. A test has one saga: ('s', 'b').
create schema saga_test;
grant usage on schema saga_test to public;

create function saga_test.set_up() returns void language plpgsql as $$
begin
    perform earmark.configure('allow_set_clock', 'on');
    perform earmark.set_clock('2030-01-01 12:00+00');
    perform earmark.create_channel('p', 'participant');
end;
$$;

create function saga_test.advance(duration interval) returns void language plpgsql as $$
begin
    perform earmark.set_clock(earmark.clock() + duration);
    perform earmark.sweep();
end;
$$;

-- A step on channel p, whose compensation is undo_<name>.
create function saga_test.step(name text, more jsonb default '{}') returns jsonb language sql as $$
    select jsonb_build_object('name', name, 'channel', 'p', 'compensation', 'undo_' || name) || more;
$$;

create function saga_test.start_with(variadic steps jsonb[]) returns void language plpgsql as $$
begin
    perform saga_test.set_up();
    perform earmark.define_saga('s', to_jsonb(steps));
    perform earmark.start_saga('s', 'b', '{"amount": 150, "card": "secret input"}');
end;
$$;

-- The kinds of all that can be claimed now.
create function saga_test.claim(channel text default 'p') returns text language sql as $$
    select coalesce(string_agg(m.kind, ' '), '') from earmark.claim_messages(channel) as m;
$$;

-- The newest message of a kind.
create function saga_test.id(kind text) returns uuid language sql as $$
    select m.message_id from earmark.saga_messages as m where m.kind = id.kind order by m.ordinal desc limit 1;
$$;

create function saga_test.answer(kind text, outcome text default 'succeeded', result jsonb default '{}')
returns text language sql as $$
    select earmark.reply(saga_test.id(kind), outcome, result, case when outcome = 'failed' then 'it broke' end);
$$;

-- Answers all that comes, failing the kinds named, and returns the kinds in the order in which they came.
create function saga_test.run(failing text[] default '{}') returns text language plpgsql as $$
declare
    message earmark.message;
    kinds text[];
begin
    loop
        select * into message from earmark.claim_messages('p', 1);
        exit when not found;
        kinds := kinds || message.kind;
        perform saga_test.answer(
            message.kind, case when message.kind = any(failing) then 'failed' else 'succeeded' end
        );
    end loop;
    return coalesce(array_to_string(kinds, ' '), '');
end;
$$;

create function saga_test.saga() returns earmark.sagas language sql as $$
    select * from earmark.sagas as s where s.name = 's' and s.business_id = 'b';
$$;

create function saga_test.state() returns text language sql as $$
    select (saga_test.saga()).state;
$$;

create function saga_test.story() returns text language sql as $$
    select string_agg(s.kind || ':' || s.state, ' ' order by s.ordinal) from earmark.saga_steps as s;
$$;

create function saga_test.incidents() returns text language sql as $$
    select coalesce(string_agg(i.kind, ' ' order by i.incident_id), '')
    from earmark.incidents as i where i.resolved_at is null;
$$;

create function saga_test.resolve(action text) returns void language sql as $$
    select earmark.resolve_incident(min(i.incident_id), action, 'looked into it')
    from earmark.incidents as i where i.resolved_at is null;
$$;

-- Acknowledges all that comes, and returns each event's topic, or its payload's field, in order.
create function saga_test.drain(channel text, field text default null) returns text language plpgsql as $$
declare
    message earmark.message;
    seen text[];
begin
    loop
        select * into message from earmark.claim_messages(channel, 1);
        exit when not found;
        seen := seen || coalesce(message.payload ->> field, message.kind);
        perform earmark.ack_message(message.message_id);
    end loop;
    return coalesce(array_to_string(seen, ' '), '');
end;
$$;

-- Forgets every saga, and starts ('s', 'b') anew with these steps.
create function saga_test.start_over(input jsonb, variadic steps jsonb[]) returns void language plpgsql as $$
begin
    perform saga_test.set_up();
    delete from earmark_private.messages where owner_kind = 'saga';
    delete from earmark_private.incidents where owner_kind = 'saga';
    delete from earmark_private.saga_history;
    delete from earmark_private.saga_signals;
    delete from earmark_private.saga_tasks;
    delete from earmark_private.saga_waits;
    delete from earmark_private.sagas;
    perform earmark.define_saga('s', to_jsonb(steps), restore => true);
    perform earmark.start_saga('s', 'b', input);
end;
$$;

-- Moves the clock, and runs no sweep.
create function saga_test.tick(duration interval) returns void language sql as $$
    select earmark.set_clock(earmark.clock() + duration);
$$;

create function saga_test.signal(
    step text, signal_id text default '1', outcome text default 'succeeded', result jsonb default '{}'
) returns text language sql as $$
    select earmark.signal_saga('s', 'b', step, signal_id, outcome, result);
$$;

-- Answers the newest message of a step or an item, such as 'pack[1]'.
create function saga_test.answer_to(task text, outcome text default 'succeeded', result jsonb default '{}')
returns text language sql as $$
    select earmark.reply(m.message_id, outcome, result)
    from earmark.saga_messages as m where m.step = task order by m.ordinal desc limit 1;
$$;

-- The payloads of all that can be claimed now.
create function saga_test.payloads() returns setof jsonb language sql as $$
    select m.payload from earmark.claim_messages('p') as m;
$$;

-- The steps and items that are in the outbox.
create function saga_test.outbox() returns text language sql as $$
    select coalesce(string_agg(m.kind || coalesce('[' || m.item_index || ']', ''), ' ' order by m.ordinal), '')
    from earmark.saga_messages as m where m.message_id is not null and m.ended_at is null;
$$;
