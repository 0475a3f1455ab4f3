-- One view for each check of earmark.health. They read only pending work, never the history, and none needs
-- the sweep to have run.

create or replace view earmark_private.health_limits as
select
    earmark.clock() as clock,
    extract(epoch from (min(s.value) filter (where s.name = 'alert_after'))::interval) as alert_after,
    extract(epoch from (min(s.value) filter (where s.name = 'health_overdue_after'))::interval) as overdue_after,
    (min(s.value) filter (where s.name = 'health_snapshot_age'))::integer as snapshot_age,
    (min(s.value) filter (where s.name = 'failures_before_incident'))::integer as failures
from earmark.settings as s;

-- A cancel that is reported hours late is due hours ago, and no sweep could have known. So an order's
-- deadline waits from the order's last step at the earliest, and one that fails, from its last try. Fills and
-- statuses are left out, or a steady stream of them would hide a stopped sweep.
create or replace view earmark_private.waits_for_the_sweep as
select greatest(d.due_at, last_step.received_at) as since
from (
    (
        select
            c.account_id,
            c.order_id,
            c.since as due_at
        from earmark_private.deadlines as c
        where c.kind = 'cancel' and c.failed_at is null
        order by c.since
        limit 100
    )
    union all
    (
        select
            w.account_id,
            w.order_id,
            w.since + (select c.late_fill_window from earmark_private.config as c) as due_at
        from earmark_private.deadlines as w
        where w.kind = 'window' and w.failed_at is null
        order by w.since
        limit 100
    )
) as d
cross join
    lateral (
        select s.received_at
        from earmark_private.steps as s
        where s.account_id = d.account_id and s.order_id = d.order_id and s.event not in ('fill', 'status')
        order by s.version desc
        limit 1
    ) as last_step
union all
select min(d.failed_at) from earmark_private.deadlines as d
union all
select min(m.answer_due_at) from earmark_private.messages as m
union all
select
    (
        select w.due_at from earmark_private.scheduled_work as w
        where
            w.kind = k.kind and not exists (
                select from earmark_private.deferred_items as d
                where d.owner_id = w.owner_id and d.subject = w.subject and d.kind = w.kind
                offset 0  -- noqa: AM09
                -- Planner: as a join, it would have the whole list read and sorted.
            )
        limit 1  -- noqa: AM09
    )
from earmark_private.scheduled_kinds as k
-- When it is first set, its work is due long ago, and no sweep could have known.
where k.kind <> 'saga_retention'
union all
select p.since from earmark_paper.waits_for_a_turn as p;

create or replace view earmark_private.check_overdue_deadlines as
select
    'overdue_deadlines' as check_name,
    null as subject,
    case
        when late.seconds > l.overdue_after then 'critical'
        when late.seconds > l.overdue_after / 2 then 'warning'
        else 'ok'
    end as verdict,
    late.seconds as figure,
    'seconds' as unit,
    case when late.seconds > l.overdue_after / 2 then earmark_private.why_the_sweep_is_late() end as advice
from earmark_private.health_limits as l
cross join lateral (
    select greatest(extract(epoch from l.clock - min(w.since)), 0) as seconds
    from earmark_private.waits_for_the_sweep as w
) as late;

create or replace view earmark_private.check_sweep_job as
select
    'sweep_job' as check_name,
    null as subject,
    coalesce(fault.verdict, 'ok') as verdict,
    (fault.verdict is not null)::integer as figure,
    'jobs' as unit,
    fault.advice
from earmark_private.sweep_job_fault() as fault;

-- A deadline that fails is here until its incident opens, and a paper order that fails has a check of its own.
create or replace view earmark_private.check_failing_due_items as
with failing as (
    select
        d.kind,
        d.owner_kind,
        d.owner_id,
        d.subject,
        d.too_slow or d.failures >= (select l.failures from earmark_private.health_limits as l) as critical,
        case when d.too_slow then 'is too slow' else 'fails' end || ' (' || d.last_error || '), and is tried again at '
        || earmark_private.iso(d.retry_at) as trouble
    from earmark_private.pending_deferred_items as d
    union all
    select
        d.kind,
        'account' as owner_kind,
        d.account_id as owner_id,
        d.order_id as subject,
        false as critical,
        'fails. Incident release_failing gives the error after failures_before_incident tries' as trouble
    from earmark_private.deadlines as d
    where
        d.failed_at is not null and d.failures < (select l.failures from earmark_private.health_limits as l)
        and not exists (
            select from earmark_private.deferred_items as deferred
            where deferred.owner_id = d.account_id and deferred.subject = d.order_id and deferred.kind = d.kind
        )
)

select
    'failing_due_items' as check_name,
    null as subject,
    case when bool_or(f.critical) then 'critical' when count(*) > 0 then 'warning' else 'ok' end as verdict,
    count(*) as figure,
    'items' as unit,
    (
        select
            case worst.kind
                when 'window' then 'Releasing order'
                when 'cancel' then 'Asking for the cancel of order'
                when 'paper' then 'The turn of order'
                when 'unanswered' then 'Opening an incident for unanswered message'
                when 'cost' then 'Storing the cost of position'
                else (
                    select k.words from earmark_private.scheduled_kinds as k
                    where k.kind = worst.kind
                )
            end || ' ' || coalesce(
                earmark_private.quoted(worst.subject) || case
                    when worst.subject <> '' and worst.owner_kind <> 'shared' then ' of ' || worst.owner_kind || ' '
                end,
                ''
            ) || earmark_private.quoted(worst.owner_id) || ' ' || worst.trouble || '.'
        from failing as worst
        order by worst.critical desc, worst.owner_id asc, worst.subject asc
        limit 1
    ) as advice
from failing as f;

-- A message whose lease has run out counts as unclaimed again. A deferred report counts until it has an incident,
-- which a worker that is alive opens within seconds. A paused channel still takes reports.
create or replace view earmark_private.check_unclaimed_messages as
select
    'unclaimed_messages' as check_name,
    c.channel as subject,
    case
        when deferred.seconds > l.overdue_after then 'critical'
        when late.seconds <= l.overdue_after then 'ok'
        when c.paused then 'warning'
        else 'critical'
    end as verdict,
    greatest(late.seconds, deferred.seconds) as figure,
    'seconds' as unit,
    case
        when deferred.seconds > l.overdue_after
            then 'No worker has taken up the reports in earmark.deferred_reports. Start the channel''s worker.'
        when c.paused then 'Messages are waiting for the channel to be resumed.'
        when late.seconds > l.overdue_after then earmark_private.why_messages_wait(c.channel)
    end as advice
from earmark_private.channels as c
cross join earmark_private.health_limits as l
cross join
    lateral (
        select greatest(extract(epoch from l.clock - min(m.deliver_at)), 0) as seconds
        from earmark_private.messages as m
        where m.channel = c.channel
    ) as late
cross join lateral (
    select greatest(extract(epoch from l.clock - min(r.deferred_at)), 0) as seconds
    from earmark_private.deferred_reports as r
    where r.venue = c.channel and r.error is null
) as deferred;

-- A worker that claims and always fails looks alive to the check above.
create or replace view earmark_private.check_failing_messages as
with failing as (
    select
        m.channel,
        count(*) as messages
    from earmark_private.messages as m
    where m.last_error is not null and m.attempt >= (select l.failures from earmark_private.health_limits as l)
    group by m.channel
)

select
    'failing_messages' as check_name,
    c.channel as subject,
    case when failing.messages > 0 then 'warning' else 'ok' end as verdict,
    coalesce(failing.messages, 0) as figure,
    'messages' as unit,
    'The channel''s worker keeps failing. last_error in earmark.messages says why.' as advice
from earmark_private.channels as c
left join failing on c.channel = failing.channel;

-- The paper venue has claimed these orders' messages, and no worker reports its errors.
create or replace view earmark_private.check_failing_paper_orders as
select
    'failing_paper_orders' as check_name,
    null as subject,
    case when count(*) > 0 then 'warning' else 'ok' end as verdict,
    count(*) as figure,
    'orders' as unit,
    'The sweep fails on these orders, and keeps trying. earmark_paper.failing_orders says why.' as advice
from earmark_paper.failing_orders;

create or replace view earmark_private.check_paused_channels as
select
    'paused_channels' as check_name,
    null as subject,
    case when count(*) > 0 then 'warning' else 'ok' end as verdict,
    count(*) as figure,
    'channels' as unit,
    'Nothing is delivered to ' || string_agg(earmark_private.quoted(c.channel), ', ' order by c.channel)
    || '. earmark.operator_actions says who paused it, and earmark.resume_channel resumes it.' as advice
from earmark_private.channels as c
where c.paused;

-- Incidents that close within moments are normal, so only one that has outlasted alert_after is critical.
create or replace view earmark_private.check_open_incidents as
with still_open as (
    select
        count(*) as incidents,
        min(i.opened_at) as since,
        string_agg(distinct i.kind, ', ' order by i.kind) as kinds
    from earmark_private.incidents as i
    where i.resolved_at is null
)

select
    'open_incidents' as check_name,
    null as subject,
    case
        when still_open.incidents = 0 then 'ok'
        when extract(epoch from l.clock - still_open.since) >= l.alert_after then 'critical'
        else 'warning'
    end as verdict,
    still_open.incidents as figure,
    'incidents' as unit,
    'Open: ' || still_open.kinds || '. Read them with "earmark incidents", or with: '
    || 'select * from earmark.incidents where resolved_at is null.' as advice
from earmark_private.health_limits as l
cross join still_open;

create or replace view earmark_private.check_frozen_clock as
select
    'frozen_clock' as check_name,
    null as subject,
    case when c.clock is null then 'ok' else 'warning' end as verdict,
    coalesce(abs(extract(epoch from clock_timestamp() - c.clock)), 0) as figure,
    'seconds' as unit,
    'The clock stands at ' || earmark_private.iso(c.clock) || ', so no deadline comes due and no lease ends. '
    || 'Outside a test or a backtest, free it: select earmark.set_clock(null).' as advice
from earmark_private.config as c;

-- Every role may see these columns of every session. Autovacuum, which has no user, holds nothing back.
create or replace view earmark_private.check_old_snapshot as
with oldest as (
    select
        a.pid,
        greatest(age(a.backend_xmin), age(a.backend_xid)) as transactions
    from pg_catalog.pg_stat_activity as a
    where (a.datname = current_database() or a.datname is null) and a.usesysid is not null
    order by transactions desc nulls last
    limit 1
)

select
    'old_snapshot' as check_name,
    null as subject,
    case when oldest.transactions > l.snapshot_age then 'warning' else 'ok' end as verdict,
    coalesce(oldest.transactions, 0) as figure,
    'transactions' as unit,
    'Process ' || oldest.pid::text || ' keeps vacuum from removing answered messages, so claims grow slower. '
    || 'Find it in pg_stat_activity, and let it finish or end it.' as advice
from earmark_private.health_limits as l
left join oldest on true;
