create or replace function earmark.sweep(max_count integer default 1000, account_id text default null)
returns setof earmark.sweep_result rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    pass earmark_private.pass;
    result earmark.sweep_result;
begin
    max_count := earmark_private.checked_count('max_count', max_count);
    if account_id is not null then
        perform earmark_private.check_account_exists(account_id);
        if context.has_halts then
            perform earmark_private.list_halted_orders(context, earmark_private.live_orders_of(account_id));
        end if;
        if context.has_instruments then
            perform earmark_private.search_account_for_calendars(context, account_id);
        end if;
    end if;

    pass := earmark_private.run_pass(context, max_count, account_id, queue => earmark_private.may_queue());
    result.done := pass.done;
    result.failed := pass.failed;
    -- Storing a cost changes nothing that shows, so it does not count as done. But callers stop when done is 0, and
    -- must not while a backlog of costs is left.
    if pass.done = 0 and pass.costs = max_count
        and earmark_private.has_backlog_of_costs(context, account_id, pass.costs)
    then
        result.done := pass.costs;
    end if;
    result.next_due_at := least(
        earmark_private.next_due_at(context, account_id),
        case when pass.idle then pass.paper_due_at else earmark_paper.next_due_at(account_id) end
    );
    return next result;
end;
$$;

comment on function earmark.sweep is
'One pass over at most max_count things that are due: releases, expiries, deadlines, paper orders and '
'unanswered messages. Repeat it, a transaction a pass, until done is 0. It queues briefly for one '
'busy owner and passes over the others that are locked. An item that fails, or outlasts statement_timeout, stops '
'no other. Safe to run twice at once, late, or after a crash.';
grant execute on function earmark.sweep to earmark_operator;
