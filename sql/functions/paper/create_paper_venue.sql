create or replace function earmark.create_paper_venue(channel text, fills_at text default 'last_price')
returns setof earmark.paper_venues rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    existing earmark_private.channels;
begin
    perform earmark_private.checked_id('channel', channel);
    fills_at := earmark_private.checked_keyword('fills_at', fills_at, '{last_price,next_price}');

    perform earmark_private.lock_channels(exclusive => true);
    select * into existing from earmark_private.channels as c where c.channel = channel collate "C";
    if not found then
        perform earmark.create_channel(channel, 'venue');
        update earmark_private.channels as c set fills_at = fills_at where c.channel = channel collate "C";
        update earmark_private.config as c set has_next_price = true where c.only_row and fills_at = 'next_price';
    elsif existing.fills_at is distinct from fills_at then
        perform earmark_private.id_conflict('channel', channel, coalesce(
            'a paper venue that fills at ' || existing.fills_at, 'a channel of kind ' || existing.kind
        ));
    end if;
    return query select * from earmark.paper_venues as v where v.channel = channel collate "C";
end;
$$;

comment on function earmark.create_paper_venue is
'Makes a paper venue, with a leaderboard of its own. A last_price one fills at the fresh price. A next_price one '
'fills at the first price that is dated after the order, so nobody trades on what they already know.';
grant execute on function earmark.create_paper_venue to earmark_operator;
