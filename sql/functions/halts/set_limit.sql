create or replace function earmark.set_limit(name text, value numeric default null, account_id text default null)
returns setof earmark.limits rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    holder text collate "C" := coalesce(account_id, '');
begin
    name := earmark_private.checked_keyword('name', name, '{order_value,position_value,open_orders,price_band}');
    if value is not null then
        value := earmark_private.checked_non_negative('value', value);
    end if;
    if name = 'open_orders' and value <> trunc(value) then
        perform earmark_private.invalid('value', 'a whole number for open_orders', value::text, 'It counts orders.');
    end if;
    if account_id is not null then
        perform earmark_private.check_account_exists(account_id);
    end if;

    perform from earmark_private.config as c where c.only_row for update;
    delete from earmark_private.limits as l where l.account_id = holder and l.name = name collate "C";
    insert into earmark_private.limits (account_id, name, value) select holder, name, value where value is not null;
    update earmark_private.config set has_limits = exists (select from earmark_private.limits) where only_row;
    perform earmark_private.record_action('set_limit', concat_ws(' ', name, account_id), value::text);
    return query
    select * from earmark.limits as l where l.name = name collate "C" and coalesce(l.account_id, '') = holder;
end;
$$;

comment on function earmark.set_limit is
'Sets order_value, position_value, open_orders or price_band, for one account or for all that have none of their own. '
'An order past a limit is rejected with over_limit, and such an amendment is MK007. A null value removes the limit, '
'and returns no row.';
grant execute on function earmark.set_limit to earmark_operator;
