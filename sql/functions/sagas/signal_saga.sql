create or replace function earmark.signal_saga(
    name text, business_id text, step text, signal_id text, outcome text default 'succeeded',
    result jsonb default '{}', error text default null
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    saga earmark_private.sagas;
    definition earmark_private.saga_definitions;
    context earmark_private.config;
    earlier earmark_private.saga_signals;
begin
    step := earmark_private.checked_id('step', step);
    signal_id := earmark_private.checked_id('signal_id', signal_id);
    outcome := earmark_private.checked_keyword('outcome', outcome, '{succeeded,failed}');
    result := earmark_private.checked_payload('result', coalesce(result, '{}'));
    error := earmark_private.plain_text(error);

    saga := earmark_private.lock_saga(name, business_id);
    definition := earmark_private.definition_of(saga);
    if (definition.steps[array_position(definition.step_names, step)]).sort is distinct from 'signal' then
        perform earmark_private.invalid(
            'step', 'a step of this saga with "signal": true', earmark_private.quoted(step),
            format('earmark.saga_definitions has the steps of its version, %s.', saga.definition_version)
        );
    elsif saga.redacted_at is not null then
        result := null;
        error := null;
    end if;

    select * into earlier
    from earmark_private.saga_signals as s
    where s.saga_id = saga.saga_id and s.step = step collate "C" and s.signal_id = signal_id collate "C";
    if found and (earlier.outcome, earlier.result) is not distinct from (outcome, result) then
        return 'duplicate';
    elsif found then
        perform earmark_private.id_conflict('signal_id', signal_id, 'a signal with another outcome or result');
    end if;

    -- A deadline that has passed comes first.
    context := earmark_private.context();
    saga := earmark_private.catch_up(context, saga);
    if saga.failure is null and saga.finished_at is null then
        perform earmark_private.checked_result_bytes(saga, result);
    end if;
    insert into earmark_private.saga_signals (
        ordinal, received_at, saga_id, step, signal_id, outcome, state, result, error
    )
    values (
        earmark_private.next_ordinal(), context.clock, saga.saga_id, step, signal_id, outcome, 'stored', result, error
    );
    -- Above READ COMMITTED, this write stops a call whose snapshot lacks the signal.
    update earmark_private.sagas as s set current_step = s.current_step where s.saga_id = saga.saga_id;
    perform earmark_private.catch_up(context, saga);
    return (
        select s.state from earmark_private.saga_signals as s
        where s.saga_id = saga.saga_id and s.step = step collate "C" and s.signal_id = signal_id collate "C"
    );
end;
$$;

comment on function earmark.signal_saga is
'Answers a step that has "signal": true. Returns applied; stored, if the step is yet to be reached; duplicate; or '
'held, if the step can never take it. A held success opens the incident late_success. Readers see the error, and '
'not the result.';
grant execute on function earmark.signal_saga to earmark_client;
