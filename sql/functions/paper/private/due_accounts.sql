create or replace function earmark_paper.due_accounts(clock timestamptz)
returns setof text language sql stable as $$
    -- The accounts that begin_pass would try to lock for a turn, with repeats, failing orders last. The sweep reads
    -- this lazily, to find a busy account to queue for.
    select v.account_id from earmark_paper.due_in_venue(clock) as v
    union all
    select f.account_id from earmark_paper.failing_orders as f;
$$;
