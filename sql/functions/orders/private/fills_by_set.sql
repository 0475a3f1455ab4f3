-- Many fills at once. The decisions are the single call's own functions; only the loading and the writing
-- are by set. A fill that needs more than booking (a repeat, an objection, an incident, a first position, a
-- checkpoint) is left for the single call.

-- Books the plain ones among fills that are each for another account, and returns their accounts.
create or replace function earmark_private.book_wave(context earmark_private.config, fills earmark_private.reports[])
returns setof text language plpgsql as $$
declare
    change record;
begin
    for change in
        -- OFFSET 0 has each decision made once, and handed on without a copy. Rows are looked up one by one, and written
        -- by their place: a join that was planned while a table was small would go on reading all of it.
        with loaded as (
            select
                a.account_at, o.order_at, h.position_at, a.account, o.before, h.held_before,
                earmark_private.booking_for(o.before, f) as booking
            from unnest(fills) as f
            cross join lateral (
                select acc.ctid as account_at, acc as account from earmark_private.accounts as acc
                where acc.account_id = f.account_id and not earmark_private.lacks_cash(acc)
                offset 0
            ) as a
            cross join lateral (
                select ord.ctid as order_at, ord as before, ord.symbol from earmark_private.orders as ord
                where ord.account_id = f.account_id and ord.order_id = f.order_id
                    and not earmark_private.is_troubled(ord) and not earmark_private.has_totals(ord)
                offset 0
            ) as o
            cross join lateral (
                select p.ctid as position_at, p as held_before from earmark_private.positions as p
                where p.account_id = f.account_id and p.symbol = o.symbol and not earmark_private.lacks_shares(p)
                offset 0
            ) as h
            where not exists (select from earmark_private.same_id_as(f) offset 0)
            offset 0
        ),

        decided as (
            select
                l.account_at, l.order_at, l.position_at, l.account, l.before, l.held_before,
                earmark_private.cause_of(l.booking) as cause,
                earmark_private.derived(earmark_private.with_booking(l.before, l.booking)) as after,
                earmark_private.booked(l.booking, (l.held_before).symbol) as fill
            from loaded as l
            where (earmark_private.objection_to_booking(l.before, l.booking)).kind is null
            offset 0
        ),

        moved as (
            select
                d.account_at, d.order_at, d.position_at, d.before, d.after, d.fill, d.cause, d.held_before,
                earmark_private.account_after(d.account, d.before, d.after) as account,
                earmark_private.with_shares(
                    d.held_before, (d.after).reserved_quantity - (d.before).reserved_quantity, (d.fill).venue_time, 1,
                    earmark_private.shares_gained(d.before, d.after), (d.after).spent - (d.before).spent
                ) as holding
            from decided as d
            offset 0
        ),

        plain as materialized (
            select
                m.account_at, m.order_at, m.position_at, m.account, m.holding, m.fill, step,
                (m.after).version, (m.after).state, (m.after).live, (m.after).heard, (m.after).reserved,
                (m.after).reserved_quantity, (m.after).filled_quantity, (m.after).notional, (m.after).spent,
                case when errands.due then m.before end as before, case when errands.due then m.after end as after,
                m.cause, errands.due as has_errands
            from moved as m
            cross join earmark_private.step_of(context, m.account, m.before, m.after, m.cause) as step
            cross join lateral (values (context.subscribed_to_orders or earmark_private.has_errands(m.before)))
                as errands (due)
            where not earmark_private.is_troubled(m.after) and not earmark_private.lacks_cash(m.account)
                and not earmark_private.lacks_shares(m.holding)
                and not earmark_private.needs_checkpoint(m.held_before, m.holding)
        ),

        reports as (
            insert into earmark_private.reports (
                account_id, order_id, kind, report_id, variant, stray, vouched_time, vouched_price, venue_time,
                quantity, price, fee, symbol, booked_quantity, booked_price, booked_fee, status, received_at
            )
            select
                f.account_id, f.order_id, f.kind, f.report_id, f.variant, f.stray, f.vouched_time, f.vouched_price,
                f.venue_time, f.quantity, f.price, f.fee, f.symbol, f.booked_quantity, f.booked_price, f.booked_fee,
                'applied', context.clock
            from unnest(array(select p.fill from plain as p)) as f
        ),

        steps as (insert into earmark_private.steps select * from unnest(array(select p.step from plain as p))),

        orders as (
            update earmark_private.orders as o
            set
                version = p.version, state = p.state, live = p.live, heard = p.heard, reserved = p.reserved,
                reserved_quantity = p.reserved_quantity, filled_quantity = p.filled_quantity, notional = p.notional,
                spent = p.spent
            from plain as p
            where o.ctid = p.order_at and o.version = p.version - 1
        ),

        accounts as (
            update earmark_private.accounts as a
            set
                spent = n.spent, reserved = n.reserved, entries = n.entries, filled_orders = n.filled_orders,
                cancelled_orders = n.cancelled_orders
            from plain as p, lateral (select (p.account).*) as n
            where a.ctid = p.account_at
        ),

        positions as (
            update earmark_private.positions as h
            set
                quantity = n.quantity, reserved_quantity = n.reserved_quantity, trades = n.trades,
                last_traded_at = n.last_traded_at, stale_from = n.stale_from, cost = n.cost,
                realized_pnl = n.realized_pnl
            from plain as p, lateral (select (p.holding).*) as n
            where h.ctid = p.position_at
        )

        select (p.account).account_id, (p.account).venue, p.before, p.after, p.cause, p.has_errands from plain as p
    loop
        if change.has_errands then
            perform earmark_private.follow_up(context, change.venue, change.before, change.after, change.cause);
        end if;
        return next change.account_id;
    end loop;
end;
$$;

-- Returns the ordinals of the fills that it booked. Each account's fills keep their order: its first goes in
-- the first wave, and so on until one is left for the single call, which then gets the account's rest too.
create or replace function earmark_private.book_fills(context earmark_private.config, fills earmark_private.reports[])
returns integer[] language plpgsql as $$
declare
    wave record;
    booked integer[] := array[]::integer[];
    accounts text[];
    ordinals integer[];
    wave_fills earmark_private.reports[];
begin
    perform earmark.lock_accounts(array(select f.account_id from unnest(fills) as f));
    for wave in
        select array_agg(f.ordinal) as ordinals, array_agg(f.account_id) as accounts
        from (
            select
                u.ordinality::integer as ordinal, u.account_id,
                row_number() over (partition by u.account_id order by u.ordinality) as turn
            from unnest(fills) with ordinality as u
        ) as f
        group by f.turn
        order by f.turn
    loop
        select array_agg(fills[w.ordinal]) into wave_fills
        from unnest(wave.ordinals, wave.accounts) as w (ordinal, account_id)
        where accounts is null or w.account_id in (select unnest(accounts));
        exit when coalesce(cardinality(wave_fills), 0) < 3;  -- fewer are quicker one by one

        accounts := array(select earmark_private.book_wave(context, wave_fills));
        ordinals := array(
            select w.ordinal
            from unnest(wave.ordinals, wave.accounts) as w (ordinal, account_id)
            where w.account_id in (select unnest(accounts))
        );
        booked := booked || ordinals;
    end loop;
    return booked;
end;
$$;
