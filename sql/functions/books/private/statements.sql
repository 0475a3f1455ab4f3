-- When a broker's newest statement is compared with the books. An empty account_id stands for the whole venue.

create or replace function earmark_private.newest_statement(venue text, account_id text)
returns setof earmark_private.statements language sql stable as $$
    select * from earmark_private.statements as s
    where s.venue = $1 collate "C" and s.account_id = $2 collate "C"
    order by s.as_of desc, s.statement_id desc
    limit 1;
$$;

create or replace function earmark_private.note_fact(
    context earmark_private.config, account_id text, effective_at timestamptz
)
returns void language plpgsql as $$
begin
    -- Cash or shares have moved as of this time. That can explain a break in a later statement, or make one.
    insert into earmark_private.statement_reviews (due_at, venue, account_id)
    select context.clock, s.venue, s.account_id
    from earmark_private.accounts as a
    cross join lateral (values (a.account_id), ('')) as scope (account_id)
    cross join earmark_private.newest_statement(a.venue, scope.account_id) as s
    where a.account_id = $2 collate "C" and s.as_of >= $3;
end;
$$;

create or replace function earmark_private.lock_venue_statements(venue text, wait boolean)
returns boolean language plpgsql as $$
begin
    -- An account's statements go by its lock. A venue's have no row, so they have this.
    if wait then
        perform pg_advisory_xact_lock(hashtext('earmark statements'), hashtext(venue));
        return true;
    end if;
    return pg_try_advisory_xact_lock(hashtext('earmark statements'), hashtext(venue));
end;
$$;

create or replace function earmark_private.review_statement(
    context earmark_private.config, venue text, account_id text
)
returns boolean language plpgsql as $$
#variable_conflict use_variable
declare
    shown constant integer := 5;
    statement earmark_private.statements := earmark_private.newest_statement(venue, account_id);
    detail text;
begin
    -- Sets the incident to what the newest statement and the books imply, and returns whether they agree. The reviews
    -- are deleted first, so that the comparison sees every fact that asked for one of them.
    delete from earmark_private.statement_reviews as r
    where r.venue = venue collate "C" and r.account_id = account_id collate "C" and r.due_at <= context.clock;

    select format(
        'Statement %s of %s differs from the books at %s: %s%s. See earmark.breaks.',
        earmark_private.quoted(statement.statement_id), earmark_private.quoted(venue),
        earmark_private.iso(statement.as_of),
        array_to_string((array_agg(
            format(
                '%s %s stated and %s booked', trim_scale(b.stated), coalesce(b.symbol, 'in cash'), trim_scale(b.booked)
            )
            order by b.symbol collate "C" nulls first
        ))[:shown], '; '),
        case when count(*) > shown then format('; and %s more', count(*) - shown) end
    )
    into detail
    from earmark_private.breaks_in(statement) as b
    having count(*) > 0;
    perform earmark_private.set_incident(
        context, case account_id when '' then 'venue' else 'account' end, coalesce(nullif(account_id, ''), venue), '',
        'balance_break', detail
    );
    return detail is null;
end;
$$;

create or replace view earmark_private.due_statement_review as
select
    r.due_at,
    case r.account_id when '' then 'shared' else 'account' end as owner_kind,
    coalesce(nullif(r.account_id, ''), r.venue) as owner_id,
    case r.account_id when '' then '' else r.venue end as subject
from earmark_private.statement_reviews as r;

create or replace function earmark_private.do_statement_review(
    context earmark_private.config, owner_id text, subject text
)
returns boolean language plpgsql as $$
#variable_conflict use_variable
declare
    venue text collate "C" := coalesce(nullif(subject, ''), owner_id);
    account_id text collate "C" := case subject when '' then '' else owner_id end;
begin
    if account_id = '' and not earmark_private.lock_venue_statements(venue, wait => false) then
        return false;
    elsif not exists (
        select from earmark_private.statement_reviews as r
        where r.venue = venue and r.account_id = account_id and r.due_at <= context.clock
    ) then
        return false;
    end if;
    perform earmark_private.review_statement(context, venue, account_id);
    return true;
end;
$$;
