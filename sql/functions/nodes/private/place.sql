-- What a node refuses. Triggers do it, which only a node has: a single installation pays nothing, and a call that began
-- before a split is still judged by the place that the node has when it writes.

create or replace function earmark_private.check_is_own(argument text, key text, node integer, node_count integer)
returns void language plpgsql stable as $$
declare
    home constant integer := earmark_private.node_among(key, node_count);
begin
    if home <> node then
        raise exception '% % belongs to node %, and this is node %', argument, earmark_private.quoted(key), home, node
            using errcode = 'MK007', hint = 'Call the router, or the node that earmark.node_of names.';
    end if;
end;
$$;

create or replace function earmark_private.refuse_others_account()
returns trigger language plpgsql as $$
begin
    perform earmark_private.check_is_own('account_id', new.account_id, tg_argv[0]::integer, tg_argv[1]::integer);
    return new;
end;
$$;

create or replace function earmark_private.refuse_others_saga()
returns trigger language plpgsql as $$
begin
    perform earmark_private.check_is_own('business_id', new.business_id, tg_argv[0]::integer, tg_argv[1]::integer);
    return new;
end;
$$;

create or replace function earmark_private.refuse_in_cluster()
returns trigger language plpgsql as $$
begin
    raise exception 'a cluster has no %', tg_argv[0] using errcode = 'MK007', hint = tg_argv[1];
end;
$$;

create or replace function earmark_private.obstacle_to_joining()
returns text language sql stable as $$
    select case
        when exists (select from earmark_private.channels as c where c.kind = 'orders')
            or exists (select from earmark_private.order_steps)
            then 'its sagas place orders, or have done so, and a saga may be on another node than the account'
        when exists (select from earmark_private.statements as s where s.account_id = '')
            then 'it has statements of a whole venue, which no node could compare with its own accounts'
    end;
$$;

create or replace function earmark_private.last_incident_id()
returns bigint language sql as $$
    select s.last_value from earmark_private.incidents_incident_id_seq as s;
$$;

create or replace function earmark_private.take_place(
    cluster_id uuid, node integer, node_count integer, last_incident_id bigint
)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    guard constant text := 'create or replace trigger only_own before insert on earmark_private.%I for each row '
        'execute function earmark_private.%I(%s, %s)';
    obstacle text;
begin
    -- last_incident_id is the highest of the whole cluster.
    execute format(guard, 'accounts', 'refuse_others_account', node, node_count);
    execute format(guard, 'sagas', 'refuse_others_saga', node, node_count);
    create or replace trigger no_order_steps before insert on earmark_private.channels
    for each row when (new.kind = 'orders') execute function earmark_private.refuse_in_cluster(
        'channels of kind orders', 'A saga may be on another node than the account. Let a participant place the order.'
    );
    create or replace trigger no_venue_statements before insert on earmark_private.statements
    for each row when (new.account_id = '') execute function earmark_private.refuse_in_cluster(
        'statements of a whole venue', 'No node has all of a venue''s accounts. Pass account_id.'
    );
    obstacle := earmark_private.obstacle_to_joining();
    if obstacle is not null then
        raise exception 'database % cannot be a node: %', earmark_private.quoted(current_database()), obstacle
            using errcode = 'MK007', hint = 'Keep it as a single installation.';
    end if;

    update earmark_private.config as c
    set cluster_id = cluster_id, node = node, node_count = node_count
    where c.only_row;
    perform earmark_private.make_placed_views(cluster_id, node, node_count);
    -- Each node takes its incidents' ids from a remainder of its own.
    execute format(
        'alter sequence earmark_private.incidents_incident_id_seq increment by %s restart with %s', node_count,
        (greatest(last_incident_id, earmark_private.last_incident_id()) / node_count + 1) * node_count + node
    );
end;
$$;
