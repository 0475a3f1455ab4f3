-- A report is stored once. Its content is its terms, and not its times or reasons.
begin;
select no_plan();

select test.start();
select test.buy();
select test.accepted('V1');
select test.fill('f', 40, 10, 3, 1);
select test.correct('f', 'c', 30, 10, 4);
select test.cancel();
select earmark.report_cancel_rejected('ann', 'a', 1, 'busy');
select test.status(30, 5);
select test.amended('m', 90, at => 6);
select test.cancelled(7, 30);
select test.go(20);
select is(test.accepted('V1'), 'duplicate', 'acknowledgement');
select is(test.accepted(), 'duplicate', 'acknowledgement without the id');
select is(test.fill('f', 40.0, 10.00, 3, 1), 'duplicate', 'fill, though it has been corrected since');
select is(test.fill('f', 40, 10, 3.5, 1), 'duplicate', 'fill with a later time');
select is(test.correct('f', 'c', 30, 10, 4.5), 'duplicate', 'correction');
select is(earmark.report_cancel_rejected('ann', 'a', 1, 'other words'), 'duplicate', 'refusal');
select is(test.status(30, 5), 'duplicate', 'status');
select is(test.amended('m', 90, at => 6.5), 'duplicate', 'amendment');
select is(earmark.report_cancelled('ann', 'a', test.at(8), 30, 'other words'), 'duplicate', 'confirmation');
select test.order_is('version=9 filled_quantity=30 spent=300', 'none of them is a step');
select test.writes_nothing(
    $$earmark.report_fill('ann', 'a', 'f', 40, 10, test.at(3), 1)$$, 'an exact repeat writes nothing'
);
select test.fill('f', 40, 10, 2, 1);
select is(executed_at, test.at(2), 'of several times, the earliest counts') from earmark.fills;
select test.incidents_are('', 'none of them disagrees');
select test.buy(10, 10, 'b');
select is(test.fill('f', 10, id => 'b'), 'applied', 'a fill''s id is unique only in its order');

select test.finish();
rollback;
