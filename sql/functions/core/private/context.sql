create or replace function earmark_private.context()
returns earmark_private.config language plpgsql stable as $$
declare
    stored record;
    context earmark_private.config;
begin
    -- The settings and the time, read once a call and handed down as `context`. Speed: a row costs less to read
    -- as one value than by its columns.
    select c as config into stored from earmark_private.config as c where c.only_row;
    context := stored.config;
    context.clock := coalesce(context.clock, clock_timestamp());
    return context;
end;
$$;

-- Declared here because views of every subject read it.
create or replace function earmark.clock()
returns timestamptz language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
    return (earmark_private.context()).clock;
end;
$$;

comment on function earmark.clock is
'The time that all of Earmark goes by: the server''s, unless set_clock has frozen it.';

grant execute on function earmark.clock to earmark_reader, earmark_feed, earmark_worker;

create or replace function earmark_private.refresh_config()
returns void language plpgsql as $$
declare
    copied text;
    typed jsonb;
begin
    -- Copies each setting for which config has a column of the same name.
    select
        string_agg(quote_ident(s.name), ', '),
        jsonb_object_agg(s.name, case s.type
            when 'interval' then
                extract(epoch from nullif(coalesce(s.value, s.default_value), 'never')::interval) || ' seconds'
            else coalesce(s.value, s.default_value)
        end)
    into copied, typed
    from earmark_private.settings as s
    inner join pg_attribute as a on a.attrelid = 'earmark_private.config'::regclass and s.name = a.attname::text;
    execute format(
        'update earmark_private.config as c set (%1$s) = (select %1$s from jsonb_populate_record(c, $1))'
        ' where c.only_row', copied
    ) using typed;
end;
$$;
