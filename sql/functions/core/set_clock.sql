create or replace function earmark.set_clock(at timestamptz)
returns timestamptz language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    config earmark_private.config;
begin
    perform earmark_private.optional_time('at', at);
    select * into config from earmark_private.config as c where c.only_row for update;
    if not config.allow_set_clock then
        raise exception 'the clock cannot be set to % while allow_set_clock is off',
            coalesce(earmark_private.iso(at), 'NULL')
            using errcode = 'MK007',
            hint = 'In a test or a backtest: select earmark.configure(''allow_set_clock'', ''on'').';
    end if;

    -- A backtest moves the clock at every tick, so only freezing and freeing go on record.
    if (config.clock is null) <> (at is null) then
        perform earmark_private.record_action('set_clock', coalesce(earmark_private.iso(at), 'free'));
    end if;
    update earmark_private.config as c set clock = at where c.only_row;
    return earmark.clock();
end;
$$;

comment on function earmark.set_clock is
'Freezes the clock for the whole database, or frees it if given NULL. Returns the clock. '
'MK007 unless allow_set_clock is on.';
grant execute on function earmark.set_clock to earmark_operator;
