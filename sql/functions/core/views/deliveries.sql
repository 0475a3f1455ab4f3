create or replace view earmark_private.deliveries as
with payloads as (
    select
        (
            -- Speed: to_jsonb of a row costs half as much as jsonb_build_object, and less with short keys first.
            select
                case
                    when m.fields is null and m.payload is null and s.failure is null then to_jsonb(p)
                    else
                        coalesce(m.fields, '{}') || to_jsonb(p)
                        || jsonb_build_object('results', p.results || coalesce(m.fields -> 'results', '{}'))
                        || case when s.failure is null then '{}' else jsonb_build_object('failure', s.failure) end
                        || coalesce(m.payload, '{}')
                end
            from earmark_private.sagas as s
            cross join
                lateral (
                    select
                        s.name as saga,
                        m.subject as step,
                        s.input,
                        earmark_private.phase(m.subject, m.item_index, m.kind) as phase,
                        s.context,
                        case
                            when m.result_count = 0 then '{}'
                            else (
                                select coalesce(jsonb_object_agg(r.step, r.result), '{}')
                                from earmark_private.saga_results as r
                                where
                                    r.saga_id = m.key and r.result_number <= m.result_count
                                    and r.ordinal < coalesce(m.results_before, 9223372036854775807)
                            )
                        end as results,
                        s.saga_id,
                        s.business_id,
                        coalesce(m.idempotency_key, m.message_id) as idempotency_key
                    -- Planner: or each use of p above would get its own copy of this plan.
                    offset 0  -- noqa: PRS
                ) as p
            where s.saga_id = m.key
        ) as saga_payload,
        coalesce(m.payload, (
            select o.payload from earmark_private.commands as o
            where o.account_id = m.key and o.order_id = m.subject and o.kind = m.kind
        )) as other_payload,
        m.*  -- noqa: AM04
    from earmark_private.messages as m
)

select
    case when d.owner_kind = 'saga' then d.saga_payload else d.other_payload end as delivered_payload,
    d.*  -- noqa: AM04
from payloads as d;

comment on view earmark_private.deliveries is
'The outbox, with the payload that a claim hands out. Only an event''s is stored. An order''s follows from the order, '
'and a step''s would copy its saga''s input and all results at every step.';
