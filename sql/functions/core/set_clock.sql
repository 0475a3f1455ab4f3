create or replace function earmark.set_clock(at timestamptz)
returns timestamptz language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    config earmark_private.config;
    real_time timestamptz;
begin
    perform earmark_private.optional_time('at', at);
    select * into config from earmark_private.config as c where c.only_row for update;
    if at is not null and not config.allow_set_clock then
        raise exception 'the clock cannot be set to % while allow_set_clock is off', earmark_private.iso(at)
            using errcode = 'MK007',
            hint = 'In a test or a backtest: select earmark.configure(''allow_set_clock'', ''on'').';
    end if;

    -- A backtest moves the clock at every tick, so only freezing and freeing go on record.
    if (config.clock is null) <> (at is null) then
        perform earmark_private.record_action('set_clock', coalesce(earmark_private.iso(at), 'free'));
    end if;
    update earmark_private.config as c set clock = at where c.only_row;
    real_time := clock_timestamp();
    if coalesce(at, real_time) < coalesce(config.clock, real_time) then
        perform earmark_private.note_clock_set_back();
    end if;
    return earmark.clock();
end;
$$;

comment on function earmark.set_clock is
'Freezes the clock for the whole database, or frees it if given NULL. Returns the clock. '
'Freezing is MK007 unless allow_set_clock is on, and freeing always works.';
grant execute on function earmark.set_clock to earmark_operator;
