create or replace function earmark_private.store_ranks(venue text)
returns timestamptz language plpgsql as $$
#variable_conflict use_variable
declare
    ranked_at timestamptz := earmark.clock();
begin
    -- The venue's row in rankings is locked. Only the ranks that have changed are written.
    merge into earmark_private.ranks as stored
    using (select * from earmark.leaderboard as b where b.venue = venue collate "C") as now
    on stored.account_id = now.account_id
    when matched and (stored.rank, stored.equity) <> (now.rank, now.equity)
        then update set rank = now.rank, equity = now.equity
    when not matched
        then insert (rank, account_id, venue, equity) values (now.rank, now.account_id, now.venue, now.equity);

    update earmark_private.rankings as r
    set ranked_at = ranked_at, due_at = earmark.clock() + r.renew_every
    where r.venue = venue collate "C";
    return ranked_at;
end;
$$;

create or replace view earmark_private.due_ranking as
select
    r.due_at,
    'shared' as owner_kind,
    r.venue as owner_id,
    '' collate "C" as subject  -- noqa: RF03
from earmark_private.rankings as r
where r.due_at is not null;

create or replace function earmark_private.do_ranking(context earmark_private.config, venue text)
returns boolean language plpgsql as $$
begin
    -- It never counts as done, so that whoever sweeps until nothing is left comes to an end. An account that is
    -- behind the corporate actions is slow to read, so it waits while the sweep has many of those to bring up.
    if exists (
        select from earmark_private.due_changed_actions
        union all
        select from earmark_private.due_action_times as a where a.due_at <= context.clock
        offset 1000
    ) then
        return false;
    end if;
    perform from earmark_private.rankings as r
    where r.venue = $2 collate "C" and r.due_at <= context.clock
    for update skip locked;
    if found then
        perform earmark_private.store_ranks(venue);
    end if;
    return false;
end;
$$;

create or replace function earmark.refresh_rankings(venue text, every interval default null)
returns timestamptz language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
    perform earmark_private.checked_venue(venue);
    if every is not null then
        every := earmark_private.checked_duration('every', every);
    end if;
    insert into earmark_private.rankings (ranked_at, renew_every, venue)
    values (earmark.clock(), every, venue)
    on conflict on constraint rankings_pkey do update set renew_every = every;
    return earmark_private.store_ranks(venue);
end;
$$;

comment on function earmark.refresh_rankings is
'Stores a venue''s leaderboard in earmark.rankings, and returns its time. With every, the sweep renews it at that '
'interval from now on. Without, it stays as it is until the next call.';
grant execute on function earmark.refresh_rankings to earmark_operator;
