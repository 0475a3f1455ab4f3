-- The writer's updates name their columns, for speed, and so would drop a change to any other in silence. In these
-- tests it is wrapped, and every step of every order must be stored exactly as it was decided.
create schema writer_test authorization app_owner;
alter function earmark_private.write_changes set schema writer_test;
alter function writer_test.write_changes rename to unchecked;

create function earmark_private.write_changes(
    context earmark_private.config, change earmark_private.changes, routine earmark_private.orders default null
) returns boolean language plpgsql as $$
declare
    decided earmark_private.orders;
    stored earmark_private.orders;
begin
    perform writer_test.unchecked(context, change, routine);
    foreach decided in array coalesce(change.orders, '{}') loop
        stored := earmark_private.load_order(decided.account_id, decided.order_id);
        if stored is distinct from decided then
            raise assert_failure using message = format(
                'order %s was decided as %s, and stored as %s', decided.order_id, to_jsonb(decided), to_jsonb(stored)
            );
        end if;
    end loop;
    return true;
end;
$$;
revoke all on function earmark_private.write_changes from public;
alter function earmark_private.write_changes owner to app_owner;
