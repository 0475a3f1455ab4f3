-- STABLE, so that every check sees one snapshot while trading goes on. Planned anew for each call, so
-- that one account's check reads one account's rows. With no nested loops, so that a wrong estimate cannot make it
-- quadratic.
create or replace function earmark.check_invariants(account_id text default null)
returns setof earmark.violation language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set plan_cache_mode = force_custom_plan set jit = off
set enable_nestloop = off as $$
declare
    only_account text collate "C" := account_id;
begin
    -- The checks share nothing with the writers but the pure rules from an order's summary to its state, and those
    -- that say which corporate actions lie between two times.
    if account_id is not null then
        perform earmark_private.check_account_exists(account_id);
    end if;
    return query select * from earmark_private.check_accounts(only_account);
    return query select * from earmark_private.check_orders(only_account);
    return query select * from earmark_private.check_deadlines(only_account);
    return query select * from earmark_private.check_summaries(only_account);
    return query select * from earmark_private.check_terms(only_account);
    return query select * from earmark_private.check_totals(only_account);
    return query select * from earmark_private.check_fills(only_account);
    return query select * from earmark_private.check_corrections(only_account);
    return query select * from earmark_private.check_positions(only_account);
    return query select * from earmark_private.check_costs(only_account);
    return query select * from earmark_private.check_actions(only_account);
    return query select * from earmark_private.check_ledger(only_account);
end;
$$;

comment on function earmark.check_invariants is
'Recomputes the books of one account, or of all, from the stored reports, transfers, corporate actions and ledger '
'entries. Returns a row for each invariant that is broken, so none when they hold. It takes no locks.';
grant execute on function earmark.check_invariants to earmark_reader;
