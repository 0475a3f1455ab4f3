-- What a router asks a node, under the caller's own login. A miss raises nothing, since an error would cost the router
-- its connection.

create or replace function earmark_private.has_place(cluster_id uuid, node integer, node_count integer)
returns boolean language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    actual record;
begin
    -- True, or raises. To a router, a node that is not the one it expects is as good as down: it would answer for only
    -- some of the owners, or for those of another node too.
    select c.cluster_id, c.node, c.node_count into actual from earmark_private.config as c where c.only_row;
    if (actual.cluster_id, actual.node, actual.node_count) is distinct from (cluster_id, node, node_count) then
        raise exception 'the database at the address of node % of % is %', node, node_count, case
            when actual.cluster_id is distinct from cluster_id or actual.node is null then 'no node of this cluster'
            else format('node %s of %s', actual.node, actual.node_count)
        end using errcode = '08006',
            hint = 'The router or the node is from before a split, or the address is wrong. earmark cluster create, '
            'with all of the nodes, mends a router.';
    end if;
    return true;
end;
$$;

create or replace function earmark_private.known_messages(message_ids uuid[])
returns setof uuid language sql stable security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off as $$
    select m.message_id from earmark_private.messages as m where m.message_id = any(message_ids)
    union
    select h.message_id from earmark_private.saga_history as h where h.message_id = any(message_ids);
$$;

create or replace function earmark_private.known_incidents(incident_ids bigint[])
returns setof bigint language sql stable set search_path = pg_catalog, pg_temp as $$
    select i.incident_id from earmark.incidents as i where i.incident_id = any(incident_ids);
$$;

create or replace function earmark_private.named_at(account_id text, order_id text, ref text)
returns timestamptz language sql stable security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off as $$
    -- When the venue last gave the order this id, by which find_order chooses. Null for a ref of Earmark's own.
    select max(r.received_at) from earmark_private.reports as r
    where r.venue_order_id = named_at.ref collate "C" and not r.unmatched
        and r.account_id = named_at.account_id collate "C" and r.order_id = named_at.order_id collate "C";
$$;

create or replace function earmark_private.halt_named(halt_id text)
returns setof earmark.halts language sql stable set search_path = pg_catalog, pg_temp as $$
    select * from earmark.halts as h where h.halt_id = halt_named.halt_id collate "C";
$$;

create or replace function earmark_private.action_named(action_id text)
returns setof earmark.corporate_actions language sql stable set search_path = pg_catalog, pg_temp as $$
    select * from earmark.corporate_actions as x where x.action_id = action_named.action_id collate "C";
$$;

create or replace function earmark_private.definitions_named(name text)
returns setof earmark.saga_definitions language sql stable set search_path = pg_catalog, pg_temp as $$
    select * from earmark.saga_definitions as d where d.name = definitions_named.name collate "C";
$$;

create or replace function earmark_private.could_drop_channel(channel text)
returns boolean language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
    -- Drops the channel and takes that back, so it raises what drop_channel would. False if there is no such channel.
    perform earmark.drop_channel(channel);
    raise sqlstate 'MKTRY';
exception
    when sqlstate 'MKTRY' then return true;
    when sqlstate 'MK002' then return false;
end;
$$;

create or replace function earmark_private.shared_digests()
returns jsonb language sql stable security definer
set search_path = pg_catalog, pg_temp set timezone = 'UTC' set jit = off as $$
    -- A number for each thing that all nodes should have alike. Live prices are left out: they never stand still.
    select jsonb_object_agg(d.subject, d.digest)
    from (
        select shared.subject, sum(jsonb_hash_extended(shared.fact, 0)) as digest
        from (
            select 'release' as subject, to_jsonb(i.checksum) as fact from earmark_private.installation as i
            union all
            select 'cluster', jsonb_build_array(c.cluster_id, c.node_count) from earmark_private.config as c
            union all
            select 'settings', jsonb_build_array(s.name, s.value) from earmark.settings as s
            union all
            select 'clock', jsonb_build_array(c.clock) from earmark_private.config as c
            union all
            select 'channels', to_jsonb(c) from earmark_private.channels as c
            union all
            select 'saga_definitions', to_jsonb(d) - 'defined_at' from earmark.saga_definitions as d
            union all
            select 'instruments', to_jsonb(i) - 'unsearched_since' from earmark_private.instruments as i
            union all
            select 'sessions', to_jsonb(s) from earmark_private.sessions as s
            union all
            select 'closes', jsonb_build_array(p.symbol, p.as_of, p.price)
            from earmark_private.prices as p where p.kind = 'end_of_day'
            union all
            select 'halts', jsonb_build_array(h.halt_id, h.venue, h.symbol, h.cancel)
            from earmark_private.halts as h where coalesce(h.account_id, '') = '' and h.lifted_at is null
            union all
            select 'limits', to_jsonb(l) from earmark_private.limits as l where l.account_id = ''
            union all
            select 'rankings', jsonb_build_array(r.venue, extract(epoch from r.renew_every))
            from earmark_private.rankings as r
            union all
            select 'corporate_actions', to_jsonb(a) - '{recorded_at,recorded_by}'::text[]
            from earmark.corporate_actions as a where a.voided_at is null
        ) as shared
        group by shared.subject
    ) as d;
$$;

grant execute on function earmark_private.has_place to earmark_reader, earmark_feed, earmark_worker;
grant execute on function earmark_private.known_messages to earmark_venue, earmark_worker;
grant execute on function earmark_private.named_at, earmark_private.shared_digests to earmark_reader;
grant execute on function
earmark_private.known_incidents, earmark_private.halt_named, earmark_private.definitions_named,
earmark_private.action_named, earmark_private.could_drop_channel
to earmark_operator;
