-- Which node each row belongs to. A row's key is the account_id, business_id or event key that decides it.

create or replace function earmark_private.key_of_owner(owner_kind text, owner_id text)
returns text language sql stable as $$
    -- Null for what no owner has. The key of Earmark's own event is an account's id, a saga's, or a venue's name.
    select case
        when owner_kind = 'account' then owner_id
        when owner_kind not in ('saga', 'event') then null
        when exists (select from earmark_private.sagas as s where s.saga_id = owner_id collate "C")
            then (select s.business_id from earmark_private.sagas as s where s.saga_id = owner_id collate "C")
        when exists (select from earmark_private.accounts as a where a.account_id = owner_id collate "C") then owner_id
        when not exists (
            select from earmark_private.channels as c where c.channel = owner_id collate "C" and c.kind = 'venue'
        ) then owner_id
    end;
$$;

create or replace function earmark_private.key_of_message(owner_kind text, key text, kind text, payload jsonb)
returns text language sql stable as $$
    select case
        when owner_kind = 'event' and kind ^@ 'alert.' then (
            select earmark_private.key_of_owner(i.owner_kind, i.owner_id)
            from earmark_private.incidents as i
            where i.incident_id = (payload ->> 'incident_id')::bigint
        )
        else earmark_private.key_of_owner(owner_kind, key)
    end;
$$;

create or replace function earmark_private.split_rules()
returns table (target regclass, key text, is_shared boolean, columns text) language sql stable as $$
    -- A row for each table, after those that its key reads. `key` is an expression over the row t, and is null if the
    -- table has no rule. A row whose key is null is on every node if is_shared, and otherwise stays where it is.
    with tables as (
        select
            c.oid, c.relname::text as name, array_agg(a.attname::text) filter (where a.attnotnull) as required,
            string_agg(quote_ident(a.attname), ', ' order by a.attnum) as columns
        from pg_catalog.pg_class as c
        inner join pg_catalog.pg_attribute as a
            on c.oid = a.attrelid and a.attnum > 0 and not a.attisdropped and a.attgenerated = ''
        where c.relkind in ('r', 'p') and c.relname not in ('migrations', 'installation')
            and c.relnamespace in ('earmark_private'::regnamespace, 'earmark_paper'::regnamespace)
        group by c.oid, c.relname
    ),
    stated (names, key, is_shared) as (
        values
        (
            '{config, settings, channels, saga_definitions, instruments, sessions, prices, closes, live_prices, actions,
            changes, calendar_changes, rankings, alert_groups}'::text[], 'null', true
        ),
        -- A node accepts an event of any key, so its repeat may come to either half.
        ('{published_events}', 'null', true),
        ('{operator_actions, unreadable_reports, deferred_reports, saga_tallies, step_tallies}', 'null', false),
        ('{halts, limits}', 'nullif(t.account_id, '''')', true),
        (
            '{halt_searches}',
            '(select nullif(h.account_id, '''') from earmark_private.halts as h where h.halt_id = t.halt_id)', true
        ),
        ('{sagas}', 't.business_id', false),
        ('{messages}', 'earmark_private.key_of_message(t.owner_kind, t.key, t.kind, t.payload)', false)
    )
    select
        t.oid::regclass,
        case
            when s.key is not null then s.key
            when t.required @> '{owner_kind, owner_id}' then 'earmark_private.key_of_owner(t.owner_kind, t.owner_id)'
            when t.required @> '{account_id}' then 'nullif(t.account_id, '''')'
            when t.required @> '{saga_id}'
                then '(select s.business_id from earmark_private.sagas as s where s.saga_id = t.saga_id)'
        end,
        coalesce(s.is_shared, false),
        t.columns
    from tables as t
    left join stated as s on t.name = any(s.names)
    order by array_position('{accounts, sagas, channels, halts, incidents}', t.name), t.name;
$$;
