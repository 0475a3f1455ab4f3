-- Lists that are split by node. Each part runs in one transaction on its node, and all parts run side by side.

create function earmark_routes.batch_parts(
    nodes integer[], parts jsonb[], out node integer, out ordinal integer, out outcome text, out detail text,
    out result jsonb
)
returns setof record language plproxy as $$
    cluster 'earmark_nodes'; split nodes, parts; run on nodes;
    select ($1)[1] as node, r.ordinal, r.outcome, r.detail, null::jsonb as result from earmark.batch(($2)[1]) as r;
$$;

create function earmark_routes.try_batch_parts(
    nodes integer[], parts jsonb[], out node integer, out ordinal integer, out outcome text, out detail text,
    out result jsonb
)
returns setof record language plproxy as $$
    cluster 'earmark_nodes'; split nodes, parts; run on nodes;
    select ($1)[1] as node, r.ordinal, r.outcome, r.detail, r.result from earmark.try_batch(($2)[1]) as r;
$$;

create function earmark_routes.reply_parts(
    nodes integer[], parts jsonb[], out node integer, out ordinal integer, out outcome text
)
returns setof record language plproxy as $$
    cluster 'earmark_nodes'; split nodes, parts; run on nodes;
    select ($1)[1] as node, r.n::integer as ordinal, r.outcome
    from earmark.reply_all(($2)[1]) with ordinality as r (outcome, n);
$$;

-- An element of a list, with its place there, and a node that it goes to.
create type earmark_routes.share as (node integer, place integer, element jsonb);

create function earmark_routes.run_shares(function_name text, shares earmark_routes.share[])
returns table (place integer, node integer, outcome text, detail text, result jsonb) language plpgsql as $$
declare
    nodes integer[];
    parts jsonb[];
    error_detail text;
    error_hint text;
begin
    select array_agg(p.node), array_agg(p.part) into nodes, parts
    from (select s.node, jsonb_agg(s.element order by s.place) as part from unnest(shares) as s group by s.node) as p;
    if nodes is null then
        return;
    end if;
    perform earmark_routes.before_write();
    return query
    select min(r.place), r.node, min(r.outcome), min(r.detail), (array_agg(r.result) filter (where r.place is null))[1]
    from (
        -- One grouping and no join, so that no estimate can make it quadratic.
        select
            s.place, s.node, row_number() over (partition by s.node order by s.place) as ordinal, null as outcome,
            null as detail, null::jsonb as result
        from unnest(shares) as s
        union all
        select null, b.* from earmark_routes.batch_parts(nodes, parts) as b where function_name = 'batch'
        union all
        select null, t.* from earmark_routes.try_batch_parts(nodes, parts) as t where function_name = 'try_batch'
        union all
        select null, a.*, null, null from earmark_routes.reply_parts(nodes, parts) as a where function_name = 'reply_all'
    ) as r
    group by r.node, r.ordinal;
exception when others then
    get stacked diagnostics error_detail = pg_exception_detail, error_hint = pg_exception_hint;
    perform earmark_routes.pass_on(null, sqlstate, sqlerrm, error_detail, error_hint);
end;
$$;

create function earmark_routes.shares_of_calls(calls jsonb)
returns earmark_routes.share[] language plpgsql as $$
declare
    clock constant timestamptz := case when calls @> '[{"call": "set_price"}]' then earmark.clock() end;
    -- Unless the clock is frozen, each price is later than the one before: a next_price venue tries each time once.
    tick constant interval := case
        when clock is null or calls -> 1 is null then interval '0'
        when earmark.clock() = clock then interval '0'
        else interval '1 microsecond'
    end;
begin
    -- A call that names no account goes to every node: it is a price or an instrument, or else all refuse it.
    return array(
        select (
            n, c.place, case
                when c.element -> 'call' = '"set_price"' and coalesce(c.element -> 'as_of', 'null') = 'null'
                    then c.element || jsonb_build_object('as_of', clock + (c.place - 1) * tick)
                else c.element
            end
        )::earmark_routes.share
        from jsonb_array_elements(calls) with ordinality as c (element, place)
        cross join lateral (
            select case when jsonb_typeof(c.element -> 'account_id') in ('string', 'number')
                then earmark_routes.node_of(c.element ->> 'account_id')
            end as home
        ) as h
        cross join generate_series(coalesce(h.home, 0), coalesce(h.home, earmark_routes.node_count() - 1)) as n
    );
end;
$$;

create function earmark_routes.run_batch(calls jsonb, wait boolean)
returns setof earmark.try_batch_result language plpgsql set jit = off as $$
declare
    shares earmark_routes.share[];
    missed integer[];
begin
    if jsonb_typeof(calls) is distinct from 'array' or calls -> 10000 is not null then
        -- A node says what is wrong with it.
        return query select * from earmark_routes.try_batch(earmark_routes.first_up(), calls);
        return;
    end if;
    if calls @> '[{"call": "set_price"}]' and not calls @? '$[*].account_id' then
        -- Batches of prices take turns on each node, and must do so in the same order on all. One that may wait for an
        -- account takes no turn here, or it would hold up the feeds.
        perform earmark_routes.take_turn('batch of prices');
    end if;
    shares := earmark_routes.shares_of_calls(calls);
    missed := array(
        select d.node from (select distinct s.node from unnest(shares) as s offset 0) as d
        where not earmark_routes.is_up(d.node)
        order by d.node
    );
    return query
    select distinct on (r.place) r.place, r.outcome, r.detail, r.result
    from (
        select * from earmark_routes.run_shares(
            case when wait then 'batch' else 'try_batch' end,
            array(select s from unnest(shares) as s where s.node <> all(missed))
        )
        union all
        select s.place, s.node, 'error', format('08006: node %s cannot be reached', s.node), null
        from unnest(shares) as s
        where s.node = any(missed)
    ) as r
    order by r.place, r.outcome = 'error' desc, r.node;
    if wait then
        -- To batch's callers an outcome is final, so a node that is down must not be one.
        perform earmark_routes.raise_if_missed(missed, 'only the calls of the other nodes were made');
    end if;
end;
$$;

create function earmark_routes.as_uuid(given text)
returns uuid language plpgsql immutable as $$
begin
    return given::uuid;
exception when invalid_text_representation then
    return null;
end;
$$;
