create or replace function earmark_private.checked_setting(setting earmark_private.settings, value text)
returns text language plpgsql stable set intervalstyle = 'postgres' as $$
declare
    size numeric;
begin
    -- A setting's value as it is stored, or MK001.
    begin
        if setting.type = 'boolean' and value is not null then
            return case when value::boolean then 'on' else 'off' end;
        elsif setting.default_value = 'never' and lower(btrim(value) collate "C") = 'never' then
            return 'never';
        elsif setting.type = 'interval' then
            size := extract(epoch from value::interval);
        elsif setting.type = 'integer' then
            size := value::bigint;
        else
            size := value::numeric;
        end if;
    exception when data_exception then
        size := null;
    end;
    if size between setting.minimum and setting.maximum and min_scale(size) <= 18 then
        return btrim(earmark_private.plain_text(value));
    end if;
    return earmark_private.invalid(
        'the value of ' || setting.name,
        case setting.type
            when 'boolean' then 'on or off'
            when 'interval' then format('an interval of %s to %s seconds', setting.minimum, setting.maximum)
            when 'integer' then format('a whole number from %s to %s', setting.minimum, setting.maximum)
            else format('a number from %s to %s', setting.minimum, setting.maximum)
        end,
        earmark_private.quoted(value),
        format('Its default is %L.', setting.default_value)
    );
end;
$$;

create or replace function earmark.configure(name text, value text)
returns setof earmark.settings rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    setting earmark_private.settings;
begin
    select * into setting from earmark_private.settings as s where s.name = lower(btrim(name) collate "C");
    if not found then
        perform earmark_private.invalid(
            'name', 'the name of a setting', earmark_private.quoted(name), 'earmark.settings lists them.'
        );
    end if;
    value := earmark_private.checked_setting(setting, value);

    perform from earmark_private.config as c where c.only_row for update;
    update earmark_private.settings as s set value = value where s.name = setting.name;
    perform earmark_private.refresh_config();
    if setting.name in ('live_price_max_age', 'end_of_day_price_max_age') then
        perform earmark_paper.note_change(symbol => null);  -- any stale price may be fresh again
    end if;
    perform earmark_private.record_action('configure', setting.name, value);
    return query select * from earmark.settings as s where s.name = setting.name;
end;
$$;

comment on function earmark.configure is 'Changes a setting for the whole database.';
grant execute on function earmark.configure to earmark_operator;
