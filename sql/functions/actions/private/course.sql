-- What corporate actions make of a share as time passes. An action applies to what is dated before it.

create or replace function earmark_private.counts_in(action earmark_private.actions, version bigint)
returns boolean language sql immutable as $$
    -- Is it among the actions of this version? A null version is the newest.
    select (action.recorded_version > version) is not true
        and (action.voided_version is null or (action.voided_version > version) is true);
$$;

create or replace function earmark_private.applies_to(action earmark_private.actions, account earmark_private.accounts)
returns boolean language sql immutable as $$
    -- Do the account's books, as far as they have been brought, follow this action?
    select earmark_private.counts_in(action, account.actions_version) and action.effective_at <= account.actions_through
        and (action.venue is null or action.venue = account.venue);
$$;

create or replace function earmark_private.course_of(
    symbol text, since timestamptz, through timestamptz, version bigint default null
)
returns earmark_private.course language plpgsql stable as $$
declare
    course earmark_private.course;
    action earmark_private.actions;
begin
    -- Follows a share of `symbol`, as it was at `since`, through its splits and renames up to its delisting.
    course.symbol := symbol;
    course.renamed := false;
    course.delisted := false;
    action.effective_at := since;
    action.rank := 9;
    action.action_id := '';
    while not course.delisted loop
        select * into action
        from earmark_private.actions as x
        where x.symbol = course.symbol and x.kind <> 'dividend' and earmark_private.counts_in(x, version)
            and (x.effective_at, x.rank, x.action_id) > (action.effective_at, action.rank, action.action_id)
            and x.effective_at <= through
        order by x.effective_at, x.rank, x.action_id
        limit 1;
        exit when not found;
        course.ended_at := coalesce(course.ended_at, action.effective_at);
        course.symbol := coalesce(action.new_symbol, course.symbol);
        course.renamed := course.renamed or action.kind = 'rename';
        course.delisted := action.kind = 'delisting';
        if action.kind = 'split' then
            course.splits := course.splits
                || (action.effective_at, action.new_shares, action.old_shares)::earmark_private.split;
        end if;
    end loop;
    return course;
end;
$$;

create or replace function earmark_private.symbol_at(symbol text, since timestamptz, at timestamptz)
returns text language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
    return (earmark_private.course_of(symbol, since, at)).symbol;
end;
$$;

-- The activity view calls it.
grant execute on function earmark_private.symbol_at to earmark_reader;

create or replace function earmark_private.scaled(
    value numeric, splits earmark_private.split[], as_shares boolean, through timestamptz default 'infinity'
)
returns numeric language plpgsql immutable as $$
declare
    split earmark_private.split;
    new_shares numeric := 1;
    old_shares numeric := 1;
begin
    -- Scales by the splits up to a time, and cuts once. A number of shares grows with a split; a price shrinks.
    foreach split in array coalesce(splits, '{}') loop
        exit when split.effective_at > through;
        new_shares := new_shares * split.new_shares;
        old_shares := old_shares * split.old_shares;
    end loop;
    return case
        when as_shares then earmark_private.quotient(value * new_shares, old_shares)
        else earmark_private.quotient(value * old_shares, new_shares)
    end;
end;
$$;

create or replace function earmark_private.families_of(symbols text[])
returns table (symbol text, relative text) language sql stable as $$
    -- Each symbol with itself, and with all that renames have ever joined it to. Their books are replayed together.
    with recursive family (symbol, relative) as (
        select s collate "C", s collate "C" from unnest(symbols) as s
        union
        select f.symbol, joined.relative
        from family as f
        cross join lateral (
            select x.new_symbol from earmark_private.actions as x where x.symbol = f.relative and x.kind = 'rename'
            union all
            select x.symbol from earmark_private.actions as x where x.new_symbol = f.relative
        ) as joined (relative)
    )

    select * from family;
$$;

create or replace function earmark_private.last_action_time(at timestamptz)
returns timestamptz language plpgsql stable as $$
begin
    -- The last time up to `at` at which any action took effect or was paid.
    return greatest(
        (select x.effective_at from earmark_private.actions as x where x.effective_at <= at order by 1 desc limit 1),
        (select x.pay_at from earmark_private.actions as x where x.pay_at <= at order by 1 desc limit 1)
    );
end;
$$;

create or replace function earmark_private.next_action_time(at timestamptz)
returns timestamptz language plpgsql stable as $$
begin
    return least(
        (select x.effective_at from earmark_private.actions as x where x.effective_at > at order by 1 limit 1),
        (select x.pay_at from earmark_private.actions as x where x.pay_at > at order by 1 limit 1)
    );
end;
$$;
