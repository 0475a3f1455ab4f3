create or replace function earmark_private.has_data()
returns boolean language plpgsql as $$
declare
    target regclass;
    has_rows boolean;
begin
    -- Whether anything has been stored since the install.
    for target in
        select r.target from earmark_private.split_rules() as r
        where r.target::text !~ '\m(config|settings|channels|operator_actions|changes)$'
    loop
        execute format('select exists (select from %s)', target) into has_rows;
        if has_rows then
            return true;
        end if;
    end loop;
    return exists (select from earmark_private.channels as c where c.channel <> 'paper')
        or exists (select from earmark.settings as s where s.value <> s.default_value);
end;
$$;

create or replace function earmark_private.regroup_alerts()
returns void language plpgsql as $$
declare
    group_id bigint;
    successor earmark_private.incidents;
begin
    -- After a split both nodes have each group, and only one has the incident through which it paged. The other pages
    -- anew, or its incidents would stay open after that alert had ended.
    for group_id in
        select g.alert_group_id from earmark_private.alert_groups as g
        where not exists (select from earmark_private.incidents as i where i.incident_id = g.paged_incident_id)
    loop
        select * into successor
        from earmark_private.incidents as i
        where i.alert_group_id = group_id and i.resolved_at is null
        order by i.incident_id
        limit 1;
        if found then
            update earmark_private.alert_groups as g
            set paged_incident_id = successor.incident_id
            where g.alert_group_id = group_id;
            perform earmark_private.raise_alert(earmark_private.context(), successor);
        else
            delete from earmark_private.alert_groups as g where g.alert_group_id = group_id;
        end if;
    end loop;
end;
$$;
