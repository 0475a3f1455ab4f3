-- The part of the writer that a plain order does without.

create or replace function earmark_private.write_conditions(change earmark_private.changes)
returns boolean language plpgsql as $$
declare
    ord earmark_private.orders;
begin
    -- What only stops, linked orders, next_price venues and a changed calendar need. Speed: each column in
    -- write_changes' own update costs every order.
    update earmark_private.orders as stored
    set
        waits_for = o.waits_for, stop_price = o.stop_price, pending_stop = o.pending_stop,
        triggered_at = o.triggered_at, prices_after = o.prices_after, covered_quantity = o.covered_quantity,
        placed_quantity = o.placed_quantity, placed_limit = o.placed_limit, placed_stop = o.placed_stop,
        market_cap = o.market_cap, budget = o.budget, heard_unsent = o.heard_unsent,
        cancel_asked_at = o.cancel_asked_at, amend_asked_at = o.amend_asked_at, day_ends_at = o.day_ends_at,
        deadline_after = o.deadline_after
    from unnest(change.orders) as o
    where stored.account_id = any(array[o.account_id]) and stored.order_id = o.order_id
        and (earmark_private.is_conditional(o) or o.next_price or stored.day_ends_at is distinct from o.day_ends_at);

    foreach ord in array change.new_orders || change.orders loop
        if ord.next_price or ord.stop_price is not null then
            perform earmark_paper.note_order(ord);
        end if;
        if ord.version = 1 and ord.live and coalesce(ord.parent_order_id, ord.oco_with) is not null then
            insert into earmark_private.followers (account_id, leader_id, order_id)
            select ord.account_id, unnest(array_remove(array[ord.parent_order_id, ord.oco_with], null)), ord.order_id;
            update earmark_private.orders as leader set has_followers = true
            where leader.account_id = ord.account_id and leader.order_id = coalesce(ord.oco_with, ord.parent_order_id)
                and leader.has_followers is null;
        end if;
    end loop;
    return true;
end;
$$;

create or replace function earmark_private.tell_others(context earmark_private.config, change earmark_private.changes)
returns boolean language plpgsql as $$
declare
    done boolean;
begin
    -- What follows from rows that are written. Most changes need none of it.
    if context.has_halts then
        perform earmark_private.list_halted_orders(context, change.new_orders || change.orders);
    end if;
    if context.has_statements then
        perform earmark_private.note_fact(context, f.account_id, min(f.venue_time))
        from unnest(change.new_reports || change.reports) as f
        where f.kind = 'fill'
        group by f.account_id;
    end if;
    if change.has_conditions then
        done := earmark_private.write_conditions(change);
    end if;
    if context.has_order_steps and change.orders is not null then
        done := earmark_private.note_stepped_orders(context, change.orders);
    end if;
    if change.reopened is not null then
        perform earmark_paper.note_reopened(o.account_id, o.order_id, o.venue_options)
        from unnest(change.reopened) as o;
    end if;
    if change.events is not null then
        perform earmark_private.emit_event(
            context, e.topic, e.account_id, (
                select to_jsonb(o) - '{placed_at,release_due_at,expires_at,triggered_at}'::text[]
                    - '{waiting_for,needs_attention,venue_options}'::text[]
                from earmark.orders as o
                where o.account_id = e.account_id and o.order_id = e.order_id
            ) || e.details
        )
        from unnest(change.events) as e;
    end if;
    return true;
end;
$$;
