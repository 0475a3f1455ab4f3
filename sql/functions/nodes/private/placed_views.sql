-- postgres_fdw can send a node no question with a query, only a view's name. So a router reads each public view under a
-- name that says which node it expects, such as accounts_on_0_of_2. Once a split has changed the node's place, the
-- views of the old place raise, even for a query that would find no row. A single installation has none of them.

create or replace function earmark_private.make_placed_views(cluster_id uuid, node integer, node_count integer)
returns void language plpgsql as $$
declare
    source record;
    placed text;
begin
    for source in
        select c.relname, c.relowner::regrole as role from pg_catalog.pg_class as c
        where c.relnamespace = 'earmark'::regnamespace and c.relkind = 'v'
    loop
        placed := format('earmark_private.%I', format('%s_on_%s_of_%s', source.relname, node, node_count));
        -- As its invoker, so that the public view's grants have the last word.
        execute format(
            'create or replace view %s with (security_invoker) as '
            'select * from earmark.%I where (select earmark_private.has_place(%L, %s, %s))',
            placed, source.relname, cluster_id, node, node_count
        );
        execute format('alter view %s owner to %s', placed, source.role);
        execute format('grant select on %s to earmark_reader, earmark_feed, earmark_worker', placed);
    end loop;
end;
$$;

-- Each install defines them again, for the node's place and for each that it may have had before.
select earmark_private.make_placed_views(c.cluster_id, c.node, 1 << s.splits)
from earmark_private.config as c
cross join generate_series(0, 6) as s (splits)
where 1 << s.splits between c.node + 1 and c.node_count;
