-- The server remembers a passed check for the rest of a transaction, even across a change of role.
begin;
select plan(2);

select earmark.open_account('ann', 1000);
select earmark.place_order('ann', 'o1', 'ACME', 'buy', 10, 10);

set local role earmark_venue;
select is(
    (
        select b.outcome
        from earmark.batch('[{"call": "report_accepted", "account_id": "ann", "order_id": "o1"}]') as b
    ),
    'applied',
    'a venue reports in a batch'
);

set local role earmark_client;
select alike(
    (
        select b.detail
        from earmark.batch('[{"call": "report_accepted", "account_id": "ann", "order_id": "o1"}]') as b
    ),
    '42501:%',
    'a client in the same transaction still may not'
);

select finish();
rollback;
