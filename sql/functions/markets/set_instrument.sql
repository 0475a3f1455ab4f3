create or replace function earmark.set_instrument(
    symbol text, calendar text default null, currency text default null, tick_size numeric default null,
    lot_size numeric default null
)
returns setof earmark.instruments rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    instrument earmark_private.instruments;
    stored earmark_private.instruments;
begin
    instrument.symbol := earmark_private.checked_symbol(symbol);
    instrument.calendar := earmark_private.optional_id('calendar', calendar);
    instrument.currency := earmark_private.checked_currency(currency);
    instrument.tick_size := earmark_private.optional_positive('tick_size', tick_size);
    instrument.lot_size := earmark_private.optional_positive('lot_size', lot_size);
    if calendar is not null and (earmark_private.session_for(calendar, '-infinity')).day is null then
        perform earmark_private.not_found(
            'calendar', calendar, 'Load its sessions first, with earmark.set_sessions or `earmark calendar`.'
        );
    end if;

    stored := earmark_private.instrument_of(instrument.symbol);
    instrument.unsearched_since := stored.unsearched_since;
    if stored is distinct from instrument then
        update earmark_private.config as c set has_instruments = true where c.only_row and not c.has_instruments;
        insert into earmark_private.instruments select instrument.*
        on conflict on constraint instruments_pkey do update
        set
            calendar = excluded.calendar, currency = excluded.currency, tick_size = excluded.tick_size,
            lot_size = excluded.lot_size;
        perform earmark_paper.note_change(instrument.symbol, since => '-infinity');  -- other prices may count now
    end if;
    if stored.calendar is distinct from instrument.calendar then
        perform earmark_private.watch_for_races(calendars => '{}', symbols => array[instrument.symbol]);
        perform earmark_private.note_other_calendar(instrument.symbol);
    end if;
    return query select * from earmark.instruments as i where i.symbol = instrument.symbol;
end;
$$;

comment on function earmark.set_instrument is
'Says how a symbol trades: its calendar, its currency, the step of its prices and that of its quantities. Each call '
'sets all four, and NULL clears. New orders are checked against them. MK002 for a calendar that has no session.';
grant execute on function earmark.set_instrument to earmark_feed;
