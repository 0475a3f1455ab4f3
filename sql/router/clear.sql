-- Drops the routes. The public views are stubs by now, and nothing else of the router's own stands on the routes.
do $$
declare
    dependants text;
begin
    select string_agg(distinct pg_describe_object(d.classid, d.objid, 0), ', ') into dependants
    from pg_depend as d
    where d.deptype = 'n' and d.classid <> 'pg_user_mapping'::regclass
        and (pg_identify_object_as_address(d.refclassid, d.refobjid, 0)).object_names[1] ~ '^earmark_(routes|node_\d+)\M'
        and (pg_identify_object_as_address(d.classid, d.objid, 0)).object_names[1] !~ '^earmark_routes\M';
    if dependants is not null then
        raise exception 'the router cannot be built, because these depend on its private parts: %', dependants
            using errcode = 'MK007', hint = 'Base them on the schema earmark.';
    end if;
end;
$$;

drop schema if exists earmark_routes cascade;
create schema earmark_routes;
