-- A cancel withdraws an amendment that nobody has claimed, and waits behind a claimed one only while its lease lasts.
begin;
select no_plan();

-- A buy of 100 at 10, whose increase to 150 is claimed at second 0.
create function test.increase(lease interval default '10 seconds') returns void language sql as $$
    select test.buy(), test.accepted(), test.amend('m', 150);
    select test.claim(lease);
$$;

create function test.extend(lease interval) returns boolean language sql
return earmark.extend_lease((test.message('amend')).message_id, lease);

select test.start(10000);
select test.buy(1);
select test.accepted();
select test.amend('m', 500);
select test.cancel();
select test.order_is('state=cancel_requested pending_amend_id=null reserved=10', 'an unclaimed amendment is withdrawn');
select test.row_is((test.message('cancel')).payload, 'quantity=1 request=1', 'the cancel names the old terms');
select is(test.claim(), 'cancel', 'and is all that is sent');
select alike(summary, '%The amendment is withdrawn unsent.%4990.00 released%', 'the story tells it')
from earmark.timeline
where account_id = test.me() and event = 'cancel_requested';
select earmark.report_cancel_rejected(test.me(), 'a');
select test.amend('m', 500);
select test.outbox_is('', 'neither a refusal of the cancel nor a repeat of the amendment brings it back');
select test.amend('n', 2);
select is(test.claim(), 'amend', 'but the order can be amended again');

select test.start();
select test.buy();
select test.amend('m', 150);
select test.fill('f', 100);
select is(test.cancel(), 'filled', 'an order that only the unsent increase kept open is filled');
select test.outbox_is('', 'and sends nothing');

select test.start();
select earmark.place_order(test.me(), 'a', 'XYZ', 'buy', 100, 10);
select test.amend('m', 150, 11);
select test.cancel();
select test.order_is('state=cancelled reserved=0 pending_amend_id=null', 'an unsent order takes its amendment along');

select test.start();
select test.increase();
select test.cancel();
select test.go(9.9);
select is(test.claim(), '', 'a cancel waits while the amendment''s lease lasts');
select test.go(10);
select is(test.claim('1 hour'), 'cancel', 'and then goes, alone');
select is(test.extend('1 minute'), false, 'the lost lease cannot be renewed');
select test.order_is('reserved=1500 pending_amend_id=m', 'the amendment stays reserved');
select earmark.report_cancel_rejected(test.me(), 'a');
select test.sweep_at(300);
select is(test.claim(), '', 'it is not sent again even if the cancel is refused');
select test.incidents_are('unanswered', 'but its silence is an incident');
select test.cancel();
select test.order_is('reserved=1500', 'a second cancel does not withdraw it');
select is(test.claim(), 'cancel', 'or wait for it');
select test.cancelled(301, 0);
select test.order_is('state=cancelled reserved=0 needs_attention=false', 'the order''s end frees it');
select test.outbox_is('', 'and leaves no message');

select test.start();
select test.increase();
select test.cancel();
select test.go(8);
select is(test.extend('10 seconds'), true, 'the holder can extend the lease');
select test.go(17.9);
select is(test.claim(), '', 'and the cancel waits for that');
select test.go(18);
select is(test.claim(), 'cancel', 'and no longer');

select test.start();
select test.increase();
select test.cancel();
select test.go(2);
select earmark.fail_message((test.message('amend')).message_id, 'timed out');
select is(test.claim('1 hour'), 'cancel', 'a failure lets the cancel go at once');
select earmark.fail_message((test.message('amend')).message_id, 'timed out');
select test.go(200);
select is(test.claim(), '', 'the failed amendment is not sent again, and the cancel keeps its own lease');

select test.start();
select test.increase();
select earmark.fail_message((test.message('amend')).message_id, 'timed out');
select test.cancel();
select is(test.claim(), 'cancel', 'a cancel does not wait out the backoff of an amendment that has failed');

select test.start();
select test.increase('0.1 seconds');
select test.cancel();
select test.go(0.1);
select is(test.claim(), 'cancel', 'nor a backoff that is longer than the lease');

select test.start();
select test.increase();
select test.cancel();
select test.amended('m');
select test.row_is((test.message('cancel')).payload, 'request=1 quantity=150', 'a cancel that has not left stands');
select is(test.claim(), 'cancel', 'and goes as soon as the amendment is confirmed');

select is(
    array(select test.in_every_order(
        'test.increase(), test.cancel(), test.go(10), test.claim()',
        array[
            $$earmark.report_amended(test.me(), 'a', 'm', test.at(3), venue_order_id => 'V2')$$,
            $$earmark.report_cancel_rejected(test.me(), 'a', 1)$$, $$test.fill('f', 10)$$
        ],
        $$concat_ws(
            ' ', (test.the_order()).state, (test.message('cancel')).payload ->> 'request',
            (test.message('cancel')).payload ->> 'venue_order_id', test.claim()
        )$$
    )),
    array['cancel_requested 2 V2 cancel'],
    'if the amendment is confirmed after the cancel left, the cancel is sent again, even after a refusal'
);
select alike(summary, '%The cancel is requested again.%', 'the story tells it')
from earmark.timeline
where account_id = test.me() and event = 'amended';
select earmark.report_cancel_rejected(test.me(), 'a', 2);
select test.order_is('state=partially_filled', 'a refusal of the new request stands');

select test.start();
select test.increase();
select test.cancel();
select test.go(10);
select test.claim();
select earmark.report_amend_rejected(test.me(), 'a', 'm');
select test.order_is('state=cancel_requested reserved=1000', 'a refused amendment is released');
select is(test.claim(), '', 'and the cancel is not sent again for it');

select test.start();
select test.buy();
select test.accepted();
select test.amend('m', null, 11);
select test.claim();
select test.fill('f', 100);
select test.correct('f', 'bust', 0);
select test.cancel();
select test.order_is('reserved=1100', 'an amendment that left before a bust brought it back is not taken for unsent');
select is(test.claim(), 'cancel', 'nor is it sent again');
select test.fill('g', 100);
select test.correct('g', 'bust 2', 0);
select is(test.claim(), 'cancel', 'even after another bust');

select test.start();
select test.buy();
select test.accepted();
select test.amend('m', 150);
select earmark.pause_after_restore('Restored.');
select test.cancel();
select earmark.resume_channel('broker');
select test.order_is('reserved=1500', 'after a restore any amendment may have been sent, and stays reserved');
select is(test.claim(), 'cancel', 'and nobody holds its lease');

select test.start();
select test.increase();
select test.cancel();
select earmark.pause_after_restore('Restored.');
select earmark.resume_channel('broker');
select test.amended('m');
select test.row_is((test.message('cancel')).payload, 'request=2', 'and a waiting cancel may have left');

select test.finish();
rollback;
