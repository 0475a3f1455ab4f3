-- A held refusal is judged again when the request that it names is made, and answers it. Nothing is released.
begin;
select no_plan();

select test.start();
select test.buy();
select is(earmark.report_cancel_rejected(test.me(), 'a'), 'held', 'a refusal of no cancel is held');
select is(test.cancel(), 'working', 'the cancel that it names is refused at once');
select test.order_is('reserved=1000 needs_attention=false', 'the money stays, and the incident closes');
select test.outbox_is('', 'nothing is sent');
select is(test.cancel(), 'cancel_requested', 'the next cancel is a new request');
select test.row_is((test.message('cancel')).payload, 'request=2', 'and is sent');

select test.start();
select test.buy();
select is(earmark.report_amend_rejected(test.me(), 'a', 'm'), 'held', 'a refusal of no amendment is held');
select test.amend('m', 150);
select test.order_is('quantity=100 reserved=1000 needs_attention=false', 'the amendment is refused at once');
select test.outbox_is('', 'nothing is sent');
select test.amend('n', 150);
select test.order_is('reserved=1500', 'one with another id is pending');

select test.finish();
rollback;
