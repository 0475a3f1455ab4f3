-- One pass of the sweep: it queues for one owner, and then takes and does the due items of each stage.

create or replace function earmark_private.sweep_stages(context earmark_private.config)
returns text[] language plpgsql stable set enable_sort = off as $$
begin
    -- Each has the room that those before it left. So a search's findings are acted on in the same pass, and the paper
    -- venue confirms a cancel in the pass that asked for it, and answers messages before they can count as unanswered.
    if exists (select from earmark_private.scheduled_items(context, stage => null) offset 0) then
        return array['searches', 'actions', 'causes', 'deadlines', 'paper', 'sagas', 'upkeep', 'more actions'];
    end if;
    return array['deadlines', 'paper', 'upkeep'];
end;
$$;

create or replace function earmark_private.empty_pass()
returns earmark_private.pass language plpgsql immutable as $$
declare
    result earmark_private.pass;
begin
    result.done := 0;
    result.failed := 0;
    result.costs := 0;
    result.more := false;
    result.timed_out := false;
    result.idle := false;
    return result;
end;
$$;

create or replace function earmark_private.first_in_line(context earmark_private.config, paper_is_due boolean)
returns earmark_private.owner language plpgsql set enable_sort = off set enable_incremental_sort = off as $$
declare
    heads earmark_private.owner[];
begin
    -- The owner that the pass queues for, or null if there is nothing to do. An item that passes keep passing over
    -- becomes the head of its list, so only the heads matter, leaving out the owners under a long lock.
    heads := array(
        select head.owner
        from unnest(array['cancel', 'window', 'unanswered', 'cost', 'failing']) as list
        cross join lateral (
            select earmark_private.owner_of(i.owner_kind, i.owner_id) as owner
            from (select * from earmark_private.due_items(context, list) offset 0) as i
            where not earmark_private.is_under_long_lock(i.owner_kind, i.owner_id)
                and not earmark_private.is_deferred(context, i)
            limit 1
        ) as head
    ) || array(
        select earmark_private.owner_of(i.owner_kind, i.owner_id)
        from (select * from earmark_private.scheduled_items(context, null) offset 0) as i
        where not earmark_private.is_under_long_lock(i.owner_kind, i.owner_id)
            and not earmark_private.is_deferred(context, i)
        limit 1
    );
    if paper_is_due then
        heads := array_remove(heads || earmark_paper.first_to_deliver(context.clock) || (
            select earmark_private.owner_of('account', due.account_id)
            from (select * from earmark_paper.due_accounts(context.clock) offset 0) as due (account_id)
            where not earmark_private.is_under_long_lock('account', due.account_id)
            limit 1
        ), null);
    end if;
    if cardinality(heads) < 2 then
        return heads[1];
    end if;

    -- Among those that are locked now, chance decides, so that no list starves another.
    return coalesce(
        (
            select (array_agg(h))[1 + floor(random() * count(*))]
            from unnest(heads) as h
            where earmark_private.lock_holder(h.owner_kind, h.owner_id) is not null
        ),
        heads[1]
    );
end;
$$;

create or replace function earmark_private.begin_pass(
    context earmark_private.config, queue_for earmark_private.owner, account_id text
)
returns earmark_private.pass language plpgsql as $$
declare
    result earmark_private.pass := earmark_private.empty_pass();
    longest constant interval := interval '2 seconds';
begin
    if queue_for is null or earmark_private.queue_for_owner(queue_for, longest) or account_id is not null then
        return result;
    end if;
    -- A wait in vain shows up all the long locks at once, so the owner that is now first in line is worth another.
    queue_for := earmark_private.first_in_line(context, paper_is_due => true);
    if queue_for is not null then
        result.more := not earmark_private.queue_for_owner(queue_for, longest);
    end if;
    return result;
end;
$$;

create or replace function earmark_private.should_go_one_by_one(items earmark_private.due_item[])
returns boolean language plpgsql as $$
begin
    -- A set is quicker, but if it times out, nobody knows which item was slow. So under a statement_timeout only a
    -- backlog goes by set.
    if earmark_private.statement_timeout() is null then
        return false;
    end if;
    return cardinality(items) < earmark_private.backlog_size()
        or (select s.last_value = 1 from earmark_private.seeking_slow_item as s);
end;
$$;

create or replace function earmark_private.pass_around_failures(
    context earmark_private.config, max_count integer, account_id text, queue_for earmark_private.owner
)
returns earmark_private.pass language plpgsql as $$
declare
    pass_began timestamptz := clock_timestamp();
    result earmark_private.pass;
    trial earmark_private.pass;
    stage text;
    items earmark_private.due_item[];
    first integer;
    trying integer;
    too_slow boolean;
    trying_since timestamptz;
begin
    -- The pass after a failure. As in batch(), the items are tried in one subtransaction. When one fails, those
    -- before it are done again for good, and the next trial starts after it.
    result := earmark_private.begin_pass(context, queue_for, account_id);
    foreach stage in array earmark_private.sweep_stages(context) loop
        items := earmark_private.take_due_items(context, stage, max_count - result.done, account_id);
        first := 1;
        while first <= cardinality(items) loop
            begin
                trial := result;
                for ordinal in first..cardinality(items) loop
                    trying := ordinal;
                    trying_since := clock_timestamp();
                    trial := earmark_private.do_due_items(context, items[ordinal:ordinal], trial);
                    exit when earmark_private.is_half_a_timeout_ago(pass_began);
                end loop;
                result := trial;
            exception
                when transaction_rollback then
                    raise;
                when others then
                    too_slow := earmark_private.is_slow_failure(trying_since);
                    for ordinal in first..trying - 1 loop
                        result := earmark_private.do_due_items(context, items[ordinal:ordinal], result);
                    end loop;
                    result := earmark_private.note_failed_item(
                        context, items[trying], sqlstate || ': ' || sqlerrm, too_slow, result
                    );
            end;
            trying_since := null;
            first := trying + 1;
            if earmark_private.is_half_a_timeout_ago(pass_began) then
                result.more := true;
                return result;
            end if;
        end loop;
    end loop;
    return result;
exception when query_canceled then
    if not earmark_private.is_half_a_timeout_ago(trying_since) then
        raise;
    end if;
    return earmark_private.note_time_out(context, items[trying:trying], sqlstate || ': ' || sqlerrm);
end;
$$;

create or replace function earmark_private.usual_pass(
    context earmark_private.config, max_count integer, account_id text, queue_for earmark_private.owner
)
returns earmark_private.pass language plpgsql as $$
declare
    pass_began timestamptz := clock_timestamp();
    result earmark_private.pass;
    stage text;
    items earmark_private.due_item[];
    at_once integer;
    trying earmark_private.due_item[];
    trying_since timestamptz;
begin
    -- The usual pass, in which nothing fails. The locks are taken inside this block: taken outside it, each update
    -- would make a multixact.
    result := earmark_private.begin_pass(context, queue_for, account_id);
    foreach stage in array earmark_private.sweep_stages(context) loop
        items := earmark_private.take_due_items(context, stage, max_count - result.done, account_id);
        continue when cardinality(items) = 0;
        at_once := case when earmark_private.should_go_one_by_one(items) then 1 else cardinality(items) end;
        for ordinal in 1..cardinality(items) by at_once loop
            trying := items[ordinal:ordinal + at_once - 1];
            trying_since := clock_timestamp();
            result := earmark_private.do_due_items(context, trying, result);
            trying_since := null;
            if earmark_private.is_half_a_timeout_ago(pass_began) then
                result.more := true;
                return result;
            end if;
        end loop;
    end loop;
    return result;
exception
    when transaction_rollback then
        raise;
    when query_canceled then
        if not earmark_private.is_half_a_timeout_ago(trying_since) then
            raise;
        end if;
        return earmark_private.note_time_out(context, trying, sqlstate || ': ' || sqlerrm);
    when others then
        -- To meet a slow failure a second time could take the rest of statement_timeout, with nothing noted.
        if earmark_private.is_slow_failure(trying_since) and earmark_private.statement_timeout() is not null then
            return earmark_private.note_time_out(context, trying, sqlstate || ': ' || sqlerrm);
        end if;
        return earmark_private.pass_around_failures(context, max_count, account_id, queue_for);
end;
$$;

create or replace function earmark_private.pass_after_slow_item(
    context earmark_private.config, max_count integer, account_id text
)
returns earmark_private.pass language plpgsql set lock_timeout = '1s' as $$
declare
    result earmark_private.pass;
begin
    -- The slow item is deferred now, and this does the rest of its pass. statement_timeout strikes only once, so what
    -- bounds this pass is lock_timeout, and that it begins no item after half a timeout.
    result := earmark_private.usual_pass(context, max_count, account_id, null);
    result.failed := result.failed + 1;
    result.more := true;
    return result;
end;
$$;

create or replace function earmark_private.run_pass(
    context earmark_private.config, max_count integer, account_id text, queue boolean
)
returns earmark_private.pass language plpgsql as $$
declare
    result earmark_private.pass;
    queue_for earmark_private.owner;
    paper_due_at timestamptz;
begin
    if queue then
        paper_due_at := earmark_paper.next_due_at(account_id);
        if account_id is null then
            queue_for := earmark_private.first_in_line(context, paper_is_due => paper_due_at <= earmark.clock());
        elsif least(paper_due_at, earmark_private.next_due_at(context, account_id)) <= earmark.clock() then
            queue_for := earmark_private.owner_of('account', account_id);
        end if;
    end if;
    if queue and account_id is null and queue_for is null then
        -- Nothing is due that could be done. The paper venue still clears its list of changed symbols.
        perform earmark_paper.clear_changes();
        result := earmark_private.empty_pass();
        result.idle := true;
        result.paper_due_at := paper_due_at;
        return result;
    end if;

    result := earmark_private.usual_pass(context, max_count, account_id, queue_for);
    if result.timed_out and result.failed > 0 then
        result := earmark_private.pass_after_slow_item(context, max_count, account_id);
    elsif result.done + result.costs > 0 then
        perform earmark_private.tidy_after_pass(had_room => result.done + result.costs < max_count and not result.more);
        result.more := true;
    end if;
    return result;
end;
$$;
