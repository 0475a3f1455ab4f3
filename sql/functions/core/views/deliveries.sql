create or replace view earmark_private.deliveries as
select
    coalesce(m.payload, case
        when m.owner_kind = 'saga'
            then (
                -- to_jsonb of a row costs half as much as jsonb_build_object.
                select
                    to_jsonb(p)
                    || case when s.failure is null then '{}' else jsonb_build_object('failure', s.failure) end
                from earmark_private.sagas as s
                cross join
                    lateral (
                        select
                            s.name as saga,
                            m.subject as step,
                            s.input,
                            earmark_private.phase(m.subject, m.kind) as phase,
                            case
                                when m.result_count = 0 then '{}'
                                else (
                                    select jsonb_object_agg(r.step, r.result)
                                    from earmark_private.saga_results as r
                                    where r.saga_id = m.key and r.result_number <= m.result_count
                                )
                            end as results,
                            s.saga_id,
                            s.business_id
                    ) as p
                where s.saga_id = m.key
            )
        else (
            select o.payload from earmark_private.commands as o
            where o.account_id = m.key and o.order_id = m.subject and o.kind = m.kind
        )
    end) as delivered_payload,
    m.*  -- noqa: AM04
from earmark_private.messages as m;

comment on view earmark_private.deliveries is
'The outbox, with the payload that a claim hands out. Only an event''s is stored. An order''s follows from the order, '
'and a step''s would copy its saga''s input and all results at every step. '
'A claim updates the outbox through this view.';
