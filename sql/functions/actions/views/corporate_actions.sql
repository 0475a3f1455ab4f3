create or replace view earmark.corporate_actions as
select
    x.action_id,
    x.kind,
    x.symbol,
    x.effective_at,
    x.new_shares,
    x.old_shares,
    earmark_private.as_money(x.amount) as amount,
    x.pay_at,
    x.venue,
    x.new_symbol,
    x.recorded_at,
    x.recorded_by,
    x.voided_at,
    x.voided_by,
    x.note
from earmark_private.actions as x;

comment on view earmark.corporate_actions is
'Each split, dividend, rename and delisting. A dividend''s effective_at is its ex_at. One with a voided_at counts '
'for nothing, and note says why.';
grant select on earmark.corporate_actions to earmark_reader;
