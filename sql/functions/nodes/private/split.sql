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

create or replace function earmark_private.check_events_can_split(node integer, node_count integer)
returns void language plpgsql stable as $$
declare
    torn text;
begin
    -- An event whose key is a saga's id or a venue's name goes where that is, and the router sends the key's next
    -- event by its hash. Nothing tells which of the two ways a user's event came, so its order could be lost in either.
    select min(m.key) into torn
    from earmark_private.messages as m
    where m.owner_kind = 'event' and not earmark_private.is_own_topic(m.kind)
        and earmark_private.node_among(m.key, node_count) = node
        and earmark_private.node_among(m.key, 2 * node_count) <> coalesce(
            earmark_private.node_among(earmark_private.key_of_owner('event', m.key), 2 * node_count), node
        );
    if torn is not null then
        raise exception 'an event with key % is pending on node %, and after a split a later one could overtake it',
            earmark_private.quoted(torn), node
            using errcode = 'MK007',
            hint = 'Let the subscribers take the events whose key is a saga_id or a venue, and split again.';
    end if;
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
