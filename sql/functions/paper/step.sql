create or replace function earmark_paper.step(account_id text default null)
returns integer language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    everything constant integer := 2147483647;
    context earmark_private.config := earmark_private.context();
    turn earmark_paper.turn;
    turns integer := 0;
begin
    -- There is no exception block: after a place_order in the same transaction it would make a multixact. So a
    -- fault is the caller's to see, and orders that the sweep has found failing are left to the sweep.
    if account_id is not null and not exists (select from earmark.lock_accounts(array[account_id])) then
        -- The engine refuses a malformed or unknown account_id, in its own words.
        perform from earmark.check_invariants(account_id);
    end if;
    if context.has_channel_roles then
        perform earmark_private.check_channel_role(context, a.venue)
        from earmark_private.accounts as a
        where a.account_id = account_id collate "C" and earmark_private.is_paper_venue(a.venue);
    end if;
    loop
        foreach turn in array earmark_paper.begin_pass(everything, account_id, retry => false) loop
            turns := turns + earmark_paper.take_turn(turn.account_id, turn.order_id)::integer;
        end loop;
        -- An answer lets through the amendment or cancel that waited behind it.
        exit when turns = 0 or earmark_paper.collect_mail(everything, account_id) = 0;
    end loop;
    return turns;
end;
$$;

comment on function earmark_paper.step is
'Runs the paper venues now, for one account or for all that are not locked: answers messages, triggers stops, and '
'fills what the prices allow. The sweep does the same by itself. Returns how many turns orders took; '
'above 0, another step may find more, such as the rest of a partial fill.';
grant execute on function earmark_paper.step to earmark_client;
