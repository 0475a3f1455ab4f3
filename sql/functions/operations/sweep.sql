-- The usual way, for chores of which none fails. Returns how many count as done.
create or replace function earmark_private.do_chores(context earmark_private.config, chores earmark_private.chore[])
returns integer language plpgsql as $$
declare
    released integer[] := case when chores <> '{}' then earmark_private.release_by_set(context, chores) else '{}' end;
    done integer := cardinality(released);
begin
    for ordinal in 1..cardinality(chores) loop
        if ordinal <> all(released) then
            done := done + earmark_private.do_chore(context, chores[ordinal]);
        end if;
    end loop;
    return done;
end;
$$;

-- The pass after a failure. As in batch(), the chores are tried in one subtransaction; when one fails,
-- those before it are done again for good, and the next trial starts after it. It adds to `result`.
create or replace function earmark_private.do_chores_around_failures(
    context earmark_private.config, chores earmark_private.chore[], result earmark.sweep_result
)
returns earmark.sweep_result language plpgsql as $$
declare
    done integer;
    first integer := 1;
    trying integer;
begin
    while first <= cardinality(chores) loop
        begin
            done := 0;
            for ordinal in first..cardinality(chores) loop
                trying := ordinal;
                done := done + earmark_private.do_chore(context, chores[ordinal]);
            end loop;
            result.done := result.done + done;
            exit;
        exception
            when transaction_rollback then
                raise;
            when others then
                for ordinal in first..trying - 1 loop
                    result.done := result.done + earmark_private.do_chore(context, chores[ordinal]);
                end loop;
                perform earmark_private.note_failed_chore(context, chores[trying], sqlstate || ': ' || sqlerrm);
                result.failed := result.failed + 1;
                first := trying + 1;
        end;
    end loop;
    return result;
end;
$$;

create or replace function earmark.sweep(max_count integer default 1000, account_id text default null)
returns setof earmark.sweep_result rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    result earmark.sweep_result := (0, 0, null::timestamptz);
    stage text;
begin
    max_count := earmark_private.checked_count('max_count', max_count);
    if account_id is not null then
        perform earmark_private.check_account_exists(account_id);
    end if;

    -- The locks are taken inside the block: taken outside it, each update would make a multixact.
    begin
        foreach stage in array earmark_private.sweep_stages() loop
            result.done := result.done + earmark_private.do_chores(
                context, earmark_private.take_chores(context, stage, max_count - result.done, account_id)
            );
        end loop;
    exception
        when transaction_rollback then
            raise;
        when others then
            result.done := 0;
            foreach stage in array earmark_private.sweep_stages() loop
                result := earmark_private.do_chores_around_failures(
                    context, earmark_private.take_chores(context, stage, max_count - result.done, account_id), result
                );
            end loop;
    end;
    result.next_due_at := least(
        earmark_private.next_due_at(context, account_id), earmark_paper.next_due_at(account_id)
    );
    return next result;
end;
$$;

comment on function earmark.sweep is
'One pass over at most max_count things that are due: releases, expiries, deadlines, paper orders and '
'unanswered messages. It passes over locked owners, and an item that fails stops no other. Safe to run twice '
'at once, late, or after a crash.';
grant execute on function earmark.sweep to earmark_operator;
