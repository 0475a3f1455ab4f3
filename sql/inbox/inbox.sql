-- Earmark's inbox, for a participant in another database. It needs nothing else of Earmark, and is safe to
-- run again. In one transaction of the participant's own:
--
--     select * from earmark_inbox.enter(message_id, saga_id, step, phase);
--     -- if action is 'run': do the work, and then
--     select earmark_inbox.finish(message_id, outcome, result);
--
-- After the commit, reply to Earmark with the outcome and result.

-- The owner's default privileges are meant for the application's objects. Here they would let a role read or forge
-- answers. So they are taken off the schema now, and off what is in it below. A later run keeps what you granted.
do $$
declare
    grantee text;
begin
    create schema earmark_inbox;
    for grantee in
        select case a.grantee when 0 then 'public' else a.grantee::regrole::text end
        from pg_namespace as n, aclexplode(n.nspacl) as a
        where n.nspname = 'earmark_inbox' and a.grantee <> n.nspowner
    loop
        execute format('revoke all on schema earmark_inbox from %s', grantee);
    end loop;
exception when duplicate_schema then
    null;
end;
$$;

-- All messages about one step take turns on its row. Each writes the row, so that above READ COMMITTED the
-- second of two fails to serialize instead of deciding on an old snapshot.
create table if not exists earmark_inbox.steps (
    saga_id text collate "C" not null,
    step text collate "C" not null,
    entered_at timestamptz not null,
    primary key (saga_id, step)
);

create table if not exists earmark_inbox.messages (
    message_id uuid primary key,
    saga_id text collate "C" not null,
    step text collate "C" not null,
    phase text not null,
    skipped boolean not null,
    outcome text,  -- null only inside the transaction that is doing the work
    result jsonb,
    error text,
    foreign key (saga_id, step) references earmark_inbox.steps on delete cascade
);

create index if not exists messages_of_step on earmark_inbox.messages (saga_id, step);

create or replace function earmark_inbox.require(ok boolean, argument text, rule text, value text)
returns void language plpgsql immutable as $$
begin
    if ok is not true then
        raise exception '% must be %, got %', argument, rule, coalesce(to_json(left(value, 130))::text, 'NULL')
            using errcode = 'MK001', hint = 'Pass it as it is in the claimed message.';
    end if;
end;
$$;

-- The answer that a new message gets without running, if there is one.
create or replace function earmark_inbox.settled_answer(saga_id text, step text, phase text)
returns earmark_inbox.messages language plpgsql as $$
#variable_conflict use_variable
declare
    answer earmark_inbox.messages;
    other_phase earmark_inbox.messages;
begin
    select * into answer
    from earmark_inbox.messages as m
    where m.saga_id = saga_id and m.step = step and m.phase = phase and m.outcome = 'succeeded';
    if found then
        return answer;
    end if;
    select * into other_phase
    from earmark_inbox.messages as m
    where m.saga_id = saga_id and m.step = step and m.phase <> phase
    order by m.outcome = 'succeeded' desc;

    if phase = 'forward' and found then
        answer.outcome := 'failed';
        answer.error := 'the step arrived after its compensation';
    elsif phase = 'compensation' and other_phase.outcome is distinct from 'succeeded' then
        answer.outcome := 'succeeded';
    end if;
    answer.skipped := answer.outcome is not null;
    answer.result := case when answer.skipped then '{}'::jsonb end;
    return answer;
end;
$$;

create or replace function earmark_inbox.enter(message_id uuid, saga_id text, step text, phase text)
returns table (action text, outcome text, result jsonb) rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off as $$
#variable_conflict use_variable
declare
    answer earmark_inbox.messages;
begin
    phase := lower(btrim(phase) collate "C");
    perform
        earmark_inbox.require(message_id is not null, 'message_id', 'a uuid', null),
        earmark_inbox.require(length(saga_id) between 1 and 128, 'saga_id', '1 to 128 characters', saga_id),
        earmark_inbox.require(length(step) between 1 and 128, 'step', '1 to 128 characters', step),
        earmark_inbox.require(phase in ('forward', 'compensation'), 'phase', 'forward or compensation', phase);

    insert into earmark_inbox.steps as s (saga_id, step, entered_at)
    values (saga_id, step, now())
    on conflict on constraint steps_pkey do update set entered_at = excluded.entered_at;

    select * into answer from earmark_inbox.messages as m where m.message_id = message_id;
    if not found then
        answer := earmark_inbox.settled_answer(saga_id, step, phase);
        insert into earmark_inbox.messages (message_id, saga_id, step, phase, skipped, outcome, result, error)
        values (message_id, saga_id, step, phase, answer.skipped, answer.outcome, answer.result, answer.error);
    elsif (answer.saga_id, answer.step, answer.phase) <> (saga_id, step, phase) then
        raise exception 'message_id % was already used for another saga, step or phase', message_id
            using errcode = 'MK003', hint = 'Pass all four as they are in the claimed message.';
    end if;
    return query select
        case when answer.outcome is null then 'run' when answer.skipped then 'skip' else 'replay' end,
        answer.outcome,
        answer.result;
end;
$$;

create or replace function earmark_inbox.finish(
    message_id uuid, outcome text, result jsonb default '{}', error text default null
)
returns void language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off as $$
#variable_conflict use_variable
declare
    answer earmark_inbox.messages;
begin
    outcome := lower(btrim(outcome) collate "C");
    result := coalesce(result, '{}');
    perform earmark_inbox.require(outcome in ('succeeded', 'failed'), 'outcome', 'succeeded or failed', outcome);
    -- Refused here, the work rolls back. Refused by Earmark, it would stay done and never be answered.
    if result @? 'strict $.** ? (@.type() == "number" && @ != 0 && (@.abs() > 1e400 || @.abs() < 1e-400))' then
        raise exception 'result must hold no number beyond 1e400 or 1e-400, got one'
            using errcode = 'MK006', hint = 'Pass it as a string.';
    elsif result @? 'strict $.**{64} ? (@.type() == "object" || @.type() == "array")'
        or octet_length(result::text) > 1048576 then
        raise exception 'result must be at most 1 MiB and 64 levels deep, got % bytes', octet_length(result::text)
            using errcode = 'MK006', hint = 'Store it elsewhere and pass its key.';
    end if;

    select * into answer from earmark_inbox.messages as m where m.message_id = message_id;
    if not found then
        raise exception 'message_id % has not entered the inbox', message_id
            using errcode = 'MK002', hint = 'Call earmark_inbox.enter first, in the same transaction.';
    elsif answer.outcome is null then
        update earmark_inbox.messages as m
        set outcome = outcome, result = result, error = left(error, 1000)
        where m.message_id = message_id;
    elsif (answer.outcome, answer.result) <> (outcome, result) then
        raise exception 'message_id % already has another answer', message_id
            using errcode = 'MK003', hint = 'Do the work only when enter says run.';
    end if;
end;
$$;

create or replace function earmark_inbox.error_of(message_id uuid)
returns text language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select m.error from earmark_inbox.messages as m where m.message_id = error_of.message_id;
$$;

create or replace function earmark_inbox.redact(saga_id text)
returns void language sql security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off as $$
    update earmark_inbox.messages as m set result = '{}', error = null where m.saga_id = redact.saga_id collate "C";
$$;

-- Work that committed without its answer would be done again at the next delivery.
create or replace function earmark_inbox.refuse_unfinished()
returns trigger language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off as $$
begin
    if exists (select from earmark_inbox.messages as m where m.message_id = new.message_id and m.outcome is null) then
        raise exception 'message_id % entered the inbox and was not finished', new.message_id
            using errcode = 'MK007', hint = 'Call enter, do the work and call finish, all in one transaction.';
    end if;
    return null;
end;
$$;

-- Only the first run gets past the trigger.
do $$
declare
    grantee text;
begin
    create constraint trigger finished_before_commit after insert on earmark_inbox.messages
    deferrable initially deferred
    for each row when (new.outcome is null) execute function earmark_inbox.refuse_unfinished();

    for grantee in
        select distinct case a.grantee when 0 then 'public' else a.grantee::regrole::text end
        from pg_default_acl as d, aclexplode(d.defaclacl) as a
        where pg_get_userbyid(d.defaclrole) = current_user and d.defaclnamespace = 0 and a.grantee <> d.defaclrole
    loop
        execute format('revoke all on all tables in schema earmark_inbox from %s', grantee);
        execute format('revoke all on all functions in schema earmark_inbox from %s', grantee);
    end loop;
exception when duplicate_object then
    null;
end;
$$;

comment on function earmark_inbox.enter is
'Says what to do with a delivery: run it; replay its first answer; or skip it, and answer as given. '
'Waits while another message about the same step is being worked on.';
comment on function earmark_inbox.finish is 'Stores the answer, in the transaction that did the work.';
comment on function earmark_inbox.error_of is 'The error that goes with a stored answer.';
comment on function earmark_inbox.redact is
'Removes a saga''s results and errors, and keeps its outcomes. Call it once Earmark has redacted that saga.';

revoke all on all functions in schema earmark_inbox from public;
