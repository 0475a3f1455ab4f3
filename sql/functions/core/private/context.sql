create or replace function earmark_private.context()
returns earmark_private.config language plpgsql stable as $$
declare
    context earmark_private.config;
begin
    -- The settings and the time, read once a call and handed down as `context`.
    select * into context from earmark_private.config as c where c.only_row;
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
returns void language sql as $$
    update earmark_private.config as c
    set (
        late_fill_window, live_price_max_age, end_of_day_price_max_age, market_order_deadline,
        market_buy_margin, fee_reserve_rate, failures_before_incident, unanswered_incident_after, allow_set_clock
    ) = (
        select
            t.late_fill_window, t.live_price_max_age, t.end_of_day_price_max_age, t.market_order_deadline,
            t.market_buy_margin, t.fee_reserve_rate, t.failures_before_incident, t.unanswered_incident_after,
            t.allow_set_clock
        from jsonb_populate_record(c, (
            select jsonb_object_agg(s.name, case s.type
                when 'interval' then extract(epoch from coalesce(s.value, s.default_value)::interval) || ' seconds'
                else coalesce(s.value, s.default_value)
            end)
            from earmark_private.settings as s
        )) as t
    )
    where c.only_row;
$$;
