create or replace function earmark_private.changes_of_fill(account_id text, order_id text, fill_id text, side text)
returns table (
    kind text, quantity numeric, cash numeric, fee numeric, posted_at timestamptz, reference text, acted_by text
) language plpgsql stable rows 1 security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off as $$
#variable_conflict use_variable
begin
    -- A booked fill as it was first reported, and then what each correction changed. The last ends at what is booked.
    return query
    with fill as (
        select * from earmark_private.reports as f
        where f.account_id = account_id collate "C" and f.order_id = order_id collate "C" and f.kind = 'fill'
            and f.report_id = fill_id collate "C" and f.status = 'applied'
    ),

    versions as (
        select r.*, row_number() over in_order as turn, count(*) over () as turns
        from (
            select * from fill
            union all
            select * from earmark_private.corrections_naming(account_id, order_id, fill_id) as c
            where c.status = 'applied'
        ) as r
        window in_order as (order by r.kind = 'correction', r.venue_time, r.report_id)
    ),

    figures as (
        select
            v.turn, v.kind, v.received_at, v.report_id, v.acted_by, stands.fee,
            case side when 'buy' then 1 else -1 end * stands.quantity - coalesce(stands.fee_quantity, 0) as shares,
            earmark_private.cost_of(side, stands.quantity, stands.price, stands.fee, stands.value) as spent
        from versions as v
        cross join lateral (
            select v.quantity, v.price, v.fee, v.value, v.fee_quantity where v.turn < v.turns
            union all
            select f.booked_quantity, f.booked_price, f.booked_fee, f.booked_value, f.booked_fee_quantity
            from fill as f
            where v.turn = v.turns
        ) as stands
    )

    select
        case g.kind when 'fill' then side else 'correction' end, g.shares - lag(g.shares, 1, 0.0) over in_order,
        lag(g.spent, 1, 0.0) over in_order - g.spent, g.fee - lag(g.fee, 1, 0.0) over in_order, g.received_at,
        g.report_id::text, g.acted_by
    from figures as g
    window in_order as (order by g.turn);
end;
$$;

grant execute on function
earmark_private.changes_of_fill, earmark_private.cost_of, earmark_private.cash_for, earmark_private.value_of,
earmark_private.is_off_value
to earmark_reader;

create or replace view earmark_private.movements as
select
    f.account_id,
    change.kind,
    case
        when
            exists (
                select from earmark_private.actions as x
                where x.symbol = o.symbol and x.kind = 'rename' and x.effective_at between o.placed_at and f.venue_time
            )
            then earmark_private.symbol_at(o.symbol, o.placed_at, f.venue_time)
        else o.symbol
    end as symbol,
    change.quantity,
    change.cash,
    change.fee,
    f.venue_time as effective_at,
    change.posted_at,
    f.order_id,
    change.reference collate "C" as reference,  -- noqa: RF02
    change.acted_by,
    null as reason
from earmark_private.reports as f
cross join
    lateral (
        select
            ord.symbol,
            ord.side::text as side,
            ord.placed_at,
            ord.corrected
        from earmark_private.orders as ord
        where ord.account_id = f.account_id and ord.order_id = f.order_id
        -- A fence, so that each fill looks up its own order.
        offset 0  -- noqa: AM09
    ) as o
cross join
    lateral (
        select
            o.side as kind,
            case o.side when 'buy' then 1 else -1 end * f.booked_quantity
            - coalesce(f.booked_fee_quantity, 0) as quantity,
            -earmark_private.cost_of(o.side, f.booked_quantity, f.booked_price, f.booked_fee, f.booked_value) as cash,
            f.booked_fee as fee,
            f.received_at as posted_at,
            f.report_id::text collate "default" as reference,
            null as acted_by
        where not o.corrected
        union all
        select *  -- noqa: AM04
        from earmark_private.changes_of_fill(f.account_id, f.order_id, f.report_id, o.side)
        where o.corrected
    ) as change
where f.kind = 'fill' and f.status = 'applied'
union all
select
    t.account_id,
    case t.kind when 'shares' then 'shares_in' else t.kind end as kind,
    t.symbol,
    case t.kind when 'shares' then t.quantity when 'shares_out' then -t.quantity else 0 end as quantity,
    earmark_private.funded_by(t.kind, t.amount) - earmark_private.spent_by(t.kind, t.amount) as cash,
    case t.kind when 'fee' then t.amount else 0 end as fee,
    t.effective_at,
    t.posted_at,
    null as order_id,
    nullif(t.transfer_id, '') as reference,
    t.acted_by,
    t.reason
from earmark_private.transfers as t;

comment on view earmark_private.movements is 'The activity of fills and transfers, without that of corporate actions.';

create or replace view earmark.activity as
select
    m.account_id,
    m.kind,
    m.symbol,
    trim_scale(m.quantity) as quantity,
    earmark_private.as_money(m.cash) as cash,
    earmark_private.as_money(m.fee) as fee,
    m.effective_at,
    m.posted_at,
    m.order_id,
    m.reference,
    m.acted_by,
    m.reason
from earmark_private.movements as m
union all
select
    e.account_id,
    e.kind,
    e.symbol,
    e.quantity,
    earmark_private.as_money(e.cash) as cash,
    0.00 as fee,
    e.effective_at,
    e.posted_at,
    null as order_id,
    e.action_id as reference,
    e.acted_by,
    null as reason
from earmark_private.current_action_entries as e;

comment on view earmark.activity is
'Every movement of cash or shares, signed. Summed up to any effective_at, cash (fees included) and quantity are the '
'account''s cash and positions then. reference is the id of the transfer, fill, correction or corporate action.';
grant select on earmark.activity to earmark_reader;
