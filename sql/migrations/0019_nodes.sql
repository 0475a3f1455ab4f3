-- A node's place in a cluster. All is null on a single installation. A copy that a split is still making has its
-- cluster and no place yet, and copy_id tells it from the copies of earlier attempts.
alter table earmark_private.config
add column cluster_id uuid,
add column node integer,
add column node_count integer,
add column copy_id uuid,
add constraint a_node_has_a_place_in_a_cluster check (
    node is null and node_count is null
    or (cluster_id is not null and node between 0 and node_count - 1 and node_count & (node_count - 1) = 0) is true
);

create type earmark.node as (node integer, dsn text);

comment on type earmark.node is 'A node of a cluster, and its address, which has no user and no password.';
