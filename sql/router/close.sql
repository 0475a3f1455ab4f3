-- While a split deletes what has moved, the nodes' rows do not add up. Every route asks how many nodes there are.
create or replace function earmark_routes.node_count()
returns integer language plpgsql stable as $$
begin
    raise exception 'the cluster is being split' using errcode = '08006',
        hint = 'Try again. If earmark cluster split was interrupted, run it again.';
end;
$$;
