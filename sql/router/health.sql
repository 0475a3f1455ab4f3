create function earmark_routes.health_of_nodes()
returns table (node integer, check_name text, subject text, verdict text, figure numeric, unit text, advice text)
language plpgsql stable as $$
declare
    digests jsonb := '{}'::jsonb;
    missed integer[] := array[]::integer[];
    causes text;
begin
    -- Each node's own checks, and then those of the cluster, whose node is null.
    for asked in 0..earmark_routes.node_count() - 1 loop
        begin
            digests := digests || jsonb_build_object(asked, earmark_routes.shared_digests(asked));
            return query
            select asked, h.check_name, h.subject collate "default", h.verdict, h.figure, h.unit, h.advice collate "default"
            from earmark_routes.health(asked) as h;
        exception when connection_failure then
            missed := missed || asked;
            if sqlerrm not like '%cannot be reached' then
                causes := concat(causes, format(' Node %s answers: %s.', asked, sqlerrm));
            end if;
        end;
    end loop;

    return query
    select
        null::integer, 'node_unreachable', null, case when missed = '{}' then 'ok' else 'critical' end,
        cardinality(missed)::numeric, 'nodes',
        'Node ' || nullif(array_to_string(missed, ' and node '), '') || ' cannot be reached. Calls on its accounts and '
        'sagas fail until it is back, and the other checks leave it out.' || coalesce(causes, '');
    return query
    select
        null::integer, 'nodes_differ', null, case when count(*) = 0 then 'ok' else 'critical' end, count(*)::numeric,
        'subjects', 'The nodes differ in ' || string_agg(s.name, ', ' order by s.name) || '. A call reached only some '
        'of them: repeat it through the router. For the release, run earmark migrate there.'
    from (select distinct jsonb_object_keys(d.value) as name from jsonb_each(digests) as d) as s
    where (select count(distinct coalesce(d.value ->> s.name, '')) from jsonb_each(digests) as d) > 1;
    return query
    select
        null::integer, 'split_unfinished', null, 'critical', 1::numeric, 'splits',
        'Writes are paused. If earmark cluster split is not running, run it again.'
    from earmark_router.cluster as c
    where c.split_stage is not null;
end;
$$;
