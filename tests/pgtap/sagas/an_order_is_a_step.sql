begin;
set local search_path = saga_test, public;
select no_plan();

select test.start();
select earmark.create_channel('trade', 'orders');

create function settle() returns void language plpgsql as $$
begin
    while (select done > 0 from earmark.sweep()) loop
    end loop;
end;
$$;

create function buy(arguments jsonb, more jsonb default '{}') returns jsonb language sql as $$
    select jsonb_build_object(
        'name', 'buy', 'channel', 'trade',
        'with', '{"account_id": "$.input.account", "symbol": "XYZ", "side": "buy", "quantity": 10, "limit_price": 10}'
            || arguments
    ) || more;
$$;

create function scene(arguments jsonb, more jsonb default '{}') returns void language sql as $$
    select start_over(jsonb_build_object('account', test.me()), step('a'), buy(arguments, more), step('c'));
    select test.go(0);
    select answer('a');
    select settle();
    select test.claim();
$$;

select scene('{"order_id": "a"}');
select test.order_is('state=accepted reserved=100', 'the sweep places the order');
select is((saga()).waiting_for, 'an order: buy', 'and the saga waits for it');
select throws_ok($$select answer('buy')$$, 'MK007', null, 'no worker can answer in its place');
select test.accepted();
select test.fill('f1', 4);
select test.sweep_at(86400);
select is(claim() || incidents(), '', 'it has no timeout');
select test.cancel();
select test.cancelled(86401);
select settle();
select is(claim(), '', 'an order that still holds cash is no answer');
select test.sweep_at(86431);
select settle();
select results_eq(
    $$select p #>> '{results,buy,state}', p #>> '{results,buy,filled_quantity}' from payloads() as p$$,
    $$values ('cancelled', '4')$$, 'anything filled is a success, with the order''s row'
);
select test.fill('f2', 1);
select test.incidents_are('order_changed', 'a fill after the answer opens an incident on the account');
select test.correct('f2', 'bust', 0);
select test.incidents_are('', 'which closes when the figure is true again');
select test.fill('f3', 1);
select test.resolve('order_changed', 'dismiss');
select test.status(5, 86432);
select test.incidents_are('', 'or is dismissed');
select answer('c', 'failed');
select settle();
select is(incidents() || claim(), 'compensation_failing', 'a fill cannot be undone, and that is not tried again');
select resolve('skip');
select is(run(), 'undo_a', 'a person does it');

select scene('{"quantity": 100000}');
select is((saga()).error || ' ' || run(), 'insufficient_funds undo_a', 'a rejected order fails with its reason');
select is(o.state, 'rejected', 'its id is the idempotency_key')
from earmark.saga_messages as m
left join earmark.orders as o on o.order_id = m.idempotency_key::text
where m.kind = 'buy';
select scene('{"quantity": -1}');
select alike((saga()).error, 'quantity must be above 0%', 'a bad argument fails the step');
select scene('{"account_id": "nobody"}');
select alike((saga()).error, '%"nobody" does not exist', 'and so does an unknown account');
select scene('{"order_id": "a", "quantity": 3}');
select alike((saga()).error, '%already used%', 'and another order''s id');

select scene('{"order_id": "b"}');
select test.accepted(id => 'b');
select earmark.cancel_saga('s', 'b');
select settle();
select is(test.claim() || claim(), 'cancel', 'turning back cancels the order, and waits');
select test.cancelled(1, 0, 'b');
select settle();
select is(run() || ' ' || state(), 'undo_a compensated', 'until it holds nothing');

select scene('{"order_id": "c"}', '{"timeout": 60, "on_timeout": "fail"}');
select test.accepted(id => 'c');
select test.sweep_at(60);
select settle();
select is(test.claim(), 'cancel', 'a deadline cancels it too');
select test.fill('f', 10, at => 61, id => 'c');
select settle();
select is(incidents(), 'compensation_failing', 'and a fill that wins the race is not passed over');

select scene('{"order_id": "silent"}', '{"timeout": 60}');
select test.accepted(id => 'silent');
select test.sweep_at(60);
select throws_ok(
    $$select earmark.resolve_incident(incident_id, 'skip', 'bought') from earmark.incidents where step = 'buy'$$,
    'MK007', null, 'no operator can answer in its place either, for the order may yet fill'
);
select earmark.cancel_saga('s', 'b');
select settle();
select test.claim();
select test.sweep_at(120);
select throws_ok(
    $$select earmark.resolve_incident(incident_id, 'skip', 'cancelled by phone') from earmark.incidents
    where step = 'buy' and resolved_at is null$$,
    'MK007', null, 'nor in that of its compensation'
);
select earmark.close_order(test.me(), 'silent', 'cancelled by phone');
select settle();
select is(run() || ' ' || state() || incidents(), 'undo_a compensated', 'closing the order answers it');

select scene('{"order_id": "quick"}', '{"timeout": 60, "on_timeout": "fail"}');
select test.fill('f', 10, id => 'quick');
select tick('1 hour');
select settle();
select is(claim(), 'c', 'an order that filled in time has met its deadline, however late the sweep is');
select scene('{"order_id": "slow"}', '{"timeout": 60, "on_timeout": "fail"}');
select tick('60 seconds');
select test.fill('f', 10, id => 'slow');
select settle();
select is((saga()).reason, 'timeout', 'and one that filled at the deadline has not');
select scene('{"order_id": "busted"}', '{"timeout": 60, "on_timeout": "fail"}');
select test.fill('f', 10, id => 'busted');
select test.correct('f', 'bust', 0, id => 'busted');
select tick('1 hour');
select settle();
select is((saga()).reason || ' ' || test.claim(), 'timeout cancel', 'nor one that a bust has reopened');

select scene('{"order_id": "shared"}', '{"for_each": "$.input.*"}');
select earmark.start_saga('s', 'other', jsonb_build_object('account', test.me()));
select answer('a');
select settle();
select is(error, 'order_id "shared" is already used by another step', 'one order answers for one step')
from earmark.sagas
where business_id = 'other';

select earmark.adopt_order(test.me(), 'd', 'XYZ', 'buy', 2, 9);
select test.fill('f', 2, 9, id => 'd');
select scene('{"order_id": "d"}');
select is(claim(), 'c', 'an adopted order with its id is its own');

select earmark.halt('h', 'a drill', account_id => test.me(), cancel => false);
select scene('{"order_id": "halted"}');
select is((saga()).error || ' ' || run(), 'halted undo_a', 'a halt rejects it');
select earmark.lift_halt('h', 'over');
select scene('{"order_id": "stop", "stop_price": 20, "limit_price": 21}');
select is((saga()).waiting_for, 'an order: buy', 'a stop waits for its price');
select earmark.cancel_saga('s', 'b');
select settle();
select is(run() || ' ' || (test.the_order('stop')).state, 'undo_a cancelled', 'and is cancelled on turning back');
select earmark.set_price('XYZ', 10);
select scene('{"order_id": "amount", "quantity": null, "limit_price": null, "amount": "50"}');
select is((test.the_order('amount')).amount, 50::numeric, 'it may buy for an amount');

select scene('{"quantity": -1}');
select throws_like(
    $$select earmark.drop_channel('trade')$$, '%saga s has a step there',
    'its channel cannot be dropped, though it has no message now'
);

select earmark.pause_channel('trade');
select scene('{"order_id": "e"}');
select is((test.the_order('e')).state, null, 'a paused channel places nothing');
select earmark.cancel_saga('s', 'b');
select earmark.resume_channel('trade');
select settle();
select is(run() || coalesce((test.the_order('e')).state, ''), 'undo_a', 'nor does a step that was withdrawn');

select start_over(jsonb_build_object('account', test.me()), step('a', '{"pivot": true}'), buy('{"quantity": 500}'));
select answer('a');
select settle();
select is(incidents(), 'step_failing', 'after the pivot only an operator retries it');
select earmark.deposit(test.me(), 'more', 5000);
select resolve('retry');
select settle();
select is(test.claim(), 'submit', 'as a new order');

create function a_fill(order_id text) returns jsonb language sql as $$
    select jsonb_build_object(
        'call', 'report_fill', 'account_id', test.me(), 'order_id', order_id, 'fill_id', 'batched', 'quantity', 1,
        'price', 10, 'executed_at', earmark.clock()
    );
$$;

select earmark.pause_channel('trade');
select scene('{"order_id": "lost"}');
select earmark.pause_after_restore('a drill');
select earmark.resume_channel(c.channel) from earmark.channels as c;
select earmark.cancel_saga('s', 'b');
select settle();
select is(run() || coalesce((test.the_order('lost')).state, ''), 'undo_a', 'after a restore it may find no order');
select earmark.batch(jsonb_build_array(an_order, a_fill('lost')))
from
    jsonb_build_object(
        'call', 'place_order', 'account_id', test.me(), 'order_id', 'lost', 'symbol', 'XYZ', 'side', 'buy',
        'quantity', 2, 'limit_price', 10
    ) as an_order;
select results_eq(
    $$select kind::text collate "default" from earmark.incidents where order_id = 'lost'$$, '{order_changed}'::text[],
    'and one that a batch then places and fills is not passed over'
);
select test.resolve('order_changed', 'dismiss');
select earmark.place_order(test.me(), 'plain', 'XYZ', 'buy', 2, 10);
select earmark.create_channel('audit', 'subscriber', '{order.fill,incident.opened}');
select earmark.batch(jsonb_build_array(a_fill('plain'), a_fill('lost') || '{"fill_id": "next"}'));
select is(array_agg(m.kind order by m.ordinal), '{order.fill,incident.opened,order.fill}', 'events keep their order')
from earmark_private.messages as m
where m.channel = 'audit';
select is_empty('select * from earmark.check_invariants()', 'the books are in order');

select finish();
rollback;
