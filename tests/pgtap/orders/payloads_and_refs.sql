-- A message carries the order's terms, and a ref by which the order is found again.
begin;
select no_plan();

create temporary table sent (name text, payload jsonb);
select test.start(5000);
select earmark.set_price('XYZ', 10);
select earmark.place_order('ann', 'market', 'XYZ', 'buy', 1);
select test.row_is(
    (test.message('submit', 'market')).payload, 'limit_price=null price_cap=10.5', 'a market buy has its cap'
);
select earmark.place_order('ann', 'a', 'xyz', 'BUY', 100, 10, ' Day ', test.at(900), '{"route": "X"}');
select test.row_is(
    to_jsonb(test.message('submit')), 'channel=broker key=ann', 'it goes to the account''s venue'
);
select test.row_is(
    (test.message('submit')).payload,
    'account_id=ann order_id=a symbol=XYZ side=buy quantity=100 limit_price=10 price_cap=10',
    'with the terms'
);
select test.row_is(
    (test.message('submit')).payload, 'time_in_force=day venue_order_id=null previous_ref=null', 'and no past'
);
select is((test.message('submit')).payload -> 'venue_options', '{"route": "X"}', 'the options are passed on');
select is((test.the_order()).venue_options, '{"route": "X"}', 'and the order shows them');
select is(((test.message('submit')).payload ->> 'expires_at')::timestamptz, test.at(900), 'and the expiry');
insert into sent values ('submit', (test.message('submit')).payload);

select test.claim();
select test.amend('m', 150, 11);
select test.accepted('V1');
select test.claim();
select test.cancel();
select test.row_is(
    (test.message('amend')).payload,
    'amend_id=m quantity=150 limit_price=11 price_cap=11 venue_order_id=V1',
    'an amendment has the new terms, and an id that came while it waited'
);
insert into sent values ('amend', (test.message('amend')).payload);
select earmark.report_amended('ann', 'a', 'm', test.past(3), venue_order_id => 'V2');
select test.row_is(
    (test.message('cancel')).payload,
    'request=1 quantity=150 venue_order_id=V2',
    'a cancel names the replacement'
);
insert into sent values ('cancel', (test.message('cancel')).payload);
select earmark.report_cancel_rejected('ann', 'a', 1);
select test.amend('refused', 160);
insert into sent values ('refused', (test.message('amend')).payload);
select earmark.report_amend_rejected('ann', 'a', 'refused');
select test.cancel();
insert into sent values ('again', (test.message('cancel')).payload);

select set_eq(
    $$
        select s.name, p.name as previous from sent as s, sent as p
        where s.payload -> 'previous_ref' = p.payload -> 'ref'
    $$,
    $$values ('amend', 'submit'), ('cancel', 'amend'), ('refused', 'amend'), ('again', 'amend')$$,
    'previous_ref is the last ref that the venue took'
);
select is(count(distinct payload ->> 'ref'), 5::bigint, 'no ref is used twice') from sent;
select ok(bool_and(length(payload ->> 'ref') between 1 and 20), 'a ref has at most 20 characters') from sent;
select is((earmark.find_order('broker', payload ->> 'ref')).order_id, 'a', 'found by the ref of ' || name)
from sent;
select is((earmark.find_order('broker', 'V1')).order_id, 'a', 'and by its first venue id');
select is((earmark.find_order('broker', 'V2')).order_id, 'a', 'and by its second');
select is_empty($$select earmark.find_order('broker', 'V3')$$, 'an unknown id finds nothing');
select is_empty(
    $$select earmark.find_order('broker', (payload ->> 'ref') || '9') from sent$$, 'nor does a longer ref'
);
select is_empty($$select earmark.find_order('paper', 'V1')$$, 'nor an id at another venue');
select is_empty($$select earmark.find_order('paper', payload ->> 'ref') from sent$$, 'nor a ref there');

select test.start();
select test.buy();
select test.amend('m', 150);
select earmark.report_amended(test.me(), 'a', 'm', test.past(3), venue_order_id => 'W2');
select test.accepted('W1');
select test.order_is(
    'venue_order_id=W2 needs_attention=false', 'a late acknowledgement does not bring the old id back'
);

select test.finish();
rollback;
