create or replace function earmark_private.load_order(account_id text, order_id text)
returns earmark_private.orders language plpgsql stable as $$
#variable_conflict use_variable
declare
    stored record;
begin
    -- Null if there is no such order. Read as one value, which costs half of what its many columns would.
    select o as ord into stored
    from earmark_private.orders as o
    where o.account_id = account_id collate "C" and o.order_id = order_id collate "C";
    return stored.ord;
end;
$$;

create or replace function earmark_private.load_current_order(
    context earmark_private.config, account_id text, order_id text
)
returns earmark_private.orders language plpgsql as $$
begin
    perform earmark_private.lock_current_account(context, account_id);
    return earmark_private.load_order(account_id, order_id);
end;
$$;

create or replace function earmark_private.check_order(
    ord earmark_private.orders, order_id text, expected_version integer default null
)
returns void language plpgsql stable as $$
begin
    if ord.order_id is null then
        perform earmark_private.not_found(
            'order_id', order_id, 'Order ids are compared exactly, within their account: see earmark.orders.'
        );
    elsif expected_version <> ord.version then
        raise exception 'expected_version must be %, the version of order %, got %',
            ord.version, earmark_private.quoted(ord.order_id), expected_version
            using errcode = 'MK004', hint = 'The order has changed. Read it again, and decide again.';
    end if;
end;
$$;

create or replace function earmark_private.load_for(
    context earmark_private.config, requests earmark_private.request[], unlocked text[]
)
returns table (
    account earmark_private.accounts, stored_order earmark_private.orders,
    holding earmark_private.positions, earlier earmark_private.reports, has_incident boolean,
    account_slot integer, order_slot integer, holding_slot integer, report_slot integer
) language sql stable as $$
    -- For each request, in order, the stored rows that it is about. Requests about one row share a slot.
    -- Planner: each OFFSET keeps a look-up a probe of an index.
    select
        a.account, r.ord, h.holding, e.earlier,
        context.subscribed_to_orders and exists (
            select from earmark_private.incidents as i
            where i.owner_id = r.account_id and i.subject = r.order_id and i.resolved_at is null
            offset 0
        ),
        r.account_slot::integer, r.order_slot::integer, r.holding_slot::integer, r.report_slot::integer
    from (
        select
            n.*, o.ord, o.side, coalesce(o.symbol, n.placed_symbol) as symbol,
            dense_rank() over (order by n.account_slot, coalesce(o.symbol, n.placed_symbol)) as holding_slot
        from (
            select
                k.turn, k.account_id, k.order_id, k.kind, k.report_id,
                dense_rank() over (order by k.account_id) as account_slot,
                dense_rank() over (order by k.account_id, k.order_id) as order_slot,
                dense_rank() over by_report as report_slot,
                first_value(k.symbol) over (
                    partition by k.account_id, k.order_id order by k.symbol is null, k.kind, k.report_id, k.turn
                ) as placed_symbol
            from (
                select
                    u.ordinality as turn, u.account_id, u.order_id, (u.terms).symbol,
                    (u.report).kind, (u.report).report_id
                from unnest(requests) with ordinality as u
            ) as k
            window by_report as (order by k.account_id, k.order_id, k.symbol is null, k.kind, k.report_id)
        ) as n
        left join lateral (
            select ord, ord.symbol, ord.side from earmark_private.orders as ord
            where ord.account_id = n.account_id and ord.order_id = n.order_id
            offset 0
        ) as o on true
        order by n.turn
        offset 0
    ) as r
    left join lateral (
        select acc as account from earmark_private.accounts as acc
        where acc.account_id = r.account_id and r.account_id <> all(unlocked)
        offset 0
    ) as a on true
    left join lateral (
        select p as holding from earmark_private.positions as p
        where p.account_id = r.account_id and p.symbol = r.symbol and (r.kind = 'fill' or r.side = 'sell')
        offset 0
    ) as h on true
    left join lateral (
        select rep as earlier from earmark_private.reports as rep
        where rep.account_id = r.account_id and rep.order_id = r.order_id and rep.kind = r.kind
            and rep.report_id = r.report_id
        order by rep.variant
        limit 1
    ) as e on true
    order by r.turn;
$$;
