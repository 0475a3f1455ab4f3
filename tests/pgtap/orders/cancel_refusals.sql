-- A refusal answers only the cancel that it names.
begin;
select no_plan();

select test.start();
select test.buy();
select test.accepted();
select test.cancel();
select is(earmark.report_cancel_rejected('ann', 'a'), 'applied', 'the first request is refused');
select test.order_is('state=working reserved=1000', 'the order lives on');
select test.outbox_is('', 'the request is answered');
select test.cancel();
select test.row_is((test.message('cancel')).payload, 'request=2', 'the next request is the second');
select is(earmark.report_cancel_rejected('ann', 'a', 1), 'duplicate', 'the first refusal comes again');
select test.order_is('state=cancel_requested', 'and does not answer it');
select is(earmark.report_cancel_rejected('ann', 'a', 3), 'held', 'a refusal of nothing is held');
select test.order_is('state=cancel_requested', 'and does not answer it either');
select test.incidents_are('contradiction', 'it needs a person');
select test.resolve('contradiction', 'dismiss');
select earmark.report_cancel_rejected('ann', 'a', 2);
select test.order_is('state=working', 'its own refusal does');
select is(test.cancel(), 'cancel_requested', 'a dismissed refusal does not answer a later request');
select is(earmark.report_cancel_rejected('ann', 'a', 3), 'applied', 'whose true refusal counts');
select test.order_is('state=working', 'and ends it');

select test.finish();
rollback;
